// The arrays of one PP rank.
#pragma once

#include <halocline/core/element_type.hpp>
#include <halocline/particles/particle_options.hpp>

#include "packing.hpp"
#include "queue.hpp"

namespace md {

inline constexpr int no_holder = -1;
// In nm. Between rebuilds an oxygen goes less than half of the thickest skin, and so less than half of this.
inline constexpr double shape_period = 2;

// Each array has the owned molecules and then room for the ghosts.
struct Molecules {
  Molecules(hc::Device device, double radius)
      : packing({shape_period, shape_period, shape_period}, radius),
        ids(device),
        holders(device),
        bonds(device),
        velocities(device),
        anchors(device),
        oxygens(device),
        shapes(device),
        forces(device) {}

  // Only the device knows the counts, so kernels run over the rooms.
  const hc::ParticleCounts* counts = nullptr;
  std::size_t owned_room = 0;
  std::size_t room = 0;

  ShapePacking packing;

  hc::Buffer<std::int64_t> ids;
  hc::Buffer<int> holders;  // the rank that had it after the rebuild before
  hc::Buffer<Bonds<double>> bonds;
  hc::Buffer<Triple<double>> velocities;
  hc::Buffer<Vec3d> anchors;  // the oxygens at the last rebuild

  // Ghosts have only these.
  hc::Buffer<Vec3d> oxygens;  // a ghost's is that of the last rebuild
  hc::Buffer<Packed> shapes;  // the way that the oxygen has gone since then, and the bonds
  hc::Buffer<Triple<float>> forces;
};

}  // namespace md

// Tells the library which numbers to shift and to sum.
template <class T>
struct halocline::ScalarOf<md::Vec<T>> {
  using type = T;
};
template <class T>
struct halocline::ScalarOf<md::Triple<T>> {
  using type = T;
};
