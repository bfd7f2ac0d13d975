// A ParticleHalo over time: long runs, graphs, boxes that change, growth and balance.
#include <halocline/core/graph.hpp>

#include "swarm.hpp"

namespace {

using Cube = Swarm<3, double>;

void stretch(Cube& swarm, const hc::SimulationBox<3>& box) {
  const Space before = swarm.space();
  swarm.options.box = box;
  const Space after = swarm.space();
  swarm.move([&](Particle& particle) { particle.x = after.point(before.fractions(particle.x)); });
}

std::int64_t most_owned(Cube& swarm) {
  return std::ranges::max(gather(std::vector{swarm.halo.counts(swarm.streams[0]).owned}));
}

}  // namespace

TEST_CASE("10,000 rebuilds conserve every particle", "[long]") {
  const Job& job = Job::get();
  hc::ParticleOptions<3> options = slabs(0.8);
  options.ranks = {};
  Swarm<3, float> swarm(job.comm, job.streams, options, scattered(job.comm.size(), 120));
  swarm.rebuild();
  for (int step = 1; step <= 10000; ++step) {
    swarm.shake(step, 0.5);
    const auto rebuild = [&] {
      step % 4 == 0 ? static_cast<void>(swarm.halo.rebuild(job.streams, swarm.arrays))
                    : swarm.halo.queue_rebuild(job.streams, swarm.arrays);
    };
    step % 499 == 0 ? swarm.check_rebuild(rebuild) : rebuild();
  }
  swarm.rebuild();
  const std::vector<Particle> all = census(swarm.read());
  REQUIRE(all.size() == 120);
  for (std::size_t id = 0; id < all.size(); ++id) REQUIRE(all[id].id == static_cast<std::int64_t>(id));
}

TEST_CASE("lists of many groups of particles keep every particle and give every ghost") {
  const Job& job = Job::get();
  // More than 32 groups of 1,024, which is where the scan takes a second turn.
  Cube swarm(job.comm, job.streams, slabs(0.5), scattered(job.comm.size(), 40000 * job.comm.size()));
  for (int step = 1; step <= 2; ++step) {
    swarm.rebuild(false);
    const std::vector<Holding> holdings = swarm.read();
    const hc::Domain<3> domain = swarm.halo.domain(job.comm.rank());
    std::size_t expected = 0;
    for (const Particle& particle : census(holdings)) {
      std::size_t images = 1;
      for (int a = 0; a < 3; ++a) {
        images *= std::ranges::count_if(std::array{-10, 0, 10}, [&](int shift) {
          return std::abs(particle.x[a] + shift - 5 * (domain.lower[a] + domain.upper[a])) <=
                 5 * (domain.upper[a] - domain.lower[a]) + 0.5;
        });
      }
      expected += images;
    }
    // The shell is a millionth wider, against rounding.
    REQUIRE(holdings[0].particles.size() - expected <= 2);
    swarm.check_sums([&] { swarm.halo.accumulate(job.streams, hc::Op::sum, swarm.arrays); });
    swarm.shake(step, 0.2);
  }
}

TEST_CASE("a graph rebuilds, exchanges and sums") {
  const Job& job = Job::get();
  hc::ParticleOptions<3> options = slabs(1, 0.4);
  options.shell = GENERATE(hc::Shell::full, hc::Shell::half);
  Cube swarm(job.comm, job.streams, options, scattered(job.comm.size(), 300));
  swarm.rebuild();
  if (!swarm.halo.info().capturable) SKIP("the transport blocks the host");
  const auto capture = [&](auto work) { return hc::Graph::capture(job.comm.device(), job.streams[0], work); };
  const hc::Graph rebuild = capture([&] { REQUIRE_FALSE(swarm.halo.rebuild(job.streams, swarm.arrays)); });
  const hc::Graph exchange = capture([&] {
    swarm.halo.exchange(job.streams, swarm.positions);
    swarm.halo.check_moves(job.streams, swarm.positions);
  });
  const hc::Graph sum = capture([&] { swarm.halo.accumulate(job.streams, hc::Op::sum, swarm.arrays); });
  for (int step = 1; step <= 6; ++step) {
    swarm.shake(step, step % 2 == 0 ? 0.11 : 0.5);
    exchange.launch(job.streams[0]);
    REQUIRE(swarm.halo.counts(job.streams[0]).needs_rebuild == step % 2);
    if (step % 2 == 0) swarm.check_pairs();
    swarm.check_rebuild([&] { rebuild.launch(job.streams[0]); });
    REQUIRE(swarm.halo.counts(job.streams[0]).needs_rebuild == 0);
    swarm.check_sums([&] { sum.launch(job.streams[0]); });
  }
  hc::ParticleCounts on_device;
  hc::copy(job.comm.device(), job.streams[0], hc::Span(swarm.halo.device_counts(), 1),
           hc::Span(&on_device, 1));
  job.comm.synchronize(job.streams);
  const Holding holding = swarm.read()[0];
  REQUIRE(static_cast<std::size_t>(on_device.owned) == holding.owned);
  REQUIRE(static_cast<std::size_t>(on_device.owned + on_device.ghosts) == holding.particles.size());

  // The graphs have the old rooms and addresses.
  swarm.move(
      [](Particle& particle) { particle.x = {particle.x[0] / 20, particle.x[1] / 20, particle.x[2]}; });
  REQUIRE(swarm.rebuild());
  if (job.comm.device().is_gpu()) REQUIRE_THROWS_AS(exchange.launch(job.streams[0]), hc::UsageError);
}

