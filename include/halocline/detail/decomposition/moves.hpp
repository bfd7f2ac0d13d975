// Halos and redistributions are lists of moves: boxes of cells that one block gets from another. The receiver
// works them out, and tells the senders.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/decomposition/grid_setup.hpp>
#include <halocline/detail/decomposition/lattice.hpp>
#include <halocline/detail/plan/spec.hpp>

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
  PartUse use = PartUse::both_ways;
  int group = 0;          // the fields or components that it is for
  std::uint64_t key = 0;  // its number among the receiver's
};

struct RankMoves {
  Vector<Move> sends{};
  Vector<Move> receives{};
};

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

// All that each block, or image of one, holds of `wanted`. On a staggered axis they overlap.
inline Vector<Holding> all_holdings_of(const Decomposition& grid, const WideBox& wanted,
                                       const WideIndex& stagger) {
  Vector<Holding> holdings;
  for (const BlockImage& image : grid.images_in({wanted.begin - stagger, wanted.end}))
    holdings.push_back({image, intersect(wanted, {image.box.begin, image.box.end + stagger})});
  return holdings;
}

// Divides `wanted` among the blocks that hold it; what lies in a gap is left out. A point that several hold
// goes to the one that is nearest to the cells `home`, so to a neighbour across a face before one across a
// corner. With `images_last`, periodic images get only what no block holds itself.
inline Vector<Holding> holdings_of(const Decomposition& grid, const WideBox& wanted, const WideIndex& stagger,
                                   const WideBox& home, bool images_last = false) {
  Vector<Holding> all = all_holdings_of(grid, wanted, stagger);
  if (stagger == WideIndex{}) return all;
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

// Collective. Numbers the receives of each local rank, and fills in the sends. Those are from blocks of
// `from`.
inline void tell_senders(const Communicator& comm, const Decomposition& from, Vector<RankMoves>& ranks) {
  Vector<SetupMessage> messages;
  for (int local = 0; local < comm.local_size(); ++local) {
    Map<int, Vector<Move>> by_sender;
    std::uint64_t key = 0;
    for (Move& move : ranks[local].receives) {
      move.key = key++;
      if (move.constant == no_side) by_sender[from.rank_of(move.from_block)].push_back(move);
    }
    for (const auto& [sender, moves] : by_sender)
      messages.push_back(SetupMessage{.from = comm.rank(local), .to = sender}).put_all(moves);
  }
  for (SetupMessage& message : group_of(comm).exchange(std::move(messages))) {
    Vector<Move>& sends = ranks[message.to - comm.rank(0)].sends;
    for (const Move& move : message.take_all<Move>()) sends.push_back(move);
  }
}

}  // namespace halocline::detail
