// The functions that redistribution.hpp declares.
#pragma once

#include <halocline/detail/decomposition/moves.hpp>
#include <halocline/detail/field/planned_fields.hpp>
#include <halocline/grid/redistribution.hpp>

namespace halocline::detail {

// The plan's fields are those that are read, and then those that are written. Each pair is a group of moves.
struct RedistributionState {
  using End = RedistributionBase::End;

  PlannedFields planned;
  Vector<const FieldDescription*> listed;  // the fields of a call
  PlanSpec described;                      // only during the set-up

  // Collective.
  RedistributionState(const End& from, const End& to, const Vector<int>& axes, const PlanOptions& options) {
    const Communicator& comm = from.comm;
    Vector<std::string> texts;
    collectively(comm, "making a plan (redistribution)", [&] {
      check_ends(from, to, axes);
      if (options.reverse) misuse("a Redistribution has no reverse direction: make another for the way back");
      list(from.fields, to.fields);
      for (std::size_t i = 0; i < listed.size(); ++i) {
        const Decomposition& grid = i < pairs() ? from.grid : to.grid;
        planned.add(comm, grid, *listed[i], name_of(i));
        texts.push_back(listed[i]->kind());
      }
      for (std::size_t pair = 0; pair < pairs(); ++pair) check_pair(pair, axes);
      expect_apart();
    });
    agree_on_fields(
        comm, cat(from.grid.identity(), " and ", to.grid.identity(), " with the axes ", join(axes)), texts);
    const Vector<std::array<int, max_axes>> walks = choose_walks(comm, axes);
    Vector<RankMoves> moves(static_cast<std::size_t>(comm.local_size()));
    comm.collectively([&] {
      for (int local = 0; local < comm.local_size(); ++local)
        moves[local].receives = receives_of(comm.rank(local), from.grid, to.grid, axes);
    });
    tell_senders(comm, from.grid, moves);
    comm.collectively([&] {
      described = planned.begin_plan(listed);
      for (std::size_t local = 0; local < moves.size(); ++local) {
        RankSpec& spec = described.ranks[local];
        for (const Move& move : moves[local].sends)
          add_parts(move, true, to.grid.rank_of(move.to_block), walks, axes, spec);
        for (const Move& move : moves[local].receives)
          add_parts(move, false, from.grid.rank_of(move.from_block), walks, axes, spec);
      }
    });
  }

  [[nodiscard]] std::size_t pairs() const { return listed.size() / 2; }

  void list(Span<const AnyField> from, Span<const AnyField> to) {
    if (from.size() != to.size() || to.size() == 0)
      misuse("a Redistribution needs a target for each source, and at least one, but got ", to.size(),
             " for ", from.size());
    listed.clear();
    for (std::size_t i = 0; i < from.size(); ++i) listed.push_back(&from[i].description(false));
    for (std::size_t i = 0; i < to.size(); ++i) listed.push_back(&to[i].description(true));
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if ((i < pairs() ? from[i] : to[i - pairs()]).ghosts() == nullptr) continue;
      misuse(name_of(i), " of a Redistribution has GhostOptions, but only a Halo fills ghosts: list the ",
             "field without them, and exchange a Halo afterwards");
    }
  }

  [[nodiscard]] std::string name_of(std::size_t field) const {
    return cat(field < pairs() ? "source " : "target ", field % pairs());
  }

  void expect_apart() const {
    planned.expect_apart(listed, pairs(), "a Redistribution cannot work in place");
  }

 private:
  // From the axes of the target to those of the source.
  static WideIndex for_source(WideIndex index, const Vector<int>& axes) {
    const WideIndex of_target = index;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      index[axes[axis]] = of_target[static_cast<int>(axis)];
    return index;
  }
  static WideIndex for_target(WideIndex index, const Vector<int>& axes) {
    const WideIndex of_source = index;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      index[static_cast<int>(axis)] = of_source[axes[axis]];
    return index;
  }

  static void check_ends(const End& from, const End& to, const Vector<int>& axes) {
    if (context_of(from.comm) != context_of(to.comm)) {
      misuse(
          "the two grids of a Redistribution must be on one Communicator; to leave ranks out of one, give "
          "them empty boxes");
    }
    expect_permutation(axes);
    const int count = from.grid.options().axes;
    const WideIndex wanted = for_target(from.grid.options().cells, axes);
    if (to.grid.options().cells != wanted) {
      misuse("a Redistribution from ", text_of(from.grid.options().cells, count), " cells with the axes (",
             join(axes), ") needs a grid of ", text_of(wanted, count), " as its target, not ",
             text_of(to.grid.options().cells, count));
    }
  }

  void check_pair(std::size_t pair, const Vector<int>& axes) const {
    const FieldDescription& from = planned[pair];
    const FieldDescription& to = planned[pairs() + pair];
    if (*from.type != *to.type || from.components.count() != to.components.count() ||
        from.stagger != for_source(to.stagger, axes))
      misuse("source ", pair, " of a Redistribution has ", from.kind(), ", but its target has ", to.kind());
  }