TEST_CASE("all ranks learn that one particle has moved half of the skin") {
  const Job& job = Job::get(GENERATE(false, true));
  Cube swarm(job.comm, job.streams, slabs(1, 0.4), scattered(job.comm.size(), 200));
  const auto after_move = [&](double way) {
    swarm.move([&](Particle& particle) { particle.x[1] += particle.id == 77 ? way : 0; });
    return swarm.halo.needs_rebuild(job.streams, swarm.positions);
  };
  REQUIRE(after_move(0));
  swarm.rebuild();
  REQUIRE_FALSE(after_move(0.199));
  REQUIRE(after_move(0.002));
  swarm.rebuild();
  REQUIRE_FALSE(after_move(-0.199));
  swarm.halo.balance(job.streams, swarm.positions);
  REQUIRE(after_move(0));
  swarm.rebuild();
  REQUIRE(after_move(NAN));
}

TEST_CASE("a box that changes in every step needs a rebuild only when a pair could be missing") {
  const Job& job = Job::get(GENERATE(false, true));
  const bool on_device = GENERATE(false, true);
  hc::ParticleOptions<3> options = slabs(1.3, 0.3);
  options.shell = on_device ? hc::Shell::half : hc::Shell::full;
  Cube swarm(job.comm, job.streams, options, scattered(job.comm.size(), 150));
  swarm.rebuild();
  int rebuilds = 0;
  for (int step = 1; step <= 30; ++step) {
    hc::SimulationBox<3> box = swarm.options.box;
    for (int a = 0; a < 3; ++a) box.edges[a][a] *= a == 1 ? 1.01 : 0.975;
    box.edges[1][0] += 0.05;
    box.origin[2] -= 0.3;
    stretch(swarm, box);
    swarm.shake(step, 0.01);
    const auto boxes = job.upload(Table<hc::SimulationBox<3>>(job.comm.size(), {box}));
    on_device ? swarm.halo.set_box(job.streams, boxes) : swarm.halo.set_box(job.streams, box);
    if (swarm.halo.needs_rebuild(job.streams, swarm.positions)) {
      swarm.rebuild();
      ++rebuilds;
    }
    swarm.halo.exchange(job.streams, swarm.positions);
    swarm.check_pairs();
  }
  // The skin lasts for a shrinking by 1.3 / 1.6, which is eight steps of those alone.
  REQUIRE((rebuilds >= 3 && rebuilds <= 7));
}

TEST_CASE("arrays and messages grow when all particles come to one rank, and memory in proportion") {
  const Job& job = Job::get();
  std::vector<double> bytes;
  for (const int count : {3000, 30000}) {
    Cube swarm(job.comm, job.streams, slabs(0.3), scattered(job.comm.size(), count * job.comm.size()));
    REQUIRE(swarm.rebuild(false));
    bytes.push_back(static_cast<double>(swarm.halo.info().buffer_bytes));
    swarm.shake(1, 0.02);
    REQUIRE_FALSE(swarm.rebuild(false));
    swarm.move([](Particle& particle) { particle.x[0] = 9.9 + particle.x[0] / 200; });
    REQUIRE(swarm.rebuild(false));
    REQUIRE(most_owned(swarm) == count * job.comm.size());
  }
  REQUIRE(bytes[1] <= 10 * bytes[0]);
}

