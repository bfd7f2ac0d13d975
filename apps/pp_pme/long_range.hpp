// The mesh part of the forces, on the ranks that share it.
#pragma once

#include <halocline/particles/pme_channel.hpp>
#include <halocline/plan/all_reduce.hpp>

#include "mesh.hpp"
#include "outcome.hpp"

namespace md {

// What the PP ranks tell the PME ranks in each step.
struct StepHeader {
  bool energies = false;
  bool starts_timing = false;
  bool ends_timing = false;
  bool follows_replan = false;
};

// It carries whole molecules, as a Mesh takes them.
using Channel = hc::PmeChannel<StepHeader, Packed, Presence>;

// Each rank spreads its own atoms. The grids are then summed, and each rank transforms the whole.
class LongRange {
 public:
  // Collective over `comm`.
  LongRange(const hc::Communicator& comm, Queue queue, const Problem& problem) : queue_(queue) {
    comm.collectively([&] {
      mesh_.emplace(queue, problem.water.box(), problem.grid, problem.settings.cutoff,
                    problem.water.molecule_radius(), comm.rank(), comm.size());
    });
    if (comm.size() > 1)
      sum_.emplace(comm, mesh().grid().size(), hc::Op::sum, hc::PlanOptions{.name = "PME grid"});
  }

  Mesh& mesh() { return mesh_.value(); }
  bool is_capturable() const { return !sum_ || sum_->info().capturable; }

  // Everything after the spread.
  void finish(const Channel::Atoms& atoms, bool energies, Stopwatch& stopwatch) {
    if (sum_) {
      sum_->run(queue_.stream, mesh().grid(), mesh().grid());
      stopwatch.lap(Stage::sum_grid);
    }
    mesh().solve(energies);
    stopwatch.lap(Stage::solve);
    mesh().gather(atoms.coordinates, atoms.charges, atoms.forces);
    stopwatch.lap(Stage::gather);
  }

  // This rank's share, once the stream is empty.
  hc::PmeResult result() {
    const auto [energy, virial] = mesh().sums();
    const auto [xx, yy, zz, xy, xz, yz] = virial;
    return {energy, {xx, xy, xz, xy, yy, yz, xz, yz, zz}};
  }

 private:
  Queue queue_;
  std::optional<Mesh> mesh_;
  std::optional<hc::AllReduce<float>> sum_;
};

}  // namespace md