  // Collective. For each pair, the target's axes in the order in which both ends walk them. The one that is
  // contiguous in the target comes first, so that whole lines are written. That of the source comes next, so
  // that the rest of each line that is read is used soon.
  [[nodiscard]] Vector<std::array<int, max_axes>> choose_walks(const Communicator& comm,
                                                               const Vector<int>& axes) const {
    // The least stride of each axis in any block, negated.
    Vector<std::int64_t> speeds(listed.size() * max_axes, -size_limit);
    for (std::size_t i = 0; i < listed.size(); ++i) {
      for (const FieldBlock& block : listed[i]->blocks) {
        for (std::size_t axis = 0; axis < axes.size(); ++axis) {
          const int own = i < pairs() ? axes[axis] : static_cast<int>(axis);
          std::int64_t& speed = speeds[i * max_axes + axis];
          if (block.box.extent(own) > 1) speed = std::max(speed, -block.strides.cells[own]);
        }
      }
    }
    group_of(comm).take_maxima(speeds);
    Vector<std::array<int, max_axes>> walks(pairs());
    for (std::size_t pair = 0; pair < pairs(); ++pair) {
      const std::int64_t* source = &speeds[pair * max_axes];
      const std::int64_t* target = &speeds[(pairs() + pair) * max_axes];
      const std::int64_t first = std::max_element(target, target + axes.size()) - target;
      const std::int64_t second = std::max_element(source, source + axes.size()) - source;
      SortedOrder order;
      for (int axis = 0; axis < static_cast<int>(axes.size()); ++axis)
        order.add(axis == first ? 0 : axis == second ? 1 : 2, -target[axis]);
      std::size_t step = 0;
      for (const std::size_t axis : order.positions()) walks[pair][step++] = static_cast<int>(axis);
    }
    return walks;
  }

  [[nodiscard]] Vector<Move> receives_of(int rank, const Decomposition& from, const Decomposition& to,
                                         const Vector<int>& axes) const {
    Vector<Move> moves;
    for (int block = to.first_block(rank); block < to.first_block(rank + 1); ++block) {
      const WideBox own = to.box(block);
      const WideBox cells{for_source(own.begin, axes), for_source(own.end, axes)};
      for (std::size_t pair = 0; pair < pairs() && !own.empty(); ++pair) {
        const WideIndex& stagger = planned[pair].stagger;
        for (const Holding& holding :
             holdings_of(from, {cells.begin, cells.end + stagger}, stagger, cells, true)) {
          const WideBox local = holding.box.shifted(WideIndex{} - cells.begin);
          moves.push_back({.from_block = holding.holder.block,
                           .to_block = block,
                           .from = holding.in_holder(holding.box),
                           .to = {for_target(local.begin, axes), for_target(local.end, axes)},
                           .group = static_cast<int>(pair)});
        }
      }
    }
    return moves;
  }

  void add_parts(const Move& move, bool is_send, int peer, const Vector<std::array<int, max_axes>>& walks,
                 const Vector<int>& axes, RankSpec& spec) const {
    const auto pair = static_cast<std::size_t>(move.group);
    const Components& components = planned[pair].components;
    FieldBox end{
        .field = is_send ? pair : pairs() + pair,
        .block = is_send ? move.from_block : move.to_block,
        .box = is_send ? move.from : move.to,
        .walk = walks[pair],
        .components = components.count(),
        .cell_by_cell = components.is_interleaved() && planned[pairs() + pair].components.is_interleaved()};
    for (std::size_t step = 0; step < axes.size() && is_send; ++step) end.walk[step] = axes[end.walk[step]];
    planned.add_parts(end, {.peer = peer, .key = move.key}, is_send ? spec.sends : spec.receives);
  }
};

HALOCLINE_DEFINE RedistributionBase::RedistributionBase(const End& from, const End& to,
                                                        const Vector<int>& axes, const PlanOptions& options)
    : RedistributionBase(from.comm, shared<RedistributionState>(from, to, axes, options), options) {}

HALOCLINE_DEFINE RedistributionBase::RedistributionBase(const Communicator& comm,
                                                        const std::shared_ptr<RedistributionState>& state,
                                                        const PlanOptions& options)
    : Plan(comm, "redistribution", options, [&] { return std::exchange(state->described, {}); }),
      state_(state) {}

HALOCLINE_DEFINE void RedistributionBase::run(const Streams& streams, Span<const AnyField> from,
                                              Span<const AnyField> to, const Request& request) {
  const std::string& name = info().name;
  RedistributionState& state = *state_;
  state.list(from, to);
  state.planned.check(name, state.listed);
  state.expect_apart();
  state.planned.bind(engine(), state.listed);
  execute(streams, request);
}

}  // namespace halocline::detail
