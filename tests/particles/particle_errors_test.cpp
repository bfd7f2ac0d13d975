// What a ParticleHalo refuses, and that no particle is lost by it.
#include "swarm.hpp"

#include <catch2/catch_template_test_macros.hpp>

namespace {

enum class Species { argon };

struct Bond {
  std::int32_t ends[2];
};

// Each ends with a problem in a rebuild that does not wait. Returns words of the report.
const char* overtax(Swarm<3, double>& swarm, const std::string& how) {
  if (how == "nan") {
    swarm.move([](Particle& particle) { particle.x[2] = particle.id == 5 ? NAN : particle.x[2]; });
    return "not finite";
  }
  if (how == "jump") {
    swarm.move([](Particle& particle) { particle.x[0] += particle.id == 5 ? 5 : 0; });
    return "has jumped over a domain";
  }
  if (how == "shrink") {
    swarm.halo.set_box(swarm.streams, hc::SimulationBox<3>::orthogonal({10, 0.4, 10}));
    return "have become so thin";
  }
  swarm.move([](Particle& particle) { particle.x[1] = particle.x[2] = 0.1; });
  return "needs room for";
}

}  // namespace

TEST_CASE("wrong options of a ParticleHalo are refused on all ranks") {
  const Job& job = Job::get();
  const auto make = [&](auto change) {
    hc::ParticleOptions<3> options = slabs();
    if (job.comm.rank() == 0) change(options);
    const hc::ParticleHalo<3> halo(job.comm, 0, options);
  };
  REQUIRE_REFUSED(make([](auto& options) { options.reach = -2; }), SetupError, "the reach is -2");
  REQUIRE_REFUSED(make([](auto& options) { options = {.box = options.box}; }), SetupError,
                  "reach has not been given");
  REQUIRE_REFUSED(make([](auto& options) { options.skin = NAN; }), SetupError, "the skin is");
  REQUIRE_REFUSED(make([](auto& options) { options.box = {}; }), SetupError, "has no volume");
  REQUIRE_REFUSED(make([](auto& options) { options.reach = 1e4; }), SetupError, "in the units of the box");
  REQUIRE_REFUSED(make([](auto& options) { options.ranks = {7, 7, 7}; }), SetupError, "one domain each");
  if (job.comm.size() == 1) return;
  REQUIRE_REFUSED(make([&](auto& options) { options.cuts[0].assign(job.comm.size() - 1, 1.5); }), SetupError,
                  "rising fractions");
  REQUIRE_REFUSED(make([](auto& options) { options.reach += 1e-12; }), SetupError, "disagree");
  REQUIRE_REFUSED(make([](auto& options) { options.shell = hc::Shell::half; }), SetupError, "disagree");
}

TEST_CASE("a position that is not finite is refused on all ranks, and the rebuild can be tried again") {
  const Job& job = Job::get(GENERATE(false, true));
  const double bad = GENERATE(NAN, -INFINITY, 1e30);
  Swarm<3, double> swarm(job.comm, job.streams, slabs(), scattered(job.comm.size(), 100));
  swarm.rebuild();
  swarm.shake(1, 3);
  const auto place = [&](double y) {
    swarm.move([&](Particle& particle) { particle.x[1] = particle.id == 42 ? y : particle.x[1]; });
  };
  place(bad);
  REQUIRE_REFUSED(swarm.halo.rebuild(job.streams, swarm.arrays), SetupError, "not finite");
  REQUIRE_REFUSED(swarm.halo.exchange(job.streams, swarm.positions), UsageError, "needs a rebuild");
  place(1);
  swarm.rebuild();
  REQUIRE(census(swarm.read()).size() == 100);
}

