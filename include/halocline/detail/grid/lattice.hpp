// The arithmetic of a lattice of blocks, whoever owns them.
#pragma once

#include <halocline/detail/grid/any_axes.hpp>

#include <algorithm>
#include <vector>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

// The 3^axes combinations of -1, 0 and 1.
inline std::vector<AnyIndex> all_directions(int axes) {
  int count = 1;
  for (int axis = 0; axis < axes; ++axis) count *= 3;
  std::vector<AnyIndex> directions(static_cast<std::size_t>(count));
  int code = 0;
  for (AnyIndex& direction : directions) {
    for (int axis = 0, rest = code++; axis < axes; ++axis, rest /= 3) direction[axis] = rest % 3 - 1;
  }
  return directions;
}

// Faces are exchanged, and edges and corners on request.
inline bool is_exchanged_towards(const AnyGridOptions& options, const AnyIndex& direction) {
  int axes = 0;
  for (int axis = 0; axis < max_axes; ++axis) axes += direction[axis] != 0 ? 1 : 0;
  return axes == 1 || (axes > 1 && options.corners);
}

// Where block number `block` of an axis begins. The first blocks take the cells that are left over.
inline std::int64_t first_cell(const AnyGridOptions& options, int axis, std::int64_t block) {
  const int blocks = options.ranks[static_cast<std::size_t>(axis)];
  return block * (options.cells[axis] / blocks) + std::min(block, options.cells[axis] % blocks);
}

// The numbering of MPI_Cart_create, with the last axis fastest.
inline int row_major_rank(const std::array<int, max_axes>& lattice, const AnyIndex& block) {
  std::int64_t rank = 0;
  for (int axis = 0; axis < max_axes; ++axis)
    rank = rank * lattice[static_cast<std::size_t>(axis)] + block[axis];
  return static_cast<int>(rank);
}

inline AnyIndex row_major_block(const std::array<int, max_axes>& lattice, int rank) {
  AnyIndex block;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    block[axis] = rank % lattice[static_cast<std::size_t>(axis)];
    rank /= lattice[static_cast<std::size_t>(axis)];
  }
  return block;
}

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
