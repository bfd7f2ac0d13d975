// The real-space Coulomb sum with its exclusion and self terms, and Lennard-Jones.
#pragma once

#include "ewald.hpp"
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

  // Overwrites the forces on owned molecules and ghosts.
  void compute(const PairList& pairs, hc::Span<const Triple<double>> positions, std::size_t owned,
               hc::Buffer<Triple<float>>& forces, Wanted wanted);
  // Of the last compute() that wanted energies, once the stream has finished it.
  ShortRangeSums sums() const;

  // The hydrogens relative to the oxygen, so that single precision is as good in a large box as in a small
  // one.
  struct Compact {
    Vec3d oxygen;
    Vec3f h1, h2;
  };

 private:
  Queue queue_;
  double cutoff_;
  double molecule_radius_;
  double beta_;
  MeshShare mesh_share_;
  hc::Buffer<Compact> compact_;
  Tally tally_;
};

}  // namespace md