TEST_CASE("arrays of a fixed size that are too short are refused with the room that they need") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  // All belong to the last rank, and each has an image.
  std::vector<Float3> host;
  for (int i = 0; i < 50; ++i) host.push_back({9.5, 0.125, 2 + (50.0F * job.comm.rank() + i) / 64});
  hc::Buffer<Float3> x(job.comm.device());
  x.assign(stream, host);
  hc::ParticleHalo<3> halo(job.comm, 50, slabs(0.25));
  int refusals = 0;
  for (bool fits = false; !fits && refusals < 3;) {
    try {
      halo.rebuild(stream, hc::positions(x.span()));
      fits = true;
    } catch (const hc::RoomError& error) {
      REQUIRE_THAT(error.what(), Catch::Matchers::ContainsSubstring(
                                     "rank " + std::to_string(job.comm.size() - 1) + " needs room for"));
      x.resize(stream, halo.room_wanted());
      ++refusals;
    }
  }
  REQUIRE((refusals == 1 || refusals == 2));
  const hc::ParticleCounts counts = halo.counts(stream);
  const int expected = job.comm.rank() == job.comm.size() - 1 ? 50 * job.comm.size() : 0;
  REQUIRE((counts.owned == expected && counts.ghosts == expected));
  host = x.to_host(stream);
  std::sort(host.begin(), host.begin() + expected);
  for (int i = 0; i < expected; ++i) REQUIRE(host[i] == Float3{9.5, 0.125, 2 + static_cast<float>(i) / 64});
}

TEST_CASE("wrong lists of particle arrays are refused") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  hc::Buffer<Float3> x(job.comm.device());
  x.assign(stream, std::vector(4, Float3{1, 2, 3}));
  hc::Buffer<float> q(job.comm.device(), 4);
  hc::Buffer<int> brief(job.comm.device(), 3);
  hc::Buffer<char> letters(job.comm.device(), 4);
  const hc::ParticleArrayOptions one{.components = 1};
  hc::ParticleHalo<3> halo(job.comm, 4, slabs());
  const auto rebuild = [&](const std::vector<hc::ParticleArray>& arrays) { halo.rebuild(stream, arrays); };
  REQUIRE_REFUSED(halo.exchange(stream, hc::positions(x)), UsageError, "needs a rebuild()");
  REQUIRE_REFUSED(halo.queue_rebuild(stream, hc::positions(x)), UsageError, "needs a rebuild()");
  REQUIRE_REFUSED(rebuild({hc::ghosted(x)}), SetupError, "list them with positions()");
  REQUIRE_REFUSED(rebuild({hc::positions(q)}), SetupError, "say its axis");
  REQUIRE_REFUSED(rebuild({hc::positions(x), hc::positions(q, {.axis = 1})}), SetupError, "two positions");
  REQUIRE_REFUSED(rebuild({hc::positions(x), hc::owned(x)}), SetupError, "overlaps array 0");
  REQUIRE_REFUSED(rebuild({hc::positions(x), hc::owned(brief, one)}), SetupError,
                  "holds 3 particles, but needs 4");
  REQUIRE_REFUSED(rebuild({hc::positions(x), hc::summed(letters, one)}), SetupError, "cannot be summed");
  if (job.comm.size() > 1) {
    REQUIRE_REFUSED(
        rebuild({hc::positions(x), job.comm.rank() == 0 ? hc::owned(q, one) : hc::ghosted(q, one)}),
        SetupError, "disagree");
  }
  rebuild({hc::positions(x)});
  REQUIRE_REFUSED(halo.exchange(stream, hc::ghosted(brief, one)), UsageError, "room()");
  REQUIRE_REFUSED(halo.exchange(stream, hc::ghosted(x)), UsageError, "would lose their periodic shifts");
  REQUIRE_REFUSED(halo.accumulate(stream, hc::Op::sum, hc::positions(x)), UsageError, "summed()");
  REQUIRE_REFUSED(halo.check_moves(stream, hc::positions(x)), UsageError, "no skin");
  REQUIRE_REFUSED(halo.finish(stream), UsageError, "not been started");
  halo.start(stream, hc::positions(x));
  REQUIRE_REFUSED(rebuild({hc::positions(x)}), UsageError, "finish()");
  halo.finish(stream);
}

