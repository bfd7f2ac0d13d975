// Where the ghosts of a block come from. Pure, like the decomposition.
//
// The ghosts in one direction are a box. Walls cut it into stretches on each axis, and a mirror folds a
// stretch back into the grid. Each combination of stretches is then a box of cells, which the blocks that
// hold them send. So every ghost comes straight from an owned cell, and no move has to wait for another.
//
// An accumulation runs moves backwards. A staggered field needs moves of its own for that: a point may have
// several holders, and each gets the point's ghosts and the values of all holders, itself included. They all
// find those in the same order, by sender and then as listed here, and so come to the same bits.
#pragma once

#include <halocline/detail/decomposition/moves.hpp>
#include <halocline/grid/ghost_options.hpp>

namespace halocline::detail {

// All that decides which moves a field or a component needs.
struct GhostShape {
  WideIndex stagger{};
  // How far the wanted cells reach beyond the block. Less than 0 if they stop short of its side.
  WideIndex lower{};
  WideIndex upper{};
  std::array<WallKind, side_count> walls{};

  friend bool operator==(const GhostShape&, const GhostShape&) = default;
};

// Ghosts along one axis that are treated alike, in global indices.
struct GhostStretch {
  Box<1> ghosts;
  Box<1> source = ghosts;
  bool reversed = false;
  unsigned mirrors = 0;
  int wall = no_side;  // the one that `source` lies beyond, which is no mirror

  [[nodiscard]] bool crosses_wall() const { return wall != no_side || source != ghosts || reversed; }

  // The part whose source lies in `range`.
  [[nodiscard]] GhostStretch from(const Box<1>& range) const {
    GhostStretch part = *this;
    part.source = intersect(source, range);
    const std::int64_t skipped =
        reversed ? source.end[0] - part.source.end[0] : part.source.begin[0] - source.begin[0];
    part.ghosts = Box<1>{0, part.source.size()}.shifted(ghosts.begin[0] + skipped);
    return part;
  }
};

enum class Way {
  direct,
  by_axis,     // each move is in the round of an axis, and those across edges and corners read ghosts
  walls_only,  // see Selection
  to_all_holders
};

class GhostMoves {
 public:
  static Vector<Move> of(const Decomposition& grid, int block, const GhostShape& shape,
                         Way way = Way::direct) {
    GhostMoves ghosts(grid, block, shape, way);
    if (ghosts.cells_.empty()) return {};
    if (way == Way::to_all_holders) ghosts.add_shared_points();
    for (const WideIndex& direction : exchanged_directions(grid.options())) ghosts.add_direction(direction);
    return std::move(ghosts.moves_);
  }

 private:
  using Stretches = Vector<GhostStretch>;  // one for each of the grid's axes

  GhostMoves(const Decomposition& grid, int block, const GhostShape& shape, Way way)
      : grid_(grid),
        shape_(shape),
        block_(block),
        way_(way),
        cells_(grid.box(block)),
        points_{cells_.begin, cells_.end + shape.stagger} {}

  [[nodiscard]] WallKind kind_of(int side) const { return shape_.walls[static_cast<std::size_t>(side)]; }
  [[nodiscard]] std::int64_t length(int axis) const {
    return grid_.options().cells[axis] + shape_.stagger[axis];
  }

  // The points of a block, and the ghosts straight behind it in which the user keeps values.
  [[nodiscard]] WideBox held_by(const WideBox& cells) const {
    WideBox held{cells.begin, cells.end + shape_.stagger};
    for (int axis = 0; axis < max_axes; ++axis) {
      if (held.begin[axis] == 0 && kind_of(2 * axis) == WallKind::own)
        held.begin[axis] -= std::max<std::int64_t>(shape_.lower[axis], 0);
      if (held.end[axis] == length(axis) && kind_of(2 * axis + 1) == WallKind::own)
        held.end[axis] += std::max<std::int64_t>(shape_.upper[axis], 0);
    }
    return held;
  }

  void add_shared_points() {
    const WideBox held = held_by(cells_);
    const auto add = [&](const Holding& holding, const WideBox& box, PartUse use) {
      moves_.push_back({.from_block = holding.holder.block,
                        .to_block = block_,
                        .from = holding.in_holder(box),
                        .to = box.shifted(WideIndex{} - cells_.begin),
                        .use = use});
    };
    WideBox unshared = held;
    for (int axis = 0; axis < max_axes; ++axis) {
      if (grid_.has_neighbour(block_, axis, false)) unshared.begin[axis] += shape_.stagger[axis];
      if (grid_.has_neighbour(block_, axis, true)) unshared.end[axis] -= shape_.stagger[axis];
    }
    Vector<WideBox> shared;
    add_rest(held, unshared, shared);
    for (const Holding& holding : all_holdings_of(grid_, points_, shape_.stagger)) {
      if (holding.holder.box != cells_) {
        add(holding, intersect(held, held_by(holding.holder.box)), PartUse::reverse);
        continue;
      }
      for (const WideBox& box : shared) add(holding, box, PartUse::old_value);
    }
  }

