// The arithmetic of a lattice of blocks, whoever owns them.
#pragma once

#include <halocline/detail/decomposition/wide_axes.hpp>

#include <algorithm>

namespace halocline::detail {

// With the first axis fastest.
inline Vector<WideIndex> all_points(const WideBox& box) {
  Vector<WideIndex> points(static_cast<std::size_t>(box.size()));
  WideIndex next = box.begin;
  for (WideIndex& point : points) {
    point = next;
    for (int axis = 0; axis < max_axes && ++next[axis] == box.end[axis]; ++axis) next[axis] = box.begin[axis];
  }
  return points;
}

// The combinations of -1, 0 and 1 in which ghosts are exchanged: faces, and edges and corners on request.
inline Vector<WideIndex> exchanged_directions(const WideGridOptions& options) {
  WideBox all;
  for (int axis = 0; axis < max_axes; ++axis) {
    all.begin[axis] = axis < options.axes ? -1 : 0;
    all.end[axis] = 1 - all.begin[axis];
  }
  Vector<WideIndex> directions;
  for (const WideIndex& direction : all_points(all)) {
    int axes = 0;
    for (int axis = 0; axis < max_axes; ++axis) axes += direction[axis] != 0 ? 1 : 0;
    if (axes == 1 || (axes > 1 && options.corners)) directions.push_back(direction);
  }
  return directions;
}

// Where block number `block` of an axis begins. The first blocks take the cells that are left over.
inline std::int64_t first_cell(const WideGridOptions& options, int axis, std::int64_t block) {
  const int blocks = options.ranks[static_cast<std::size_t>(axis)];
  return block * (options.cells[axis] / blocks) + std::min(block, options.cells[axis] % blocks);
}

// The block of an axis that has `cell`.
inline std::int64_t block_with(const WideGridOptions& options, int axis, std::int64_t cell) {
  const int blocks = options.ranks[static_cast<std::size_t>(axis)];
  const std::int64_t least = options.cells[axis] / blocks;
  return std::max(cell / (least + 1), (cell - options.cells[axis] % blocks) / least);
}

// The numbering of MPI_Cart_create, with the last axis fastest.
inline int row_major_rank(const std::array<int, max_axes>& lattice, const WideIndex& block) {
  std::int64_t rank = 0;
  for (int axis = 0; axis < max_axes; ++axis)
    rank = rank * lattice[static_cast<std::size_t>(axis)] + block[axis];
  return static_cast<int>(rank);
}

inline WideIndex row_major_block(const std::array<int, max_axes>& lattice, int rank) {
  WideIndex block;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    block[axis] = rank % lattice[static_cast<std::size_t>(axis)];
    rank /= lattice[static_cast<std::size_t>(axis)];
  }
  return block;
}

}  // namespace halocline::detail