TEST_CASE("an array of numbers says how many belong to a particle, whatever its length") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  const std::size_t owned = GENERATE(0, 7);
  hc::Buffer<float> x(job.comm.device(), 3 * 21);
  hc::Buffer<float> v(job.comm.device(), GENERATE(21, 3 * 21));
  hc::Buffer<double> f(job.comm.device());
  hc::Buffer<std::int8_t> flags(job.comm.device(), 21);
  hc::ParticleHalo<3> halo(job.comm, owned, slabs());
  const std::vector right{hc::positions(x, {.components = 3}), hc::owned(v, {.components = 3}),
                          hc::summed(f, {.components = 3}), hc::ghosted(flags, {.components = 3})};
  const std::vector forgotten{hc::positions(x), hc::owned(v), hc::summed(f), hc::ghosted(flags)};
  for (const bool has_rebuilt : {false, true}) {
    for (std::size_t number = 0; number < right.size(); ++number) {
      std::vector arrays = right;
      arrays[number] = forgotten[number];
      REQUIRE_REFUSED(halo.rebuild(stream, arrays), SetupError, "say its components");
      if (!has_rebuilt) continue;
      halo.rebuild(stream, right);
      REQUIRE_REFUSED(halo.queue_rebuild(stream, arrays), UsageError, "say its components");
    }
    halo.rebuild(stream, right);
  }
  REQUIRE_REFUSED(halo.accumulate(stream, hc::Op::sum, hc::summed(f)), UsageError,
                  "summed(a, {.components = 3}) for x y z x y z, or 1");
  REQUIRE_REFUSED(halo.exchange(stream, hc::ghosted(flags.span())), UsageError, "say its components");
}

TEMPLATE_TEST_CASE("only an array of vectors of numbers need not say its components", "", Species,
                   long double, bool, Bond) {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  hc::Buffer<Float3> x(job.comm.device());
  hc::Buffer<TestType> values(job.comm.device());
  hc::ParticleHalo<3> halo(job.comm, 0, slabs());
  REQUIRE_REFUSED(halo.rebuild(stream, {hc::positions(x), hc::owned(values)}), SetupError,
                  "say its components");
  halo.rebuild(stream, {hc::positions(x), hc::owned(values, {.components = 3})});
  REQUIRE(values.size() == 3 * halo.room());
}

TEST_CASE("an array keeps the options that it had in the last rebuild, until it is resized") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  hc::Buffer<float> xy(job.comm.device());
  hc::Buffer<float> z(job.comm.device());
  hc::Buffer<float> f(job.comm.device());
  hc::ParticleHalo<3> halo(job.comm, 0, slabs());
  std::vector arrays{hc::positions(xy, {.components = 2}), hc::positions(z, {.axis = 2}),
                     hc::summed(f, {.components = 3})};
  halo.rebuild(stream, arrays);
  REQUIRE_REFUSED(halo.exchange(stream, hc::positions(xy, {.axis = 0})), UsageError, "had other components");
  REQUIRE_REFUSED(halo.exchange(stream, hc::positions(z, {.axis = 1})), UsageError, "had another axis");
  arrays[2] = hc::summed(f, {.components = 1});
  REQUIRE_REFUSED(halo.accumulate(stream, hc::Op::sum, arrays), UsageError, "had other components");
  REQUIRE_REFUSED(halo.queue_rebuild(stream, arrays), UsageError, "had other components");
  REQUIRE_REFUSED(halo.rebuild(stream, arrays), SetupError, "had other components");
  f.resize(stream, halo.room());
  REQUIRE_NOTHROW(halo.rebuild(stream, arrays));
}

TEST_CASE("bare memory and a swapped variable keep their components too") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  hc::Buffer<Float3> x(job.comm.device());
  hc::Buffer<float> v(job.comm.device(), 6000);
  hc::Buffer<float> other(job.comm.device(), 6000);
  hc::ParticleHalo<3> halo(job.comm, 0, slabs());
  const bool is_bare = GENERATE(true, false);
  const auto listed = [&](int components) {
    const hc::ParticleArrayOptions options{.components = components};
    return std::vector{hc::positions(x), is_bare ? hc::ghosted(v.span(), options) : hc::ghosted(v, options)};
  };
  halo.rebuild(stream, listed(3));
  if (!is_bare) std::swap(v, other);
  REQUIRE_REFUSED(halo.exchange(stream, listed(1)), UsageError, "had other components");
  REQUIRE_REFUSED(halo.rebuild(stream, listed(1)), SetupError, "had other components");
  halo.rebuild(stream, listed(3));

  // The memory may serve something else with another length, or at another place in a rebuild's list.
  REQUIRE_NOTHROW(halo.exchange(stream, hc::ghosted(hc::Span(v.data(), halo.room()), {.components = 1})));
  REQUIRE_NOTHROW(halo.rebuild(stream, {hc::ghosted(v.span(), {.components = 1}), hc::positions(x)}));
}

