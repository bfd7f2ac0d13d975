// The description of a structured grid.
#pragma once

#include <halocline/core/view.hpp>

#include <array>

namespace halocline {

/// The number of ghost cells on each side of a block.
template <int N>
struct Widths {
  Index<N> lower{};  ///< Before the first owned cell, on each axis.
  Index<N> upper{};  ///< After the last one.

  /// One `width` for every side.
  constexpr Widths(std::int64_t width = 1) {
    for (int axis = 0; axis < N; ++axis) lower[axis] = upper[axis] = width;
  }
  /// One of the `widths` for each axis, as in `{2, 0}`.
  template <std::integral... I>
    requires(N > 1 && sizeof...(I) == N)
  constexpr Widths(I... widths) : lower(widths...), upper(widths...) {}
  /// The `lower_sides` of all axes, and then their `upper_sides`: `{{1, 0}, {2, 1}}`.
  constexpr Widths(const Index<N>& lower_sides, const Index<N>& upper_sides)
      : lower(lower_sides), upper(upper_sides) {}
};

/// A grid, the same on every rank. Axes are in the order of a field's indices.
template <int N>
struct GridOptions {
  Index<N> cells{};                ///< The whole grid, without ghosts.
  Widths<N> halo{};                ///< The ghosts around each block.
  std::array<bool, N> periodic{};  ///< Ghosts beyond an edge that is not periodic are yours, or a Wall's.
  bool corners = false;  ///< Whether the ghosts at edges and corners are exchanged too, or only faces.
  /// Blocks on each axis. Where it is 0 it is chosen: to keep axes without ghosts whole, and then for the
  /// least traffic. Boxes of your own, or a Cartesian communicator, that contradict it are a SetupError.
  std::array<int, N> ranks{};
  Order order = Order::row_major;  ///< Which index is contiguous.
  /// Gives the ranks of each node a compact tile of the blocks, so that fewer ghosts cross between nodes. The
  /// blocks stay the same, but ranks are no longer numbered as by `MPI_Cart_create`: ask `Grid::owned_by`.
  /// Who owns what then depends on where the ranks run and on the other options, and may change in another
  /// release. With boxes of your own, or in `Grid::from_cartesian`, it is a SetupError.
  bool tile_by_node = false;
  /// Lets boxes of your own leave cells to no rank, as an ocean does with land. Their ghosts are left alone.
  /// The boxes may then also overlap, as patches do, but such a grid can only be the target of a
  /// Redistribution.
  bool gaps = false;
  /// Lets a Halo fill the ghosts beyond edges that are not periodic: see Wall. Grid::interior then keeps
  /// clear of those edges too.
  bool walls = false;
};

namespace detail {

template <int N>
Box<N> with_ghosts(const Box<N>& box, const Widths<N>& halo) {
  return {box.begin - halo.lower, box.end + halo.upper};
}

}  // namespace detail
}  // namespace halocline
