// A PmeChannel that follows the rebuilds of a ParticleHalo.
#include <halocline/core/graph.hpp>

#include <numeric>

#include "space.hpp"

namespace {

using LiveChannel = hc::PmeChannel<int, Triple, double>;
constexpr int live_atoms = 600;

// All atoms drift along x, and in step 4 they begin to crowd into the middle of the box.
Triple atom_at(std::int64_t id, int step) {
  const double x = std::fmod(0.37 * static_cast<double>(id) + 0.3 * step, 10);
  return {step < 4 ? x : 4.9 + x / 8, 0.5 + static_cast<double>(id % 9), 0.25 + static_cast<double>(id % 7)};
}

// The charge of an atom is its id and 1. The forces are the coordinates, which the PME rank copies.
void lead(const hc::Communicator& pp, hc::Stream stream, LiveChannel& channel, bool in_graph) {
  hc::Buffer<Triple> x(pp.device());
  hc::Buffer<Triple> f(pp.device());
  hc::Buffer<double> q(pp.device());
  std::vector<double> charges(pp.rank() == 0 ? live_atoms : 0);
  std::iota(charges.begin(), charges.end(), 1);
  x.resize(stream, charges.size());
  q.assign(stream, charges);
  hc::ParticleHalo<3> halo(pp, charges.size(),
                           {.box = hc::SimulationBox<3>::orthogonal({10, 10, 10}),
                            .periodic = {true, true, true},
                            .reach = 1,
                            .ranks = {0, 1, 1}});
  const std::vector arrays{hc::positions(x), hc::ghosted(q, {.components = 1})};
  const hc::LiveCount live = halo.live_owned();
  const auto round_trip = [&] {
    channel.exchange_coordinates(stream);
    channel.exchange_forces(stream);
  };
  std::optional<hc::Graph> graph;
  for (int step = 0; step < 7; ++step) {
    std::vector<Triple> moved;
    for (const double charge : charges) moved.push_back(atom_at(std::lround(charge) - 1, step));
    hc::copy(pp.device(), stream, moved, x.span().subspan(0, moved.size()));
    pp.synchronize(stream);
    const bool may_grow = step % 4 == 0;
    if (may_grow && halo.rebuild(stream, arrays)) {
      if (step > 0) REQUIRE_REFUSED(channel.exchange_coordinates(stream), UsageError, "needs a replan()");
      f.resize(stream, halo.room());
      channel.replan(stream, LiveChannel::Atoms{x, q, f}, live);
      graph.reset();
    }
    const auto work = [&] {
      halo.queue_rebuild(stream, arrays);
      round_trip();
    };
    if (in_graph && !graph && channel.info().capturable)
      graph = hc::Graph::capture(pp.device(), stream, work);
    channel.announce(step);
    graph ? graph->launch(stream) : work();
    charges = q.to_host(stream);
    charges.resize(halo.counts(stream).owned);
    const std::vector<Triple> forces = f.to_host(stream);
    for (std::size_t i = 0; i < charges.size(); ++i)
      REQUIRE(forces[i] == atom_at(std::lround(charges[i]) - 1, step));
  }
  channel.stop();
}

void serve(const hc::Communicator& pme, hc::Stream stream, LiveChannel& channel, bool pipelined) {
  const auto fetch = [&]<class T>(hc::Span<const T> values) {
    std::vector<T> found(values.size());
    hc::copy(pme.device(), stream, values, found);
    pme.synchronize(stream);
    return found;
  };
  while (const std::optional<int> step = channel.next(stream)) {
    if (*step % 2 == 0) {
      channel.exchange_coordinates(stream);
    } else {
      channel.start_coordinates(stream);
      if (pipelined) channel.finish_slice(0, stream);
      channel.finish_coordinates(stream);
    }
    const LiveChannel::Atoms atoms = channel.atoms();
    hc::copy(pme.device(), stream, atoms.coordinates, atoms.forces);
    channel.exchange_forces(stream);
    const std::vector<Triple> x = fetch(atoms.coordinates);
    const std::vector<double> q = fetch(atoms.charges);
    const std::vector<std::int64_t> counts = fetch(channel.device_counts());
    std::vector<int> seen(live_atoms);
    for (std::size_t k = 0; k < counts.size(); ++k) {
      const hc::PmeSlice slice = channel.slices()[k];
      for (std::size_t i = slice.first; i < slice.first + slice.count; ++i) {
        const bool is_atom = static_cast<std::int64_t>(i - slice.first) < counts[k];
        REQUIRE(is_atom == (q[i] != 0));
        REQUIRE(x[i] == (is_atom ? atom_at(std::lround(q[i]) - 1, *step) : Triple{}));
        if (is_atom) ++seen.at(std::lround(q[i]) - 1);
      }
    }
    MPI_Allreduce(MPI_IN_PLACE, seen.data(), live_atoms, MPI_INT, MPI_SUM, pme.mpi());
    REQUIRE(seen == std::vector(live_atoms, 1));
  }
}

}  // namespace

