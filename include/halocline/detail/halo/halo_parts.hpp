// Turns the fields of a halo into moves, and the moves into the parts of a plan.
#pragma once

#include <halocline/detail/field/planned_fields.hpp>
#include <halocline/detail/halo/ghost_rules.hpp>

namespace halocline::detail {

struct HaloFields {
  std::shared_ptr<const Decomposition> grid{};
  PlannedFields planned{};
  Vector<GhostRules> rules{};  // by field
  bool reverse = false;        // whether the halo can accumulate
  std::shared_ptr<GhostKinds> kinds = shared<GhostKinds>();
  bool spares_interior = true;  // see HaloMarks::add

  // Tells the grid of this halo.
  void mark_grid() {
    ExtraLayers layers;
    for (const GhostRules& each : rules) {
      layers = layers | each.extra_layers();
      kinds->add(each.kind(grid->options()));
    }
    spares_interior = grid->marks().add(layers, kinds);
  }
};

class HaloParts {
 public:
  // `selection` has been checked.
  HaloParts(const HaloFields& fields, const Selection& selection)
      : fields_(fields),
        way_(selection.walls_only ? Way::walls_only
             : selection.by_axis  ? Way::by_axis
                                  : Way::direct) {
    const std::int64_t layers = selection.layers ? *selection.layers : every_layer;
    for (std::size_t field = 0; field < fields.planned.size(); ++field) {
      if (!selection.fields.empty() && !selection.fields[field]) continue;
      const int components = fields.planned[field].components.count();
      const int together = fields.rules[field].has_velocities() ? 1 : components;
      for (int first = 0; first < components; first += together) {
        const GhostShape shape = fields.rules[field].shape_of(first, layers);
        auto group = find_if(groups_, [&](const Group& each) { return each.shape == shape; });
        if (group == groups_.end()) group = groups_.insert(group, {shape, {}});
        group->members.push_back({field, first, together});
      }
    }
  }

  // Whether all fields and components have the same moves.
  [[nodiscard]] bool are_alike() const { return groups_.size() == 1; }

  // Collective. By local rank.
  [[nodiscard]] Vector<RankMoves> find_moves(const Communicator& comm) const {
    const Decomposition& grid = *fields_.grid;
    Vector<RankMoves> ranks(static_cast<std::size_t>(comm.local_size()));
    comm.collectively([&] {
      for (int local = 0; local < comm.local_size(); ++local)
        ranks[local].receives = receives_of(comm.rank(local));
    });
    tell_senders(comm, grid, ranks);
    return ranks;
  }

  [[nodiscard]] Vector<Move> receives_of(int rank) const {
    const Decomposition& grid = *fields_.grid;
    Vector<Move> all;
    for (int block = grid.first_block(rank); block < grid.first_block(rank + 1); ++block) {
      for (std::size_t group = 0; group < groups_.size(); ++group) {
        const GhostShape& shape = groups_[group].shape;
        Vector<Move> moves = GhostMoves::of(grid, block, shape, way_);
        if (has_own_reverse(groups_[group])) {
          for (Move& move : moves) move.use = PartUse::forward;
          for (const Move& move : GhostMoves::of(grid, block, shape, Way::to_all_holders))
            moves.push_back(move);
        }
        for (const Move& move : moves) all.emplace_back(move).group = static_cast<int>(group);
      }
    }
    return all;
  }

  [[nodiscard]] PlanSpec describe(FieldList current, const Vector<RankMoves>& moves, int round = 0) const {
    PlanSpec plan = fields_.planned.begin_plan(current);
    plan.one_message = way_ == Way::by_axis;
    for (const Group& group : groups_) plan.has_own_reverse = plan.has_own_reverse || has_own_reverse(group);
    for (std::size_t local = 0; local < moves.size(); ++local) {
      for (const bool is_send : {true, false}) {
        for (const Move& move : is_send ? moves[local].sends : moves[local].receives) {
          if (move.round != round) continue;
          for (const Member& member : groups_[move.group].members)
            add_member(move, is_send, member, plan.ranks[local]);
        }
      }
    }
    return plan;
  }

 private:
  struct Member {
    std::size_t field;
    int first_component;
    int components;
  };

  struct Group {
    GhostShape shape;
    Vector<Member> members;
  };

  [[nodiscard]] bool has_own_reverse(const Group& group) const {
    return fields_.reverse && way_ == Way::direct && group.shape.stagger != WideIndex{};
  }

  // Components travel together unless a wall tells them apart.
  void add_member(const Move& move, bool is_send, const Member& member, RankSpec& spec) const {
    const GhostRules& rules = fields_.rules[member.field];
    const int first = member.first_component;
    const int end = first + member.components;
    bool together = move.constant == no_side || fields_.planned[member.field].components.is_interleaved();
    for (int component = first + 1; component < end; ++component)
      together = together && rules.negated(move.mirrors, component) == rules.negated(move.mirrors, first);
    if (together) return add_parts(move, is_send, member, spec);
    for (int component = first; component < end; ++component)
      add_parts(move, is_send, {member.field, component, 1}, spec);
  }

  // Both ends walk a box in the grid's order, whatever their strides.
  void add_parts(const Move& move, bool is_send, const Member& member, RankSpec& spec) const {
    const Decomposition& grid = *fields_.grid;
    const GhostRules& rules = fields_.rules[member.field];
    FieldBox end{.field = member.field,
                 .block = is_send ? move.from_block : move.to_block,
                 .box = is_send ? move.from : move.to,
                 .reversed = is_send ? move.reversed : 0,
                 .first_component = member.first_component,
                 .components = member.components,
                 .cell_by_cell = fields_.planned[member.field].components.is_interleaved()};
    for (int step = 0; step < grid.options().axes; ++step)
      end.walk[static_cast<std::size_t>(step)] =
          axis_by_speed(grid.options().axes, grid.options().order, step);
    const Part like{.peer = grid.rank_of(is_send ? move.to_block : move.from_block),
                    .key = move.key,
                    .negated = rules.negated(move.mirrors, member.first_component),
                    .use = move.use};
    if (move.constant == no_side)
      return fields_.planned.add_parts(end, like, is_send ? spec.sends : spec.receives);
    std::string cell;
    for (int i = 0; i < member.components; ++i)
      cell += rules.constant(move.constant, member.first_component + i);
    Vector<Part> parts;
    fields_.planned.add_parts(end, like, parts);
    // They differ only in where they begin.
    const Positions run = repeated(cell, parts.front().run_bytes());
    for (const Part& part : parts) spec.fills.push_back({part, run});
  }

  static Positions repeated(const std::string& cell, std::int64_t bytes) {
    Vector<std::int64_t> words(static_cast<std::size_t>(divide_up(bytes, sizeof(std::int64_t))));
    for (std::size_t at = 0; at < static_cast<std::size_t>(bytes); at += cell.size())
      cell.copy(reinterpret_cast<char*>(words.data()) + at, cell.size());
    return shared<const Vector<std::int64_t>>(std::move(words));
  }

  const HaloFields& fields_;
  Way way_;
  Vector<Group> groups_;
};

}  // namespace halocline::detail
