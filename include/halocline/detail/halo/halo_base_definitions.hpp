// The functions of halo_base.hpp that plan and run exchanges.
#pragma once

#include <halocline/detail/halo/halo_base.hpp>
#include <halocline/detail/halo/halo_engine.hpp>

namespace halocline::detail {

inline void add_field(const Communicator& comm, const AnyField& given, HaloState& state) {
  HaloFields& fields = state.fields;
  const FieldDescription& field = given.description(false);
  const std::string name = cat("field ", fields.planned.size());
  fields.planned.add(comm, *fields.grid, field, name);
  try {
    fields.rules.emplace_back(fields.grid->options(), field,
                              given.ghosts() != nullptr ? *given.ghosts() : GhostOptions{});
  } catch (const UsageError& error) {
    misuse(name, ": ", error.what());
  }
  state.listed.push_back(&field);
}

inline constexpr const char* accumulated_twice = "would be accumulated twice";

// Collective.
inline std::shared_ptr<HaloState> begin_halo(const Communicator& comm,
                                             const std::shared_ptr<const Decomposition>& grid,
                                             const std::vector<AnyField>& fields,
                                             const PlanOptions& options) {
  auto state = std::make_shared<HaloState>(HaloState{.fields = {.grid = grid, .reverse = options.reverse}});
  std::vector<std::string> texts;
  collectively(comm, "making a plan (halo)", [&] {
    if (fields.empty()) misuse("a Halo needs at least one field");
    for (const AnyField& field : fields) {
      add_field(comm, field, *state);
      texts.push_back(cat(state->listed.back()->kind(), ", ", state->fields.rules.back().text()));
    }
    const PlannedFields& planned = state->fields.planned;
    if (options.reverse && planned.are_fixed()) planned.expect_apart(state->listed, 0, accumulated_twice);
  });
  agree_on_fields(comm, grid->identity(), texts);
  state->moves = HaloParts(state->fields, {}).find_moves(comm);
  return state;
}

inline std::string why_no_step(const HaloFields& fields) {
  if (fields.grid->has_lists()) return "its grid is from_boxes";
  if (fields.planned.are_fixed()) return cat("it has more than ", max_arrays, " fields");
  if (fields.grid->options().axes > 3) return "its grid has more than three axes";
  for (std::size_t i = 0; i < fields.planned.size(); ++i) {
    if (fields.planned[i].stagger != WideIndex{}) return cat("field ", i, " is staggered");
    if (fields.planned[i].components.count() > 1) return cat("field ", i, " has components");
  }
  return {};
}

HALOCLINE_DEFINE HaloBase::HaloBase(const Communicator& comm, const std::shared_ptr<const Decomposition>& grid,
                                  const std::vector<AnyField>& fields, const PlanOptions& options)
    : HaloBase(comm, begin_halo(comm, grid, fields, options), options) {}

HALOCLINE_DEFINE HaloBase::HaloBase(const Communicator& comm, const std::shared_ptr<HaloState>& state,
                                  const PlanOptions& options)
    : Plan(comm, "halo", options,
           [&] { return HaloParts(state->fields, {}).describe(state->listed, state->moves); }) {
  const Decomposition& grid = *state->fields.grid;
  const std::vector<RankMoves> moves = std::exchange(state->moves, {});
  state->why_no_step = why_no_step(state->fields);
  std::size_t bytes = 0;
  engine().context()->group.collectively([&] {
    for (int local = 0; local < comm.local_size() && state->why_no_step.empty(); ++local) {
      HaloState::Rank& rank = state->ranks.emplace_back();
      rank.cells.end = by_speed(grid.local_box(comm.rank(local)).end, grid.options().axes, state->order(), 1);
      if (!comm.device(local).is_gpu()) continue;
      rank.fused = std::make_unique<FusedHalo>(engine().prepared(), local, state->fields,
                                               moves[static_cast<std::size_t>(local)]);
      bytes += rank.fused->buffer_bytes();
    }
  });
  state->fields.mark_grid();
  engine().keep(state, bytes);
}

// "fields 0, 3; 1 layers; by axis". Throws unless `selection` fits the fields.
inline std::string check_selection(const HaloFields& fields, const Selection& selection) {
  const WideGridOptions& grid = fields.grid->options();
  if (!selection.fields.empty() && selection.fields.size() != fields.planned.size())
    misuse("it has ", selection.fields.size(), " entries for ", fields.planned.size(), " fields");
  std::int64_t widest = 0;
  for (int axis = 0; axis < grid.axes; ++axis)
    widest = std::max({widest, grid.halo.lower[axis], grid.halo.upper[axis]});
  if (selection.layers && (*selection.layers < 0 || *selection.layers > widest))
    misuse("it asks for ", *selection.layers, " layers, but the grid has ", widest);
  if (selection.walls_only && fields.grid->has_gaps())
    misuse("walls_only is for deep halos, which a grid with gaps does not allow: exchange in every step");
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < fields.planned.size(); ++i) {
    if (!selection.fields.empty() && !selection.fields[i]) continue;
    numbers.push_back(i);
    if (selection.by_axis && fields.rules[i].has_velocities())
      misuse("field ", i, " has velocities, so its neighbours have no corners to pass on by axis");
    if (selection.walls_only && fields.rules[i].has_velocities())
      misuse("field ", i, " has velocities, so it lacks the ghosts that walls_only would mirror");
  }
  return cat("fields ", numbers.empty() ? "none" : join(numbers, " "),
             selection.layers ? cat(", layers ", *selection.layers) : "",
             selection.by_axis ? ", by axis" : "", selection.walls_only ? ", walls only" : "");
}

