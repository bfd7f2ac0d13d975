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
  int wall = no_side;    // the one that `source` lies beyond, which is no mirror
  int direction = 0;     // -1 below the block, 1 above it, and 0 beside it
  bool is_held = false;  // the block has values of its own there, as far as this axis tells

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

// Finds the moves of one shape, block after block.
class GhostMoves {
 public:
  GhostMoves(const Decomposition& grid, const GhostShape& shape, Way way)
      : grid_(grid),
        shape_(shape),
        way_(way),
        axes_(grid.options().axes),
        is_staggered_(shape.stagger != WideIndex{}) {}

  // Whether a move depends on other holders than its own, so that find() needs all of them.
  [[nodiscard]] bool needs_all_holders() const { return is_staggered_ || way_ == Way::by_axis; }

  // Visits the moves into `block` from any of `holders`, and those from itself. Leaving out a holder does not
  // change the order of the other moves.
  void find(int block, const Vector<BlockImage>& holders, const MoveVisitor& visit) {
    block_ = block;
    cells_ = grid_.box(block);
    points_ = {cells_.begin, cells_.end + shape_.stagger};
    visit_ = &visit;
    if (cells_.empty()) return;
    if (way_ == Way::to_all_holders) add_shared_points();
    for (int axis = 0; axis < axes_; ++axis) list_stretches(axis);
    candidates_[0].clear();
    for (const BlockImage& holder : holders) candidates_[0].push_back(&holder);
    combine(0, 0);
  }

