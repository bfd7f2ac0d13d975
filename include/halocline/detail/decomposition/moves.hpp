// Halos and redistributions are lists of moves: boxes of cells that one block gets from another. Every rank
// knows all blocks, so the two ends of a move each work it out for themselves.
#pragma once

#include <halocline/detail/core/function_ref.hpp>
#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/decomposition/decomposition.hpp>
#include <halocline/detail/decomposition/lattice.hpp>

#include <utility>

namespace halocline::detail {

// Side 2 * axis is the lower one, and the next the upper one.
inline constexpr int side_count = 2 * max_axes;
inline constexpr int no_side = -1;

// Boxes are in the local indices of their blocks.
struct Move {
  int from_block = 0;
  int to_block = 0;
  WideBox from{};
  WideBox to{};
  unsigned reversed = 0;   // a bit for each axis on which `from` is walked backwards
  unsigned mirrors = 0;    // a bit for each side whose signs count
  int constant = no_side;  // the side whose constants take the place of `from`
  int round = 0;
  // In a sum, `to` are points that several blocks hold, and so get a sum themselves. If they are the very
  // points of `from`, the old values count in this move's turn, and not first.
  bool is_shared = false;
  bool is_old_value = false;
  std::uint64_t key = 0;  // its number among those between the two ranks
};

using MoveVisitor = FunctionRef<void(Move&)>;

// What is left of `box` without `hole`, which lies inside it.
inline void add_rest(WideBox box, const WideBox& hole, Vector<WideBox>& rest) {
  for (int axis = 0; axis < max_axes; ++axis) {
    WideBox below = box;
    WideBox above = box;
    box.begin[axis] = below.end[axis] = hole.begin[axis];
    box.end[axis] = above.begin[axis] = hole.end[axis];
    if (!below.empty()) rest.push_back(below);
    if (!above.empty()) rest.push_back(above);
  }
}

// Some of the cells or points that a block holds, in global indices.
struct Holding {
  BlockImage holder;
  WideBox box;

  [[nodiscard]] WideBox in_holder(const WideBox& global) const {
    return global.shifted(WideIndex{} - holder.box.begin);
  }
};

// An order that does not depend on how they were found.
inline bool comes_before(const BlockImage& a, const BlockImage& b) {
  int axis = max_axes - 1;
  while (axis > 0 && a.box.begin[axis] == b.box.begin[axis]) --axis;
  return a.block != b.block ? a.block < b.block : a.box.begin[axis] < b.box.begin[axis];
}

inline void sort_holdings(Vector<Holding>& holdings) {
  std::sort(holdings.begin(), holdings.end(),
            [&](const Holding& a, const Holding& b) { return comes_before(a.holder, b.holder); });
}

// All that each block, or image of one, holds of `wanted`. On a staggered axis they overlap.
inline Vector<Holding> all_holdings_of(const Decomposition& grid, const WideBox& wanted,
                                       const WideIndex& stagger) {
  Vector<Holding> holdings;
  for (const BlockImage& image : grid.images_in({wanted.begin - stagger, wanted.end}))
    holdings.push_back({image, intersect(wanted, {image.box.begin, image.box.end + stagger})});
  sort_holdings(holdings);
  return holdings;
}

// Divides `wanted` among `all` its holders; what lies in a gap is left out. A point that several hold
// goes to the one that is nearest to the cells `home`, so to a neighbour across a face before one across a
// corner. With `images_last`, periodic images get only what no block holds itself.
inline Vector<Holding> nearest_holdings(const Decomposition& grid, const Vector<Holding>& all,
                                        const WideBox& wanted, const WideBox& home,
                                        bool images_last = false) {
  SortedOrder nearest;
  for (const Holding& holding : all) {
    const auto& [block, box] = holding.holder;
    std::int64_t distance = 0;
    for (int axis = 0; axis < max_axes; ++axis)
      distance +=
          std::max({box.begin[axis] - home.end[axis], home.begin[axis] - box.end[axis], std::int64_t{-1}}) +
          1;
    nearest.add(images_last && box != grid.box(block) ? INT64_MAX : distance, block);
  }
  Vector<Holding> holdings;
  Vector<WideBox> left{wanted};
  for (const std::size_t i : nearest.positions()) {
    for (const WideBox& box : std::exchange(left, {})) {
      const WideBox held = intersect(box, all[i].box);
      if (held.empty()) {
        left.push_back(box);
        continue;
      }
      holdings.push_back({all[i].holder, held});
      add_rest(box, held, left);
    }
  }
  return holdings;
}

// The same for the holders in `grid`.
inline Vector<Holding> holdings_of(const Decomposition& grid, const WideBox& wanted, const WideIndex& stagger,
                                   const WideBox& home, bool images_last = false) {
  Vector<Holding> all = all_holdings_of(grid, wanted, stagger);
  if (stagger == WideIndex{}) return all;
  return nearest_holdings(grid, all, wanted, home, images_last);
}

}  // namespace halocline::detail
