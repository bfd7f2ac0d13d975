// The arithmetic of the step patterns, which all their variants share.
#pragma once

#include <halocline/core/config.hpp>

namespace halocline::bench {

/// They are known only at run time, so a kernel does all its loads whatever they are.
struct Weights {
  double centre = 0;
  double below = 0;  ///< Of the cell at z - 1.
  double others = 0;
};

/// `at(dz, dy, dx)` reads a cell. Width 1 has seven points. Width 2 has 13 along the axes, and two corners.
template <int width, class At>
[[gnu::always_inline]] HALOCLINE_HOST_DEVICE inline double stencil(const Weights& weights, const At& at) {
  double others = at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
  if constexpr (width == 2) {
    others += at(-2, 0, 0) + at(2, 0, 0) + at(0, -2, 0) + at(0, 2, 0) + at(0, 0, -2) + at(0, 0, 2) +
              at(-2, -2, -2) + at(2, 2, 2);
  }
  return weights.centre * at(0, 0, 0) + weights.below * at(-1, 0, 0) + weights.others * others;
}

}  // namespace halocline::bench