TEST_CASE("a rebuild that is tried again with the same short arrays says so") {
  const Job& job = Job::get();
  hc::Buffer<Float3> x(job.comm.device(), 2);
  hc::ParticleHalo<3> halo(job.comm, 2, slabs());
  REQUIRE_REFUSED(halo.rebuild(job.streams[0], hc::positions(x.span())), RoomError, "needs room for");
  REQUIRE_REFUSED(halo.rebuild(job.streams[0], hc::positions(x.span())), SetupError,
                  "No rank has made its arrays longer");
}

TEST_CASE("a position that is not finite is no lack of room") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  hc::Buffer<Float3> x(job.comm.device());
  const float last = job.comm.rank() == job.comm.size() - 1 ? std::nanf("") : 0;
  x.assign(stream, std::vector<Float3>{{0, 0, 0}, {0, 0, last}});
  hc::ParticleHalo<3> halo(job.comm, 2, slabs());
  const auto rebuild = [&] {
    try {
      halo.rebuild(stream, hc::positions(x.span()));
    } catch (const hc::RoomError& error) {
      FAIL(error.what());
    }
  };
  REQUIRE_REFUSED(rebuild(), SetupError, "not finite");
}

TEST_CASE("slips after the first rebuild are refused too") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  Swarm<3, double> swarm(job.comm, job.streams, slabs(1, 0.2), scattered(job.comm.size(), 200));
  swarm.rebuild();
  REQUIRE_REFUSED(swarm.halo.queue_rebuild(stream, swarm.positions), UsageError, "left out");
  hc::Buffer<int> more(job.comm.device(), job.comm.rank() == 0 ? 0 : swarm.halo.room());
  std::vector longer = swarm.arrays;
  longer.push_back(hc::ghosted(more, {.components = 1}));
  const auto on_first = [&](const auto& list) {
    swarm.halo.rebuild(stream, job.comm.rank() == 0 ? list : swarm.arrays);
  };
  REQUIRE_REFUSED(on_first(swarm.positions), SetupError, "left out");
  REQUIRE_REFUSED(on_first(longer), SetupError, "holds 0 particles");
  more.resize(stream, swarm.halo.room());
  if (job.comm.size() > 1) REQUIRE_REFUSED(on_first(longer), SetupError, "disagree on the arrays");
  swarm.rebuild();

  more.resize(stream, swarm.halo.room());
  swarm.halo.start(stream, hc::ghosted(more, {.components = 1}));
  more.resize(stream, 10 * more.size());
  REQUIRE_REFUSED(swarm.halo.finish(stream), UsageError, "between start and finish");
  swarm.rebuild();
}

TEST_CASE("on the CPU, a rebuild that does not wait throws what it cannot mend", "[one-rank]") {
  const Job& job = Job::get();
  if (job.comm.size() > 1) SKIP("the error leaves other ranks waiting, so it needs a job of one rank");
  const std::string how = GENERATE("nan", "shrink", "crowd");
  Swarm<3, double> swarm(job.comm.on_host(), hc::Stream{}, slabs(0.5), scattered(1, 2000));
  swarm.rebuild(false);
  const char* const words = overtax(swarm, how);
  REQUIRE_REFUSED(swarm.halo.queue_rebuild(swarm.streams, swarm.arrays), UsageError, words);
  REQUIRE(census(swarm.read()).size() == 2000);
  if (how != "nan") swarm.halo.rebuild(swarm.streams, swarm.arrays);
}

// It ends the job, so a script runs it, with HALOCLINE_TEST_PROBLEM, and reads the report.
TEST_CASE("a rebuild that does not wait ends the job if it cannot go on", "[.problem]") {
  const Job& job = Job::get();
  Swarm<3, double> swarm(job.comm, job.streams, slabs(0.5), scattered(job.comm.size(), 2000));
  swarm.rebuild(false);
  overtax(swarm, hc::detail::env("HALOCLINE_TEST_PROBLEM").value());
  swarm.halo.queue_rebuild(job.streams, swarm.arrays);
  job.comm.synchronize(job.streams);
  job.comm.barrier();
  FAIL("the job went on");
}