// Collective.
[[gnu::noinline]] inline void plan_selection(const Communicator& comm, const Engine& halo, FieldList fields,
                                             const Selection& selection) {
  constexpr std::size_t most_selections = 256;
  HaloState& state = HaloState::of(halo);
  const std::string what = cat("a Selection of plan '", halo.info().name, "'");
  std::string text;
  collectively(comm, "planning " + what, [&] {
    try {
      if (state.selected.size() == most_selections)
        misuse("a Halo keeps at most ", most_selections, " of them");
      text = check_selection(state.fields, selection);
    } catch (const UsageError& error) {
      misuse(what, ": ", error.what());
    }
  });
  halo.context()->group.require_same(what, text);
  const HaloParts parts(state.fields, selection);
  const std::vector<RankMoves> moves = parts.find_moves(comm);
  std::array<std::int64_t, max_axes> is_needed{1};
  for (const RankMoves& rank : moves) {
    for (const Move& move : rank.receives) is_needed[static_cast<std::size_t>(move.round)] = 1;
  }
  take_maxima(comm, is_needed);

  PlanOptions options = halo.prepared().options;
  options.tune = false;
  options.reverse = options.reverse && !selection.by_axis && !selection.walls_only;
  options.capturable = halo.info().capturable && halo.context()->gpu_ranks() > 0;
  std::vector<std::shared_ptr<Engine>> rounds;
  for (int round = 0; round < max_axes; ++round) {
    if (is_needed[static_cast<std::size_t>(round)] == 0) continue;
    options.name = cat(halo.info().name, " (", text, selection.by_axis ? cat(" ", round) : "", ")");
    rounds.push_back(std::make_shared<Engine>(halo.context(), "halo", options));
    rounds.back()->prepare([&] { return parts.describe(fields, moves, round); });
  }
  if (selection.walls_only) state.fields.kinds->are_refilled = true;
  state.selected.push_back({selection, std::move(rounds)});
}

HALOCLINE_DEFINE void bind_fields(Engine& halo, FieldList fields, Direction direction) {
  const PlannedFields& planned = HaloState::of(halo).fields.planned;
  planned.check(halo.info().name, fields);
  if (direction == Direction::reverse) planned.expect_apart(fields, 0, accumulated_twice);
  planned.bind(halo, fields);
}

HALOCLINE_DEFINE void expect_interior_spared(const Engine& halo) {
  if (HaloState::of(halo).fields.spares_interior) return;
  misuse(
      "plan '", halo.info().name, "' cannot be started: its stagger or its mirror_about_cell reaches into ",
      "the grid's interior, which was asked for before this Halo was made. Make the Halo first, or use the ",
      "interior and the boundary of each field");
}

HALOCLINE_DEFINE void HaloBase::run_list(const Streams& streams, const std::vector<AnyField>& fields,
                                        const Request& request, const Selection& selection) {
  HaloState& state = HaloState::of(engine());
  state.listed.clear();
  for (const AnyField& field : fields) state.listed.push_back(&field.description(true));
  bind_fields(engine(), state.listed, request.direction);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].ghosts() == nullptr || *fields[i].ghosts() == state.fields.rules[i].given()) continue;
    misuse("plan '", info().name, "' was given other GhostOptions for field ", i, " than it was made with");
  }
  if (request.split) expect_interior_spared(engine());
  if (selection == Selection{}) return execute(streams, request);
  if (selection.by_axis && (request.split || request.direction == Direction::reverse))
    misuse("plan '", info().name, "' can go by axis only in exchange(), since that takes several rounds");
  if (selection.walls_only && request.direction == Direction::reverse)
    misuse("plan '", info().name, "' cannot accumulate with walls_only");
  auto known = std::find_if(state.selected.begin(), state.selected.end(),
                            [&](const HaloState::Selected& each) { return each.selection == selection; });
  if (known == state.selected.end()) {
    if (engine().is_capturing(streams))
      misuse("plan '", info().name, "' must run a Selection once, which plans it, before that is captured");
    plan_selection(comm(), engine(), state.listed, selection);
    known = state.selected.end() - 1;
  }
  for (const std::shared_ptr<Engine>& round : known->rounds) state.fields.planned.bind(*round, state.listed);
  engine().run_in_its_place(known->rounds, streams, request);
}

}  // namespace halocline::detail