  // Without those beyond a wall that has no rule.
  [[nodiscard]] Vector<GhostStretch> fold(int axis, const Box<1>& ghosts) const {
    if (grid_.options().periodic[static_cast<std::size_t>(axis)]) return {{ghosts}};
    Vector<GhostStretch> folded;
    for (Vector<GhostStretch> left{{ghosts}}; !left.empty();) {
      const GhostStretch whole = left.back();
      left.pop_back();
      if (const GhostStretch inside = whole.from({0, length(axis)}); !inside.source.empty())
        folded.push_back(inside);
      for (const int side : {2 * axis, 2 * axis + 1}) {
        const bool upper = side % 2 == 1;
        GhostStretch beyond =
            whole.from(upper ? Box<1>{length(axis), 2 * size_limit} : Box<1>{-2 * size_limit, 0});
        if (beyond.source.empty() || kind_of(side) == WallKind::none) continue;
        if (kind_of(side) == WallKind::own || kind_of(side) == WallKind::constant) {
          beyond.wall = side;
          folded.push_back(beyond);
          continue;
        }
        const std::int64_t skipped =
            shape_.stagger[axis] == 1 || kind_of(side) == WallKind::mirror_about_cell ? 1 : 0;
        const std::int64_t twice_the_mirror = upper ? 2 * length(axis) - skipped : skipped;
        beyond.source = {twice_the_mirror - beyond.source.end[0], twice_the_mirror - beyond.source.begin[0]};
        beyond.reversed = !beyond.reversed;
        beyond.mirrors ^= 1U << static_cast<unsigned>(side);
        left.push_back(beyond);
      }
    }
    return folded;
  }

  [[nodiscard]] Box<1> wanted(int axis) const {
    return {points_.begin[axis] - shape_.lower[axis], points_.end[axis] + shape_.upper[axis]};
  }

  void add_direction(const WideIndex& direction) {
    const int axes = grid_.options().axes;
    Vector<Vector<GhostStretch>> by_axis;
    WideBox choices = widen(Box<1>{0, 1});
    for (int axis = 0; axis < axes; ++axis) {
      const Box<1> all = wanted(axis);
      const std::int64_t cuts[] = {all.begin[0], points_.begin[axis], points_.end[axis], all.end[0]};
      const Box<1> ghosts = intersect(all, Box<1>{cuts[direction[axis] + 1], cuts[direction[axis] + 2]});
      if (ghosts.empty()) return;
      choices.end[axis] = static_cast<std::int64_t>(by_axis.emplace_back(fold(axis, ghosts)).size());
    }
    for (const WideIndex& choice : all_points(choices)) {
      Stretches stretches;
      for (int axis = 0; axis < axes; ++axis)
        stretches.push_back(by_axis[static_cast<std::size_t>(axis)][static_cast<std::size_t>(choice[axis])]);
      if (way_ == Way::walls_only) {
        add_at_wall(stretches, direction);
      } else if (!add_constant(stretches)) {
        add_copies(stretches, direction);
      }
    }
  }

  // A mirror shows the block's own cells and ghosts, since the steps after an exchange have computed those.
  void add_at_wall(Stretches stretches, const WideIndex& direction) {
    const auto any = [&](auto is_so) { return any_of(stretches, is_so); };
    if (!any([](const GhostStretch& each) { return each.crosses_wall(); }) || add_constant(stretches)) return;
    if (any([](const GhostStretch& each) { return each.wall != no_side; }))
      return add_copies(stretches, direction);
    int axis = 0;
    for (GhostStretch& stretch : stretches) {
      stretch = stretch.from(wanted(axis++));
      if (stretch.source.empty()) return;
    }
    Move& move = moves_.emplace_back(move_of(stretches));
    move.from = move.from.shifted(WideIndex{} - cells_.begin);
  }

