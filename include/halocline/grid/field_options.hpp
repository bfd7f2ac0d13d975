// The description of a field, beyond its grid and its type.
#pragma once

#include <halocline/core/components.hpp>

namespace halocline {

/// Choices for a Field. A plan on which the ranks differ in them, apart from `row_alignment`, is a
/// SetupError.
struct FieldOptions {
  /// Pads the rows so that the first owned cell of each lies at a multiple of this many bytes: a power of two
  /// up to 256, and a multiple of the element's size. 0 means no padding. Not for memory of your own.
  std::size_t row_alignment = 0;
  /// The axes on which the values lie between the cells. A block of n cells then holds the points 0 to n, and
  /// its ghosts lie beyond them. An exchange leaves a point that two blocks hold alone, and gives a ghost of
  /// it the value of the nearer one. Halo::accumulate combines the values of all its holders.
  std::array<bool, max_axes> stagger{};
  /// The values in each cell: `interleaved(n)` or `planar(n)`.
  Components components{};
};

}  // namespace halocline
