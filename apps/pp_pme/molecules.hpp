// The arrays of one PP rank.
#pragma once

#include <halocline/core/element_type.hpp>

#include "queue.hpp"
#include "water.hpp"

namespace md {

// The hydrogens as seen from their oxygen. In this form single precision is as good in a large box as in
// a small one, and a periodic shift leaves them alone.
struct Arms {
  Vec3f h1, h2;
};

struct Molecules {
  explicit Molecules(hc::Device device)
      : ids(device), positions(device), velocities(device), oxygens(device), arms(device), forces(device) {}

  std::size_t owned() const { return ids.size(); }

  // These migrate.
  hc::Buffer<std::int64_t> ids;
  hc::Buffer<Triple<double>> positions;
  hc::Buffer<Triple<double>> velocities;

  // These have ghosts after the owned molecules.
  hc::Buffer<Vec3d> oxygens;
  hc::Buffer<Arms> arms;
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
