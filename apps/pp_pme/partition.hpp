// Keeps the molecules of a PP rank in its domain, and their neighbours around it as ghosts. A molecule
// belongs to the domain that holds its oxygen.
#pragma once

#include <halocline/particles/particle_halo.hpp>

#include "integrator.hpp"
#include "pair_list.hpp"
#include "settings.hpp"

namespace md {

// Several PME ranks have slabs along x. As in GROMACS, the domains then form at least as many layers, so that
// the molecules of a PME rank lie over its slab. 0 leaves the choice to the library.
inline int layers_along_x(int pp_ranks, const Problem& problem) {
  int layers = problem.settings.pme_ranks;
  if (layers < 2) return 0;
  while (pp_ranks % layers != 0) ++layers;
  return problem.water.box().x / layers >= problem.reach() + problem.settings.skin ? layers : 0;
}

// Every call that queues work is collective over the PP ranks.
class Partition {
 public:
  // The arrays of `molecules` hold any of them, and nothing else.
  Partition(const hc::Communicator& comm, Queue queue, const Problem& problem, Molecules& molecules)
      : comm_(comm),
        queue_(queue),
        box_(problem.water.box()),
        molecules_(molecules),
        halo_(comm, molecules.ids.size(),
              {.box = hc::SimulationBox<3>::orthogonal({box_.x, box_.y, box_.z}),
               .periodic = {true, true, true},
               .reach = problem.reach(),
               .skin = problem.settings.skin,
               .shell = hc::Shell::half,
               .ranks = {layers_along_x(comm.size(), problem), 0, 0},
               .spare = 0.05},  // the density of a liquid hardly changes
              {.name = "molecules"}),
        arrays_{hc::positions(molecules.oxygens),
                hc::owned(molecules.bonds, {.components = 1}),
                hc::owned(molecules.velocities),
                hc::owned(molecules.ids, {.components = 1}),
                hc::owned(molecules.holders, {.components = 1}),
                hc::summed(molecules.forces)},
        arrivals_(queue.device, 1),
        answer_stream_(queue.device),
        checked_(queue.device),
        answer_(queue.device, 1) {
    molecules.counts = halo_.device_counts();
  }

  Vec3i shape() const {
    const hc::Cuts<3> cuts = halo_.cuts();
    return Vec<std::size_t>{cuts[0].size() + 1, cuts[1].size() + 1, cuts[2].size() + 1}.as<int>();
  }
  Region region() const {
    const auto [lower, upper] = halo_.domain(comm_.rank());
    return {{lower[0] * box_.x, lower[1] * box_.y, lower[2] * box_.z},
            {upper[0] * box_.x, upper[1] * box_.y, upper[2] * box_.z}};
  }
  hc::PlanInfo info() const { return halo_.info(); }
  hc::LiveCount live_owned() const { return halo_.live_owned(); }

  // These two wait for the stream.
  hc::ParticleCounts counts() { return halo_.counts(queue_.stream); }
  std::int64_t migrations() const { return static_cast<std::int64_t>(arrivals_.to_host(queue_.stream)[0]); }

  // Moves each molecule to its owner, and chooses the ghosts. Returns whether arrays have grown on any rank.
  bool rebuild() {
    const bool has_grown = halo_.rebuild(queue_.stream, arrays_);
    molecules_.room = halo_.room();
    molecules_.owned_room = halo_.live_owned().room();
    if (has_grown) {
      comm_.collectively([&] {
        molecules_.anchors.resize(queue_.stream, molecules_.owned_room);
        molecules_.shapes.resize(queue_.stream, molecules_.room);
      });
    }
    settle_in(queue_, molecules_, comm_.rank(), arrivals_.data());
    return has_grown;
  }

  // The answer comes to the host on a stream of its own, so that needs_rebuild() waits for no later work.
  void check_moves() {
    halo_.check_moves(queue_.stream, arrays_);
    checked_.record(queue_.stream);
    checked_.wait(answer_stream_);
    hc::copy(queue_.device, answer_stream_, hc::Span(halo_.device_counts(), 1), answer_);
  }
  bool needs_rebuild() {
    comm_.synchronize(answer_stream_);
    return answer_.data()->needs_rebuild != 0;
  }

  void fill_ghosts() { halo_.exchange(queue_.stream, hc::ghosted(molecules_.shapes, {.components = 1})); }
  void return_ghost_forces() { halo_.accumulate(queue_.stream, hc::Op::sum, arrays_); }

 private:
  hc::Communicator comm_;
  Queue queue_;
  Vec3d box_;
  Molecules& molecules_;
  hc::ParticleHalo<3> halo_;
  std::vector<hc::ParticleArray> arrays_;
  hc::Buffer<unsigned long long> arrivals_;
  hc::OwnedStream answer_stream_;
  hc::Event checked_;
  hc::PinnedBuffer<hc::ParticleCounts> answer_;
};

}  // namespace md
