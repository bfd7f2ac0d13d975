// Which cells of one grid's blocks those of another grid get. Pure, like the decomposition.
#pragma once

#include <halocline/detail/decomposition/moves.hpp>

namespace halocline::detail {

// Axis k of the target is axis `order[k]` of the source.
struct AxisOrder {
  Vector<int> order;

  [[nodiscard]] WideIndex for_source(const WideIndex& of_target) const {
    WideIndex index = of_target;
    for (int axis = 0; axis < std::ssize(order); ++axis) index[order[axis]] = of_target[axis];
    return index;
  }
  [[nodiscard]] WideIndex for_target(const WideIndex& of_source) const {
    WideIndex index = of_source;
    for (int axis = 0; axis < std::ssize(order); ++axis) index[axis] = of_source[order[axis]];
    return index;
  }
  [[nodiscard]] WideBox for_source(const WideBox& box) const {
    return {for_source(box.begin), for_source(box.end)};
  }
  [[nodiscard]] WideBox for_target(const WideBox& box) const {
    return {for_target(box.begin), for_target(box.end)};
  }

  [[nodiscard]] std::array<bool, max_axes> periods_for_target(const Decomposition& source) const {
    std::array<bool, max_axes> periodic{};
    for (std::size_t axis = 0; axis < order.size(); ++axis)
      periodic[axis] = source.options().periodic[static_cast<std::size_t>(order[axis])];
    return periodic;
  }

  [[nodiscard]] AxisOrder inverse() const {
    AxisOrder back = *this;
    for (int axis = 0; axis < std::ssize(order); ++axis) back.order[order[axis]] = axis;
    return back;
  }
};

class RedistributionMoves {
 public:
  // What one lane wants of each target block.
  struct Wanted {
    WideIndex stagger;        // on the source's axes
    Widths<max_axes> layers;  // on the target's
  };

  // A point that several blocks hold comes from the nearest, or else `from_all` of them.
  RedistributionMoves(const Decomposition& from, const Decomposition& to, AxisOrder axes,
                      const Vector<Wanted>& lanes, bool from_all)
      : from_(from), to_(to), axes_(std::move(axes)), lanes_(lanes), from_all_(from_all) {
    for (const Wanted& lane : lanes) {
      const WideIndex lower = axes_.for_source(lane.layers.lower);
      const WideIndex upper = axes_.for_source(lane.layers.upper);
      for (int axis = 0; axis < max_axes; ++axis)
        reach_[axis] = std::max(reach_[axis], std::max(lower[axis], upper[axis]) + lane.stagger[axis]);
    }
  }

  // Visits the moves from or to a rank's blocks, each with its lane. Both ends find them in the same order.
  void for_each(int rank, FunctionRef<void(Move&, std::size_t)> visit) const {
    for (const Meeting& meeting : meetings_of(rank)) {
      for (std::size_t lane = 0; lane < lanes_.size(); ++lane) add_moves(meeting, lane, visit);
    }
  }

 private:
  // A target block, and a source block or its image nearby.
  struct Meeting {
    int target;
    BlockImage source;
  };

  [[nodiscard]] WideBox around(const WideBox& cells) const {
    return {cells.begin - reach_, cells.end + reach_};
  }

  [[nodiscard]] Vector<Meeting> meetings_of(int rank) const {
    Vector<Meeting> meetings;
    for (int block = to_.first_block(rank); block < to_.first_block(rank + 1); ++block) {
      if (to_.box(block).empty()) continue;
      for (const BlockImage& image : from_.images_in(around(axes_.for_source(to_.box(block)))))
        meetings.push_back({block, image});
    }
    const std::array<bool, max_axes> periodic = axes_.periods_for_target(from_);
    for (int block = from_.first_block(rank); block < from_.first_block(rank + 1); ++block) {
      const WideBox cells = from_.box(block);
      if (cells.empty()) continue;
      for (const BlockImage& image : to_.images_in(axes_.for_target(around(cells)), periodic)) {
        if (to_.rank_of(image.block) == rank) continue;
        meetings.push_back(
            {image.block,
             {block, cells.shifted(axes_.for_source(to_.box(image.block).begin - image.box.begin))}});
      }
    }
    std::sort(meetings.begin(), meetings.end(), [](const Meeting& a, const Meeting& b) {
      return a.target != b.target ? a.target < b.target : comes_before(a.source, b.source);
    });
    return meetings;
  }

  void add_moves(const Meeting& meeting, std::size_t lane,
                 const FunctionRef<void(Move&, std::size_t)>& visit) const {
    const auto& [stagger, layers] = lanes_[lane];
    const BlockImage& source = meeting.source;
    const WideBox cells = axes_.for_source(to_.box(meeting.target));
    const WideBox wanted = axes_.for_source(with_ghosts(to_.box(meeting.target), layers));
    const WideBox held =
        intersect(WideBox{wanted.begin, wanted.end + stagger}, {source.box.begin, source.box.end + stagger});
    const auto add = [&](const WideBox& box) {
      Move move{source.block, meeting.target, box.shifted(WideIndex{} - source.box.begin),
                axes_.for_target(box.shifted(WideIndex{} - cells.begin))};
      visit(move, lane);
    };
    if (held.empty()) return;
    if (from_all_ || stagger == WideIndex{}) return add(held);
    for (const Holding& holding : holdings_of(from_, held, stagger, cells, true)) {
      if (holding.holder.box == source.box) add(holding.box);
    }
  }

  const Decomposition& from_;
  const Decomposition& to_;
  AxisOrder axes_;
  const Vector<Wanted>& lanes_;
  bool from_all_;
  WideIndex reach_;  // on the source's axes
};

}  // namespace halocline::detail
