// Smooth particle-mesh Ewald (Essmann et al., 1995) with B-splines of order 4.
#pragma once

#include "ewald.hpp"
#include "fft.hpp"
#include "packing.hpp"

namespace md {

// Adds up over the ranks that share a mesh.
struct MeshSums {
  double energy = 0;
  double virial[6] = {};  // xx, yy, zz, xy, xz, yz
};

// Each of `parts` ranks holds the whole grid and some of the molecules.
class Mesh {
 public:
  Mesh(Queue queue, Vec3d box, Vec3i shape, double cutoff, double molecule_radius, int part, int parts);

  // For so many places in the arrays of gather().
  void make_room(std::size_t molecules) { forces_.resize(queue_.stream, molecules); }
  // Begins a step.
  void restart();
  // Adds charges to the grid. Calls on different streams may overlap.
  void spread(hc::Stream stream, hc::Span<const Packed> coordinates, hc::Span<const Presence> presences);
  // To be summed over the parts between spread() and solve().
  hc::Span<float> grid() { return grid_.span(); }
  // Turns the charges on the grid into the potential.
  void solve(bool energies);
  void gather(hc::Span<const Packed> coordinates, hc::Span<const Presence> presences,
              hc::Span<Packed> forces);
  // This part's share from the last solve() with energies, once the stream has finished it.
  MeshSums sums() const;

  struct Geometry {
    Vec3i shape;
    Vec3d points_per_nm;
    ShapePacking packing;  // its period is the box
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
  hc::Buffer<Triple<float>> forces_;
  hc::Buffer<Mode> modes_;  // of x, then y, then z
  std::unique_ptr<Fft> fft_;
  Tally tally_;
};

}  // namespace md
