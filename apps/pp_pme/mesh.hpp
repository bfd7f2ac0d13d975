// Smooth particle-mesh Ewald (Essmann et al., 1995) with B-splines of order 4.
#pragma once

#include "ewald.hpp"
#include "fft.hpp"
#include "water.hpp"

namespace md {

// Adds up over the ranks that share a mesh.
struct MeshSums {
  double energy = 0;
  double virial[6] = {};  // xx, yy, zz, xy, xz, yz
};

// Each of `parts` ranks holds the whole grid and some of the molecules. The charge of a molecule is that of
// its hydrogens, or 0 for a place without one.
class Mesh {
 public:
  Mesh(Queue queue, Vec3d box, Vec3i shape, double cutoff, int part, int parts);

  // Clears the grid, and the `forces` that gather() will add to.
  void restart(hc::Span<Triple<float>> forces);
  // Adds charges to the grid. Calls on different streams may overlap.
  void spread(hc::Stream stream, hc::Span<const Triple<float>> coordinates, hc::Span<const float> charges);
  // To be summed over the parts between spread() and solve().
  hc::Span<float> grid() { return grid_.span(); }
  // Turns the charges on the grid into the potential.
  void solve(bool energies);
  void gather(hc::Span<const Triple<float>> coordinates, hc::Span<const float> charges,
              hc::Span<Triple<float>> forces);
  // This part's share from the last solve() with energies, once the stream has finished it.
  MeshSums sums() const;

  struct Geometry {
    Vec3i shape;
    Vec3d points_per_nm;
  };

 private:
  Queue queue_;
  Vec3d box_;
  Geometry geometry_;
  double beta_;
  int part_;
  int parts_;
  hc::Buffer<float> grid_;
  hc::Buffer<Complex> spectrum_;
  hc::Buffer<Mode> modes_;  // of x, then y, then z
  std::unique_ptr<Fft> fft_;
  Tally tally_;
};

}  // namespace md
