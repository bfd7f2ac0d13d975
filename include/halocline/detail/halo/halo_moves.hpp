// Finds the moves of a halo's fields, and makes a plan of them.
#pragma once

#include <halocline/detail/field/move_planner.hpp>
#include <halocline/detail/halo/block_neighbours.hpp>
#include <halocline/detail/halo/halo_fields.hpp>

namespace halocline::detail {

class HaloMoves {
 public:
  // `selection` has been checked.
  HaloMoves(const HaloFields& fields, const Selection& selection)
      : fields_(fields),
        grid_(*fields.grid),
        way_(selection.walls_only ? Way::walls_only
             : selection.by_axis  ? Way::by_axis
                                  : Way::direct) {
    const std::int64_t layers = selection.layers ? *selection.layers : every_layer;
    Vector<Vector<Lane>> by_group;
    for (std::size_t field = 0; field < fields.planned.size(); ++field) {
      if (!selection.fields.empty() && !selection.fields[field]) continue;
      const int components = fields.planned[field].components.count();
      const int together = fields.rules[field].has_velocities() ? 1 : components;
      for (int first = 0; first < components; first += together) {
        const GhostShape shape = fields.rules[field].shape_of(first, layers);
        auto* group = find_if(groups_, [&](const Group& each) { return each.shape == shape; });
        if (group == groups_.end()) group = &groups_.push_back({shape});
        by_group.resize(groups_.size());
        by_group[static_cast<int>(group - groups_.begin())].push_back(lane_of(field, first, together));
        for (int axis = 0; axis < max_axes; ++axis) stagger_[axis] |= shape.stagger[axis];
      }
    }
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      groups_[i].first = lanes_.size();
      groups_[i].count = by_group[i].size();
      lanes_.append(by_group[i]);
    }
  }

  // Whether all fields and components have the same moves.
  [[nodiscard]] bool are_alike() const { return groups_.size() == 1; }

  // Sets the entry of each round in which a local rank has a move.
  void mark_rounds(const Context& context, std::array<std::int64_t, max_axes>& rounds) const {
    for (int local = 0; local < context.local_size() && way_ == Way::by_axis; ++local) {
      for_each_move(
          BlockNeighbours(grid_, context.rank(local), stagger_), false,
          [&](Move& move, const Group& /*group*/) { rounds[static_cast<std::size_t>(move.round)] = 1; });
    }
  }

  // It does not communicate. `sends`, if given, gets the moves from each local rank's cells.
  [[nodiscard]] PlanSpec describe(const Context& context, FieldList current, int round = 0,
                                  Vector<Vector<Move>>* sends = nullptr) const {
    const bool reverses = fields_.reverse && way_ == Way::direct;
    const MoveManner copying =
        MoveManner::of(grid_, grid_, lanes_, reverses ? PartUse::forward : PartUse::both_ways, false);
    const MoveManner summing = MoveManner::of(grid_, grid_, lanes_, PartUse::reverse, true);
    PlanSpec plan = fields_.planned.begin_plan(current);
    plan.one_message = way_ == Way::by_axis;
    plan.has_own_reverse = reverses;
    plan.is_short_lived = copying.is_short_lived;
    plan.has_staging = reverses || copying.is_packed;
    for (int local = 0; local < context.local_size(); ++local) {
      const std::shared_ptr<Allocation>& constants = fields_.constant_memory[local];
      const MovePlanner::Rank rank{context.rank(local), context.device(local).is_gpu(), plan.ranks[local],
                                   constants ? constants->data() : nullptr};
      rank.spec.constants = constants;
      MovePlanner forward(fields_.planned, lanes_, grid_, grid_, copying, rank);
      MovePlanner reverse(fields_.planned, lanes_, grid_, grid_, summing, rank);
      const BlockNeighbours blocks(grid_, rank.number, stagger_);
      forward.expect(blocks.pairs());
      if (reverses) reverse.expect(blocks.pairs());
      // Without a stagger, a sum has the same moves.
      const bool serves_both = reverses && stagger_ == WideIndex{};
      Vector<Move>* const sent = sends != nullptr ? &sends->emplace_back() : nullptr;
      for_each_move(blocks, false, [&](Move& move, const Group& group) {
        if (move.round != round) return;
        if (serves_both) reverse.add(move, group.first, group.count);
        forward.add(move, group.first, group.count);
        if (sent != nullptr && move.constant == no_side && grid_.rank_of(move.from_block) == rank.number)
          sent->push_back(move);
      });
      if (reverses && !serves_both)
        for_each_move(blocks, true,
                      [&](Move& move, const Group& group) { reverse.add(move, group.first, group.count); });
      forward.finish();
      if (reverses) reverse.finish();
    }
    return plan;
  }

 private:
  // The lanes of one shape.
  struct Group {
    GhostShape shape;
    std::size_t first = 0;
    std::size_t count = 0;
  };

  // Both ends walk a box in the grid's order, whatever their strides.
  [[nodiscard]] Lane lane_of(std::size_t field, int first, int count) const {
    Lane::End end{field};
    for (int step = 0; step < grid_.options().axes; ++step)
      end.walk[static_cast<std::size_t>(step)] =
          axis_by_speed(grid_.options().axes, grid_.options().order, step);
    const GhostRules& rules = fields_.rules[field];
    return {end,
            end,
            first,
            count,
            fields_.planned[field].components.is_interleaved(),
            rules.given().push,
            rules.odd_sides(first, count),
            fields_.constants_at[field]};
  }

  // Both ends of a move find it in the same order among those between them.
  void for_each_move(const BlockNeighbours& blocks, bool of_sum,
                     FunctionRef<void(Move&, const Group&)> visit) const {
    Vector<std::shared_ptr<GhostMoves>> finders;
    bool needs_all = false;
    for (const Group& group : groups_) {
      const Way way = of_sum && group.shape.stagger != WideIndex{} ? Way::to_all_holders : way_;
      needs_all =
          finders.push_back(shared<GhostMoves>(grid_, group.shape, way))->needs_all_holders() || needs_all;
    }
    blocks.for_each(needs_all, [&](int block, const Vector<BlockImage>& holders) {
      for (std::size_t i = 0; i < groups_.size(); ++i)
        finders[i]->find(block, holders, [&](Move& move) { visit(move, groups_[i]); });
    });
  }

  const HaloFields& fields_;
  const Decomposition& grid_;
  Way way_;
  WideIndex stagger_;  // of any field
  Vector<Group> groups_;
  Vector<Lane> lanes_;  // group after group
};

}  // namespace halocline::detail
