// The arrays of one PP rank.
#pragma once

#include <halocline/core/element_type.hpp>
#include <halocline/particles/particle_options.hpp>

#include "queue.hpp"
#include "water.hpp"

namespace md {

// The hydrogens as seen from their oxygen. In this form single precision is as good in a large box as in
// a small one, and a periodic shift leaves them alone.
template <class T>
struct Bonds {
  Vec<T> h1, h2;

  HALOCLINE_HOST_DEVICE Triple<T> atoms() const { return {{}, h1, h2}; }
};

template <class T>
HALOCLINE_HOST_DEVICE Bonds<T> bonds_of(const Triple<double>& x) {
  return {(x.h1 - x.o).as<T>(), (x.h2 - x.o).as<T>()};
}

inline constexpr int no_holder = -1;

// Each array has the owned molecules and then room for the ghosts.
struct Molecules {
  explicit Molecules(hc::Device device)
      : ids(device),
        holders(device),
        bonds(device),
        velocities(device),
        oxygens(device),
        arms(device),
        forces(device) {}

  // Only the device knows the counts, so kernels run over the rooms.
  const hc::ParticleCounts* counts = nullptr;
  std::size_t owned_room = 0;
  std::size_t room = 0;

  hc::Buffer<std::int64_t> ids;
  hc::Buffer<int> holders;  // the rank that had it after the rebuild before
  hc::Buffer<Bonds<double>> bonds;
  hc::Buffer<Triple<double>> velocities;

  // Ghosts have only these.
  hc::Buffer<Vec3d> oxygens;
  hc::Buffer<Bonds<float>> arms;  // the bonds, rounded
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
