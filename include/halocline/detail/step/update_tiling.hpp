// The order in which Halo::update computes a rank's cells on a GPU. It is pure, and does not depend on the
// transport, so neither do the bits of a sum.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/decomposition/moves.hpp>
#include <halocline/detail/step/update_launch.hpp>

namespace halocline::detail {

// Axes are x, y and z.
struct UpdateTiling {
  UpdateTiles tiles;
  std::uint32_t shell_tiles = 0;
  Box<3> unsent{};  // see Deliveries::inner_begin
  Index<3> cells{};
};

// Shrinks `inner` until it holds no cell of `box`, on the side of the block that `box` lies nearest to.
inline void exclude(Box<3>& inner, const Box<3>& box, const Index<3>& cells) {
  if (intersect(inner, box).empty()) return;
  int best = 0;
  const auto depth = [&](int axis) { return std::min(box.end[axis], cells[axis] - box.begin[axis]); };
  for (int axis = 1; axis < 3; ++axis) {
    if (depth(axis) * cells[best] <= depth(best) * cells[axis]) best = axis;
  }
  if (depth(best) == box.end[best]) {
    inner.begin[best] = box.end[best];
  } else {
    inner.end[best] = box.begin[best];
  }
}

// How many cells along y a thread computes.
struct TileRows {
  int shell;
  int interior;
};

// Several rows share their neighbours' loads, but one row gives the most threads, and the shortest wait for
// the shell. That counts for more in a small block, and where a cell is much work.
inline TileRows rows_for(std::int64_t cells, std::int64_t cell_bytes) {
  constexpr std::int64_t small_block = 1 << 16;
  constexpr std::int64_t large_block = 1 << 19;
  if (cell_bytes > most_light_cell_bytes) return {1, cells <= small_block ? 1 : most_tile_rows};
  return {cells < large_block ? 1 : most_tile_rows, most_tile_rows};
}

// Nothing if the block is too large. `cell_bytes` counts all fields.
inline std::optional<UpdateTiling> tile_for_update(const Decomposition& decomposition, int rank,
                                                   const Vector<Move>& sends, std::int64_t cell_bytes) {
  const WideGridOptions& grid = decomposition.options();
  const Index<3> cells = by_speed(decomposition.local_box(rank).end, grid.axes, grid.order, 1);
  if (std::max({cells[0], cells[1], cells[2]}) >= longest_update) return std::nullopt;

  // The largest boxes first, since they usually hold the edges and corners too.
  SortedOrder by_size;
  for (const Move& send : sends) by_size.add(-send.from.size());
  UpdateTiling tiling{{}, 0, {{}, cells}, cells};
  Box<3> interior{{}, cells};
  for (const std::size_t i : by_size.positions()) {
    const Box<3> box = by_speed(sends[i].from, grid.axes, grid.order);
    exclude(tiling.unsent, box, cells);
    if (sends[i].to_block != rank) exclude(interior, box, cells);
  }

  // The shell is the layers around the interior, in whole tiles along y. A face across x has few threads to a
  // row, so each of them takes one cell.
  const TileRows rows = grid.axes == 1 ? TileRows{1, 1} : rows_for(Box<3>{{}, cells}.size(), cell_bytes);
  const std::int64_t grain[] = {1, most_tile_rows, 1};
  Box<3> rest{{}, cells};
  bool fits = true;
  for (int axis = 2; axis >= 0; --axis) {
    Box<3> below = rest;
    Box<3> above = rest;
    rest.begin[axis] = below.end[axis] = std::min(round_up(interior.begin[axis], grain[axis]), cells[axis]);
    const std::int64_t end =
        interior.end[axis] == cells[axis] ? cells[axis] : interior.end[axis] / grain[axis] * grain[axis];
    rest.end[axis] = above.begin[axis] = std::max(end, rest.begin[axis]);
    fits = fits && tiling.tiles.add(below, axis == 0 ? 1 : rows.shell) &&
           tiling.tiles.add(above, axis == 0 ? 1 : rows.shell);
  }
  tiling.shell_tiles = tiling.tiles.size();
  return fits && tiling.tiles.add(rest, rows.interior) ? std::optional(tiling) : std::nullopt;
}

}  // namespace halocline::detail
