// The blocks whose ghosts matter to one rank: its own, and those of other ranks that lie near them.
#pragma once

#include <halocline/detail/decomposition/moves.hpp>

namespace halocline::detail {

class BlockNeighbours {
 public:
  using Visitor = FunctionRef<void(int block, const Vector<BlockImage>& holders)>;

  // `stagger` has the axes on which any field is staggered.
  BlockNeighbours(const Decomposition& grid, int rank, const WideIndex& stagger)
      : grid_(grid), first_(grid.first_block(rank)), end_(grid.first_block(rank + 1)) {
    const WideGridOptions& options = grid.options();
    // A mirror shows no cell that is further away than that.
    for (int axis = 0; axis < options.axes; ++axis) {
      reach_[axis] = std::max(options.halo.lower[axis], options.halo.upper[axis]) + stagger[axis] +
                     (options.walls && !options.periodic[static_cast<std::size_t>(axis)] ? 1 : 0);
    }
    for (int block = first_; block < end_; ++block) {
      for (const BlockImage& image : around(block)) {
        const WideIndex shift = image.box.begin - grid.box(image.block).begin;
        pairs_.push_back({image.block, shift == WideIndex{} ? 0 : number_of(shift)});
        if (image.block < first_ || image.block >= end_)
          others_.push_back({image.block, block, pairs_.back().shift});
      }
      ends_.push_back(pairs_.size());
    }
  }

  // About as many as the rank has moves for each shape.
  [[nodiscard]] std::size_t pairs() const { return pairs_.size(); }

  // Visits them by rising number, each with the images that its ghosts may mirror. For a block of another
  // rank those are this rank's alone, unless `all` are asked for.
  void for_each(bool all, Visitor visit) const {
    SortedOrder by_block;
    for (const Other& other : others_) by_block.add(other.block);
    const Vector<std::size_t> order = by_block.positions();
    const std::size_t* next = order.begin();
    Vector<BlockImage> holders;
    const auto visit_others_before = [&](int end) {
      while (next != order.end() && others_[*next].block < end) {
        const int block = others_[*next].block;
        for (holders.clear(); next != order.end() && others_[*next].block == block; ++next) {
          const Other& other = others_[*next];
          holders.push_back({other.own, grid_.box(other.own).shifted(WideIndex{} - shifts_[other.shift])});
        }
        if (all) holders = around(block);
        visit(block, holders);
      }
    };
    visit_others_before(first_);
    std::size_t pair = 0;
    for (int block = first_; block < end_; ++block) {
      for (holders.clear(); pair < ends_[block - first_]; ++pair)
        *holders.append_unset(1) = {pairs_[pair].block,
                                    grid_.box(pairs_[pair].block).shifted(shifts_[pairs_[pair].shift])};
      visit(block, holders);
    }
    visit_others_before(INT32_MAX);
  }

 private:
  // An image near a block of this rank.
  struct Pair {
    int block;
    int shift;
  };
  struct Other {
    int block;
    int own;
    int shift;  // of the other block's image
  };

  [[nodiscard]] Vector<BlockImage> around(int block) const {
    const WideBox cells = grid_.box(block);
    return cells.empty() ? Vector<BlockImage>() : grid_.images_in({cells.begin - reach_, cells.end + reach_});
  }

  // Images come shift by shift.
  int number_of(const WideIndex& shift) {
    if (shifts_.back() != shift) shifts_.push_back(shift);
    return static_cast<int>(shifts_.size()) - 1;
  }

  const Decomposition& grid_;
  int first_;
  int end_;
  WideIndex reach_;
  Vector<WideIndex> shifts_{WideIndex{}};
  Vector<Pair> pairs_;
  Vector<std::size_t> ends_;  // of the pairs of each block
  Vector<Other> others_;
};

}  // namespace halocline::detail