TEST_CASE("a PME channel follows the counts of a ParticleHalo") {
  const Job& job = Job::get();
  if (job.comm.size() < 2) SKIP("a PME channel needs two ranks");
  const bool pipelined = GENERATE(false, true);
  const auto layout = hc::RoleLayout::pp_pme(job.comm.size(), job.comm.size() < 5 ? 1 : 2);
  const auto pp = hc::role_communicator(job.comm, layout, hc::Role::pp);
  const auto pme = hc::role_communicator(job.comm, layout, hc::Role::pme);
  LiveChannel channel(job.comm, layout, {.pipelined = pipelined});
  pp ? lead(*pp, job.streams[0], channel, !pipelined) : serve(*pme, job.streams[0], channel, pipelined);
}

TEST_CASE("a PME channel refuses slips with live counts") {
  const Job& job = Job::get();
  if (job.comm.size() < 2) SKIP("a PME channel needs two ranks");
  const hc::Stream stream = job.streams[0];
  const auto layout =
      hc::RoleLayout::pp_pme(job.comm.size(), GENERATE(false, true) ? job.comm.size() / 2 : 1);

  const auto pp = hc::role_communicator(job.comm, layout, hc::Role::pp);
  LiveChannel channel(job.comm, layout);
  if (!pp) {
    if (job.comm.size() > 2) REQUIRE_REFUSED(channel.next(stream), SetupError, "has given a live count");
    for (const int step : {1, 2}) {
      REQUIRE(channel.next(stream) == step);
      channel.exchange_coordinates(stream);
    }

    REQUIRE(!channel.next(stream));
    return;
  }
  hc::Buffer<Triple> x(pp->device());
  hc::Buffer<Triple> f(pp->device());
  hc::Buffer<double> q(pp->device());
  const std::vector arrays{hc::positions(x), hc::owned(q, {.components = 1}), hc::owned(f)};
  std::optional<hc::ParticleHalo<3>> halo;
  halo.emplace(*pp, 0,
               hc::ParticleOptions<3>{.box = hc::SimulationBox<3>::orthogonal({9, 9, 9}), .reach = 1});
  halo->rebuild(stream, arrays);
  const auto replan = [&](bool is_live) {
    channel.replan(stream, LiveChannel::Atoms{x, q, f}, is_live ? halo->live_owned() : hc::LiveCount());
  };
  if (pp->size() > 1) REQUIRE_REFUSED(replan(pp->rank() == 0), SetupError, "has given a live count");
  replan(true);
  channel.announce(1);
  channel.exchange_coordinates(stream);
  halo->queue_rebuild(stream, arrays);
  REQUIRE_REFUSED(channel.exchange_forces(stream), UsageError, "wrong atoms");
  const auto rebuild = [&] { halo->queue_rebuild(stream, arrays); };
  const auto fetch_forces = [&] { channel.exchange_forces(stream); };
  const auto run = [&](const auto& work) {
    channel.info().capturable && halo->info().capturable
        ? hc::Graph::capture(pp->device(), stream, work).launch(stream)
        : work();
  };
  channel.announce(2);
  run([&] { channel.exchange_coordinates(stream); });
  run(rebuild);
  REQUIRE_REFUSED(run(fetch_forces), UsageError, "wrong atoms");
  halo.reset();

  REQUIRE_REFUSED(channel.exchange_coordinates(stream), UsageError, "has been destroyed");
  channel.stop();
}