 private:
  using Stretches = std::array<GhostStretch, max_axes>;  // one for each of the grid's axes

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
    const auto add = [&](const Holding& holding, const WideBox& box, bool is_old_value) {
      Move move{.from_block = holding.holder.block,
                .to_block = block_,
                .from = holding.in_holder(box),
                .to = box.shifted(WideIndex{} - cells_.begin),
                .is_shared = true,
                .is_old_value = is_old_value};
      (*visit_)(move);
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
        add(holding, intersect(held, held_by(holding.holder.box)), false);
        continue;
      }
      for (const WideBox& box : shared) add(holding, box, true);
    }
  }

  // Without those beyond a wall that has no rule.
  void fold(int axis, const GhostStretch& ghosts, Vector<GhostStretch>& folded) const {
    if (grid_.options().periodic[static_cast<std::size_t>(axis)] ||
        intersect(ghosts.source, {0, length(axis)}) == ghosts.source) {
      folded.push_back(ghosts);
      return;
    }
    for (Vector<GhostStretch> left{ghosts}; !left.empty();) {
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
  }

  [[nodiscard]] Box<1> wanted(int axis) const {
    return {points_.begin[axis] - shape_.lower[axis], points_.end[axis] + shape_.upper[axis]};
  }

  void list_stretches(int axis) {
    const Box<1> all = wanted(axis);
    const WideBox held = held_by(cells_);
    const std::int64_t cuts[] = {all.begin[0], points_.begin[axis], points_.end[axis], all.end[0]};
    Vector<GhostStretch>& list = stretches_[axis];
    list.clear();
    for (int side = 0; side < 3; ++side) {
      const Box<1> ghosts = intersect(all, Box<1>{cuts[side], cuts[side + 1]});
      if (!ghosts.empty()) fold(axis, {.ghosts = ghosts, .direction = side - 1}, list);
    }
    for (GhostStretch& each : list)
      each.is_held = !intersect(each.ghosts, {held.begin[axis], held.end[axis]}).empty();
  }

  // The points whose holders give a stretch its values. Those that the user keeps beyond a wall belong to the
  // block that holds the outermost points before it.
  [[nodiscard]] Box<1> asked(int axis, const GhostStretch& stretch) const {
    if (stretch.wall == no_side) return stretch.source;
    return Box<1>{0, 1}.shifted(stretch.wall % 2 == 0 ? 0 : length(axis) - 1);
  }

  // Chooses a stretch on each axis, the slowest first, and keeps the holders that meet those chosen so far.
  // NOLINTNEXTLINE(misc-no-recursion): once for each axis
  void combine(int chosen, int outside) {
    if (chosen == axes_) {
      if (outside > 0) add_moves();
      return;
    }
    const int axis = axis_by_speed(axes_, grid_.options().order, axes_ - 1 - chosen);
    Vector<const BlockImage*>& kept = candidates_[chosen + 1];
    for (const GhostStretch& stretch : stretches_[axis]) {
      if (stretch.direction != 0 && outside > 0 && !grid_.options().corners) continue;
      const Box<1> range = asked(axis, stretch);
      kept.clear();
      for (const BlockImage* each : candidates_[chosen]) {
        if (each->box.begin[axis] < range.end[0] &&
            range.begin[0] < each->box.end[axis] + shape_.stagger[axis])
          *kept.append_unset(1) = each;
      }
      if (kept.empty() && !grid_.options().walls) continue;
      chosen_[static_cast<std::size_t>(axis)] = stretch;
      combine(chosen + 1, outside + (stretch.direction != 0 ? 1 : 0));
    }
  }

  template <class Test>
  [[nodiscard]] bool any_chosen(Test test) const {
    for (int axis = 0; axis < axes_; ++axis) {
      if (test(chosen_[static_cast<std::size_t>(axis)])) return true;
    }
    return false;
  }

  void add_moves() {
    if (!any_chosen([](const GhostStretch& each) { return each.crosses_wall(); })) {
      if (way_ != Way::walls_only) add_copies();
    } else if (!add_constant()) {
      const bool is_kept = any_chosen([](const GhostStretch& each) { return each.wall != no_side; });
      way_ == Way::walls_only && !is_kept ? add_own_mirror() : add_copies();
    }
  }

  // A mirror shows the block's own cells and ghosts, since the steps after an exchange have computed those.
  void add_own_mirror() const {
    Move move = begin_move();
    for (int axis = 0; axis < axes_; ++axis) {
      const GhostStretch stretch = chosen_[static_cast<std::size_t>(axis)].from(wanted(axis));
      if (stretch.source.empty()) return;
      set_axis(move, axis, stretch, cells_);
    }
    (*visit_)(move);
  }

  [[nodiscard]] Move begin_move() const {
    constexpr WideBox one_cell{{}, {1, 1, 1, 1, 1, 1}};
    return {block_, block_, one_cell, one_cell};
  }

  // `holder` are the cells of the block that it comes from.
  void set_axis(Move& move, int axis, const GhostStretch& stretch, const WideBox& holder) const {
    move.from.begin[axis] = stretch.source.begin[0] - holder.begin[axis];
    move.from.end[axis] = stretch.source.end[0] - holder.begin[axis];
    move.to.begin[axis] = stretch.ghosts.begin[0] - cells_.begin[axis];
    move.to.end[axis] = stretch.ghosts.end[0] - cells_.begin[axis];
    move.reversed |= (stretch.reversed ? 1U : 0U) << static_cast<unsigned>(axis);
    move.mirrors |= stretch.mirrors;
  }

  // The constant of the last axis wins, and the mirrors of earlier ones have no say in it.
  [[nodiscard]] bool add_constant() const {
    Move move = begin_move();
    for (int axis = 0; axis < axes_; ++axis) {
      const GhostStretch& stretch = chosen_[static_cast<std::size_t>(axis)];
      set_axis(move, axis, stretch, cells_);
      if (stretch.wall != no_side && kind_of(stretch.wall) == WallKind::constant)
        move.constant = stretch.wall;
    }
    if (move.constant == no_side) return false;
    move.mirrors &= ~0U << static_cast<unsigned>(move.constant / 2 * 2);
    if (way_ != Way::to_all_holders) (*visit_)(move);
    return true;
  }

  void add_copies() {
    // The block holds these itself, and add_shared_points has seen to their other holders.
    if (!any_chosen([](const GhostStretch& each) { return !each.is_held; })) return;
    const Vector<const BlockImage*>& holders = candidates_[axes_];
    if (holders.size() == 1 && !is_staggered_) return add_copy(*holders[0], holders[0]->box);
    WideBox all = begin_move().from;
    for (int axis = 0; axis < axes_; ++axis) {
      const Box<1> range = asked(axis, chosen_[static_cast<std::size_t>(axis)]);
      all.begin[axis] = range.begin[0];
      all.end[axis] = range.end[0];
    }
    holdings_.clear();
    for (const BlockImage* each : holders)
      holdings_.push_back({*each, intersect(all, {each->box.begin, each->box.end + shape_.stagger})});
    sort_holdings(holdings_);
    if (is_staggered_ && way_ != Way::to_all_holders && holdings_.size() > 1)
      holdings_ = nearest_holdings(grid_, holdings_, all, cells_);
    for (const Holding& holding : holdings_) add_copy(holding.holder, holding.box);
  }

  // The ghosts whose sources lie in `held`.
  void add_copy(const BlockImage& holder, const WideBox& held) const {
    Move move = begin_move();
    move.from_block = holder.block;
    int rounds = 0;  // the axes on which the ghosts lie in other blocks
    for (int axis = 0; axis < axes_; ++axis) {
      const GhostStretch& stretch = chosen_[static_cast<std::size_t>(axis)];
      set_axis(move, axis,
               stretch.wall == no_side ? stretch.from({held.begin[axis], held.end[axis]}) : stretch,
               holder.box);
      if (way_ != Way::by_axis || stretch.direction == 0 || stretch.crosses_wall()) continue;
      move.round = axis;
      ++rounds;
    }
    if (rounds < 2 || !pass_on(move)) (*visit_)(move);
  }

  // The blocks straight across the face of the move's round have had the same ghosts filled in earlier
  // rounds. Returns false if there is a gap among them.
  [[nodiscard]] bool pass_on(const Move& direct) const {
    const WideBox ghosts = direct.to.shifted(cells_.begin);
    WideBox across = ghosts;
    const auto direction = [&](int axis) {
      return axis == direct.round ? 0 : chosen_[static_cast<std::size_t>(axis)].direction;
    };
    for (int axis = 0; axis < axes_; ++axis) {
      if (direction(axis) == 0) continue;
      across.begin[axis] = direction(axis) < 0 ? points_.begin[axis] : points_.end[axis] - 1;
      across.end[axis] = across.begin[axis] + 1;
    }
    const Vector<Holding> holdings = holdings_of(grid_, across, shape_.stagger, cells_);
    std::int64_t held = 0;
    for (const Holding& holding : holdings) held += holding.box.size();
    if (held < across.size()) return false;
    for (const Holding& holding : holdings) {
      WideBox box = holding.box;
      for (int axis = 0; axis < axes_; ++axis) {
        if (direction(axis) == 0) continue;
        box.begin[axis] = ghosts.begin[axis];
        box.end[axis] = ghosts.end[axis];
      }
      Move move{.from_block = holding.holder.block,
                .to_block = block_,
                .from = holding.in_holder(box),
                .to = box.shifted(WideIndex{} - cells_.begin),
                .round = direct.round};
      (*visit_)(move);
    }
    return true;
  }

  const Decomposition& grid_;
  GhostShape shape_;
  Way way_;
  int axes_;
  bool is_staggered_;

  int block_ = 0;
  WideBox cells_;
  WideBox points_;  // the same unless the field is staggered
  const MoveVisitor* visit_ = nullptr;
  Vector<GhostStretch> stretches_[max_axes];
  Stretches chosen_{};
  Vector<const BlockImage*> candidates_[max_axes + 1];  // by the number of stretches chosen
  Vector<Holding> holdings_;
};

}  // namespace halocline::detail
