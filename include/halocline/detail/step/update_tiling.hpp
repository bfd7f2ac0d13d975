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

// Nothing if the block is too large.
inline std::optional<UpdateTiling> tile_for_update(const Decomposition& decomposition, int rank,
                                                   const Vector<Move>& sends) {
  constexpr std::int64_t longest = 1 << 30;
  const WideGridOptions& grid = decomposition.options();
  const Index<3> cells = by_speed(decomposition.local_box(rank).end, grid.axes, grid.order, 1);
  if (std::max({cells[0], cells[1], cells[2]}) >= longest) return std::nullopt;

  // The largest boxes first, since they usually hold the edges and corners too.
  SortedOrder by_size;
  for (const Move& send : sends) by_size.add(-send.from.size());
  UpdateTiling tiling{UpdateTiles(grid.axes == 1 ? 1 : most_tile_rows), 0, {{}, cells}, cells};
  Box<3> interior{{}, cells};
  for (const std::size_t i : by_size.positions()) {
    const Box<3> box = by_speed(sends[i].from, grid.axes, grid.order);
    exclude(tiling.unsent, box, cells);
    if (sends[i].to_block != rank) exclude(interior, box, cells);
  }

  // The shell is thickened to whole tiles along x, and to whole threads along y.
  const std::int64_t grain[] = {1 << tile_width_bits, most_tile_rows, 1};
  Box<3> rest{{}, cells};
  bool fits = true;
  for (int axis = 2; axis >= 0; --axis) {
    Box<3> below = rest;
    Box<3> above = rest;
    rest.begin[axis] = below.end[axis] = std::min(round_up(interior.begin[axis], grain[axis]), cells[axis]);
    const std::int64_t end =
        interior.end[axis] == cells[axis] ? cells[axis] : interior.end[axis] / grain[axis] * grain[axis];
    rest.end[axis] = above.begin[axis] = std::max(end, rest.begin[axis]);
    fits = fits && tiling.tiles.add(below) && tiling.tiles.add(above);
  }
  tiling.shell_tiles = tiling.tiles.size();
  return fits && tiling.tiles.add(rest) ? std::optional(tiling) : std::nullopt;
}

}  // namespace halocline::detail
