// The passes that change a rank's DomainState as a whole. See pass.hpp.
#pragma once

#include <halocline/detail/domains/ghost_passes.hpp>

namespace halocline::detail {

HALOCLINE_HOST_DEVICE inline Problem take_box(const Pass& pass, std::int64_t /*item*/) {
  DomainState& state = *pass.state;
  const SimulationBox<3> box = pass.box_on_device == nullptr ? pass.box
                               : pass.axes == 2
                                   ? widen(*static_cast<const SimulationBox<2>*>(pass.box_on_device))
                                   : *static_cast<const SimulationBox<3>*>(pass.box_on_device);
  Frame frame;
  if (!frame.assign(box, pass.reach + pass.skin)) return {Problem::Kind::bad_box, 0, 0, 0};
  state.frame = frame;
  state.box_hash = frame.hash();
  // A pair that was beyond the skin has come no closer than this allows, and both of its ends may stray.
  state.leeway =
      fma(frame.least_stretch(state.at_rebuild, pass.axes), pass.reach + pass.skin, -pass.reach) / 2;
  return {};
}

HALOCLINE_HOST_DEVICE inline void take_owned(const Pass& pass, std::int64_t /*item*/) {
  pass.state->counts.owned = pass.owned;
  pass.state->counts.ghosts = 0;
  pass.state->is_built = 0;
}

// The weightiest problem of a phase, in the order of Problem::Kind.
HALOCLINE_HOST_DEVICE inline Problem find_problem(const Pass& pass, std::int64_t owned, std::int64_t ghosts) {
  using Kind = Problem::Kind;
  const DomainState& state = *pass.state;
  const Routes& routes = pass.routes;
  const Messages inbox{pass, pass.inbox, arriving_side};
  const std::uint64_t signature = inbox.signature();
  Problem full{};
  for (int link = 1; link < routes.links; ++link) {
    const MessageHeader header = inbox.header(link);
    const int peer = routes.link[link].rank;
    if (header.signature != signature) return {Kind::other_call, peer, 0, 0};
    if (header.count > routes.room(link, arriving_side))
      full = {Kind::full_inbox, peer, header.count, routes.room(link, arriving_side)};
    if (routes.sent(link) > routes.room(link, sent_side))
      full = {Kind::full_outbox, peer, routes.sent(link), routes.room(link, sent_side)};
  }
  if (state.not_finite != 0) return {Kind::not_finite, 0, state.not_finite - 1, 0};
  for (int axis = 0; axis < 3; ++axis) {
    if (with_rounding(state.frame.shell[axis], pass.wrapping.epsilon()) >= *pass.axis[axis].clearance)
      return {Kind::thin_domains, 0, axis, 0};
  }
  if (full.kind != Kind::none) return full;
  if (owned + ghosts > pass.room) return {Kind::full_arrays, 0, owned + ghosts, pass.room};
  if (owned > pass.owned_room) return {Kind::full_domain, 0, owned, pass.owned_room};
  return {state.astray != 0 ? Kind::astray : Kind::none, 0, state.astray - 1, 0};
}

// Lets the rest of the phase go ahead if all fits. A particle that is astray moves one neighbour closer.
HALOCLINE_HOST_DEVICE inline Problem conclude_phase(const Pass& pass, std::int64_t arrived) {
  DomainState& state = *pass.state;
  const std::int64_t kept = pass.routes.sent(0);
  const std::int64_t owned = pass.migrates ? kept + arrived : state.counts.owned;
  const std::int64_t ghosts = pass.migrates ? 0 : kept + arrived;
  const Problem problem = find_problem(pass, owned, ghosts);
  const bool fits = problem.kind == Problem::Kind::none || problem.kind == Problem::Kind::astray;
  state.not_finite = state.astray = 0;
  state.counts.ghosts = fits ? ghosts : 0;
  state.is_built = fits && !pass.migrates ? 1 : 0;
  if (pass.migrates) {
    state.staying = kept;
    state.leaving = fits ? state.counts.owned - kept : 0;
    state.arriving = fits ? arrived : 0;
  } else {
    state.at_rebuild = state.frame;
    state.leeway = pass.skin / 2;
    state.has_moved = state.counts.needs_rebuild = 0;
  }
  if (!pass.host_waits) return problem;
  DomainReport& report = *pass.report;
  report.problem = problem;
  report.counts = {owned, ghosts, 0};
  for (int axis = 0; axis < 3; ++axis)
    report.shell[axis] = with_rounding(state.frame.shell[axis], pass.wrapping.epsilon());
  return {};
}

// An item is a link, and one more concludes.
HALOCLINE_HOST_DEVICE inline Problem judge_link(const Pass& pass, std::int64_t item) {
  const auto link = static_cast<int>(item);
  const Messages inbox{pass, pass.inbox, arriving_side};
  std::int64_t before = 0;
  for (int earlier = 1; earlier < link; ++earlier) before += inbox.header(earlier).count;
  pass.routes.arrivals[link] = before;
  if (link == pass.routes.links) return conclude_phase(pass, before);
  if (pass.host_waits && link > 0)
    pass.report->links[link] = {{pass.routes.sent(link), inbox.header(link).count}};
  return {};
}

}  // namespace halocline::detail
