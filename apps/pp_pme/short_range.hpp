// The real-space Coulomb sum with its exclusion and self terms, and Lennard-Jones.
#pragma once

#include "ewald.hpp"
#include "molecules.hpp"
#include "pair_list.hpp"

namespace md {

struct ShortRangeSums {
  double coulomb = 0;
  double lennard_jones = 0;
  double coulomb_virial = 0;  // the trace: -1/2 times the sum of r . F
};

struct Wanted {
  bool energies = false;
  bool lennard_jones = true;
};

class ShortRange {
 public:
  ShortRange(Queue queue, double cutoff, double molecule_radius);

  // After the arrays of `molecules` have changed their room.
  void make_room(const Molecules& molecules);
  // Overwrites the forces on owned molecules and ghosts.
  void compute(const PairList& pairs, Molecules& molecules, Wanted wanted);
  // Of the last compute() that wanted energies, once the stream has finished it.
  ShortRangeSums sums() const;

 private:
  Queue queue_;
  double cutoff_;
  double molecule_radius_;
  double beta_;
  MeshShare mesh_share_;
  hc::Buffer<Spot> oxygens_;  // these three by slot
  hc::Buffer<AlignedVec> arms_;
  hc::Buffer<AlignedVec> forces_;
  Tally tally_;
};

}  // namespace md