TEST_CASE("particles can be added and removed between rebuilds") {
  const Job& job = Job::get();
  const Table<Particle> many = scattered(job.comm.size(), 900);
  Cube swarm(job.comm, job.streams, slabs(), scattered(job.comm.size(), 50));
  swarm.rebuild();
  for (const Table<Particle>& table :
       {many, scattered(job.comm.size(), 7), scattered(job.comm.size(), 0), many}) {
    swarm.write(0, table[job.comm.rank()]);
    swarm.halo.set_owned(job.streams, table[job.comm.rank()].size());
    REQUIRE_REFUSED(swarm.halo.exchange(job.streams, swarm.positions), UsageError, "needs a rebuild");
    swarm.rebuild();
  }
  REQUIRE(census(swarm.read()).size() == 900);
}

TEST_CASE("all ranks learn of a rebuild when one has assigned new particles") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  hc::Buffer<Float3> x(job.comm.device());
  hc::ParticleHalo<3> halo(job.comm, 0, slabs(1, 0.2));
  halo.rebuild(stream, hc::positions(x));
  REQUIRE_FALSE(halo.needs_rebuild(stream, hc::positions(x)));
  if (job.comm.rank() == 0) {
    x.assign(stream, std::vector{Float3{9.9F, 5, 5}});
    halo.set_owned(stream, 1);
  }
  REQUIRE(halo.needs_rebuild(stream, hc::positions(x)));
  halo.rebuild(stream, hc::positions(x));
  REQUIRE(halo.counts(stream).owned == (job.comm.rank() == job.comm.size() - 1 ? 1 : 0));
}

TEST_CASE("balance moves the cuts until the loads are equal") {
  const Job& job = Job::get();
  const int ranks = job.comm.size();
  Cube swarm(job.comm, job.streams, slabs(0.2), scattered(ranks, 2000));
  swarm.move([](Particle& particle) { particle.x[0] *= particle.x[0] * particle.x[0] / 100; });
  swarm.rebuild(false);
  REQUIRE((ranks == 1 || most_owned(swarm) > 1.4 * 2000 / ranks));
  for (int round = 0; round < 2; ++round) {
    swarm.halo.balance(job.streams, swarm.positions);
    swarm.rebuild(round == 1);
  }
  REQUIRE(most_owned(swarm) <= 1.02 * 2000 / ranks);
  // A particle of rank 0 now costs three of the others'.
  swarm.halo.balance(job.streams, swarm.positions, job.comm.rank() == 0 ? 3.0 : 1.0);
  swarm.rebuild(false);
  const double share = (ranks + 2.0) / ranks / 3;
  const auto owned = static_cast<double>(swarm.halo.counts(job.streams[0]).owned);
  if (job.comm.rank() == 0) REQUIRE(std::abs(owned / (share * 2000 / ranks) - 1) < 0.03);
}

TEST_CASE("the domains that the library chooses follow the shape of the box") {
  const Job& job = Job::get();
  const hc::ParticleHalo<3> halo(
      job.comm, 0,
      {.box = hc::SimulationBox<3>::orthogonal({5, 80, 5}), .periodic = {true, true, true}, .reach = 1});
  const hc::Domain<3> last = halo.domain(job.comm.size() - 1);
  REQUIRE(last.lower == Triple{0, (job.comm.size() - 1.0) / job.comm.size(), 0});
  REQUIRE(last.upper == Triple{1, 1, 1});
}

TEST_CASE("arrays may be swapped between calls, and the largest ghost can be brought home") {
  const Job& job = Job::get();
  const hc::Stream stream = job.streams[0];
  const int ranks = job.comm.size();
  // One particle just inside the lower face of each slab, which the rank below sees.
  hc::Buffer<Float3> x(job.comm.device());
  x.assign(stream, std::vector{Float3{10.0F * job.comm.rank() / ranks + 0.125F, 5, 5}});
  hc::ParticleHalo<3> halo(job.comm, 1, slabs(0.25));
  halo.rebuild(stream, hc::positions(x));
  REQUIRE(halo.counts(stream).ghosts == 1);
  hc::Buffer<int> now(job.comm.device());
  hc::Buffer<int> next(job.comm.device());
  const std::vector arrays{hc::ghosted(now, {.components = 1})};
  for (int step = 1; step <= 3; ++step) {
    next.assign(stream, std::vector(halo.room(), 100 * step + job.comm.rank()));
    std::swap(now, next);
    const hc::OwnedStream other(job.comm.device());
    job.comm.synchronize(stream);
    halo.exchange(other, arrays);
    REQUIRE(now.to_host(other)[1] == 100 * step + (job.comm.rank() + 1) % ranks);
  }
  now.assign(stream, std::vector(halo.room(), job.comm.rank()));
  halo.accumulate(stream, hc::Op::max, hc::summed(now, {.components = 1}));
  REQUIRE(now.to_host(stream)[0] == std::max(job.comm.rank(), (job.comm.rank() + ranks - 1) % ranks));
}