  // Its `from` is in global indices.
  [[nodiscard]] Move move_of(const Stretches& stretches) const {
    Move move{block_, block_, widen(Box<1>{0, 1}), widen(Box<1>{0, 1})};
    int axis = 0;
    for (const GhostStretch& stretch : stretches) {
      move.from.begin[axis] = stretch.source.begin[0];
      move.from.end[axis] = stretch.source.end[0];
      move.to.begin[axis] = stretch.ghosts.begin[0] - cells_.begin[axis];
      move.to.end[axis] = stretch.ghosts.end[0] - cells_.begin[axis];
      move.reversed |= (stretch.reversed ? 1U : 0U) << static_cast<unsigned>(axis++);
      move.mirrors |= stretch.mirrors;
    }
    return move;
  }

  // The constant of the last axis wins, and the mirrors of earlier ones have no say in it.
  bool add_constant(const Stretches& stretches) {
    Move move = move_of(stretches);
    for (const GhostStretch& stretch : stretches) {
      if (stretch.wall != no_side && kind_of(stretch.wall) == WallKind::constant)
        move.constant = stretch.wall;
    }
    if (move.constant == no_side) return false;
    move.mirrors &= ~0U << static_cast<unsigned>(move.constant / 2 * 2);
    if (way_ != Way::to_all_holders) moves_.push_back(move);
    return true;
  }

  // The user's values beyond a wall belong to the block that holds the outermost cells before it.
  void add_copies(const Stretches& stretches, const WideIndex& direction) {
    const Move whole = move_of(stretches);
    // The block holds these itself, and add_shared_points has seen to their other holders.
    if (!intersect(whole.to.shifted(cells_.begin), held_by(cells_)).empty()) return;
    WideBox inside = whole.from;
    Vector<int> rounds;  // the axes on which the ghosts lie in other blocks
    for (int axis = 0; axis < grid_.options().axes; ++axis) {
      const GhostStretch& stretch = stretches[axis];
      if (direction[axis] != 0 && !stretch.crosses_wall()) rounds.push_back(axis);
      if (stretch.wall == no_side) continue;
      inside.begin[axis] = stretch.wall % 2 == 0 ? 0 : length(axis) - 1;
      inside.end[axis] = inside.begin[axis] + 1;
    }
    const bool by_axis = way_ == Way::by_axis;
    const bool to_all = way_ == Way::to_all_holders;
    for (const Holding& holding : to_all ? all_holdings_of(grid_, inside, shape_.stagger)
                                         : holdings_of(grid_, inside, shape_.stagger, cells_)) {
      Stretches held = stretches;
      for (int axis = 0; axis < grid_.options().axes; ++axis) {
        GhostStretch& stretch = held[axis];
        if (stretch.wall == no_side) stretch = stretch.from({holding.box.begin[axis], holding.box.end[axis]});
      }
      Move move = move_of(held);
      move.from_block = holding.holder.block;
      move.from = holding.in_holder(move.from);
      move.round = by_axis && !rounds.empty() ? rounds.back() : 0;
      if (to_all) move.use = PartUse::reverse;
      if (!by_axis || rounds.size() < 2 || !pass_on(move, direction)) moves_.push_back(move);
    }
  }

  // The blocks straight across the face of the move's round have had the same ghosts filled in earlier
  // rounds. Returns false if there is a gap among them.
  bool pass_on(const Move& direct, const WideIndex& direction) {
    const WideBox ghosts = direct.to.shifted(cells_.begin);
    WideBox across = ghosts;
    const auto is_clamped = [&](int axis) { return axis != direct.round && direction[axis] != 0; };
    for (int axis = 0; axis < max_axes; ++axis) {
      if (!is_clamped(axis)) continue;
      across.begin[axis] = direction[axis] < 0 ? points_.begin[axis] : points_.end[axis] - 1;
      across.end[axis] = across.begin[axis] + 1;
    }
    const Vector<Holding> holdings = holdings_of(grid_, across, shape_.stagger, cells_);
    std::int64_t held = 0;
    for (const Holding& holding : holdings) held += holding.box.size();
    if (held < across.size()) return false;
    for (const Holding& holding : holdings) {
      WideBox box = holding.box;
      for (int axis = 0; axis < max_axes; ++axis) {
        if (!is_clamped(axis)) continue;
        box.begin[axis] = ghosts.begin[axis];
        box.end[axis] = ghosts.end[axis];
      }
      moves_.push_back({.from_block = holding.holder.block,
                        .to_block = block_,
                        .from = holding.in_holder(box),
                        .to = box.shifted(WideIndex{} - cells_.begin),
                        .round = direct.round});
    }
    return true;
  }

  const Decomposition& grid_;
  const GhostShape& shape_;
  int block_;
  Way way_;
  WideBox cells_;
  WideBox points_;  // the same unless the field is staggered
  Vector<Move> moves_;
};

}  // namespace halocline::detail
