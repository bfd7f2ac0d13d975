// The passes that move particles to their owners. See pass.hpp.
//
// A particle is in one list, and list 0 is those that stay. They keep their places, so the work and the
// traffic follow the few that leave. Those leave holes, which the arrivals fill, and then the last particles
// of the rank.
#pragma once

#include <halocline/detail/domains/marks.hpp>
#include <halocline/detail/domains/records.hpp>

namespace halocline::detail {

HALOCLINE_HOST_DEVICE inline void mark_owner(const Pass& pass, std::int64_t particle) {
  DomainState& state = *pass.state;
  const bool exists = particle < state.counts.owned;
  const Wrapped wrapped =
      exists ? pass.wrapping.wrap(state.frame, position_of(pass, pass.coordinates, particle)) : Wrapped{};
  if (exists && !wrapped.is_valid) state.not_finite = 1 + particle;
  for (int axis = 0; axis < 3; ++axis) {
    const AxisTables& tables = pass.axis[axis];
    int target = wrapped.is_valid
                     ? tables.row_for[interval_of(wrapped.fractions.at[axis], tables.cuts, tables.domains)]
                     : pass.routes.own_row[axis];
    if (target < 0) {
      target = ~target;
      state.astray = 1 + particle;
    }
    for (int row = pass.routes.first_row[axis]; row < pass.routes.first_row[axis + 1]; ++row)
      mark(pass.marks, row, particle, exists && row == target);
  }
}

// For the balance. The particles are cut into equal runs, and it takes one of each at a scattered place.
HALOCLINE_HOST_DEVICE inline void take_sample(const Pass& pass, std::int64_t item) {
  const auto runs = static_cast<std::int64_t>(pass.samples.size());
  const std::int64_t first = item * pass.state->counts.owned / runs;
  const std::int64_t length = (item + 1) * pass.state->counts.owned / runs - first;
  const Point x = position_of(pass, pass.coordinates, first + (item * 0x9e3779b9 >> 12) % length);
  pass.samples[static_cast<std::size_t>(item)] = pass.wrapping.wrap(pass.state->frame, x).fractions;
}

HALOCLINE_HOST_DEVICE inline bool stays(const Pass& pass, std::int64_t particle) {
  return (members(pass.marks, pass.routes.list[0], particle / Marks::word) & bit_of(particle)) != 0;
}

HALOCLINE_HOST_DEVICE inline void pack_leaver(const Pass& pass, std::int64_t item) {
  const Routes& routes = pass.routes;
  const Messages outbox{pass, pass.outbox, sent_side};
  if (stays(pass, item)) return;
  int rows[3];
  for (int axis = 0; axis < 3; ++axis) {
    rows[axis] = routes.first_row[axis];
    while (!is_marked(pass.marks, rows[axis], item)) ++rows[axis];
  }
  const int list = routes.find_list(rows[0], rows[1], rows[2]);
  const int link = routes.list[list].link;
  const std::int64_t slot = place_in(pass, list, item);
  const std::int64_t hole = item - place_in(pass, 0, item);
  if (slot >= routes.room(link, sent_side) || hole >= routes.link[routes.links].room_before[sent_side])
    return;
  pass.holes[hole] = static_cast<std::int32_t>(item);
  copy_particle(pass, in_arrays(item), in_record(outbox.record(link, slot)));
}

// An item is an arrival. If those are fewer than the holes, the others are the places past the new end.
HALOCLINE_HOST_DEVICE inline void commit_move(const Pass& pass, std::int64_t item) {
  DomainState& state = *pass.state;
  const std::int64_t end = state.staying + state.arriving;
  if (item == 0) state.counts.owned = end;
  if (item < state.arriving) {
    const Slot slot = find_arrival(pass.routes, item);
    const Messages inbox{pass, pass.inbox, arriving_side};
    copy_particle(pass, in_record(inbox.record(slot.link, slot.number)),
                  in_arrays(item < state.leaving ? pass.holes[item] : state.staying + item));
  } else if (const std::int64_t last = state.staying + item; stays(pass, last)) {
    const std::int64_t hole = state.arriving + place_in(pass, 0, last) - place_in(pass, 0, end);
    copy_particle(pass, in_arrays(last), in_arrays(pass.holes[hole]));
  }
}

}  // namespace halocline::detail
