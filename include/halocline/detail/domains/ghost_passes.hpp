// The passes that choose ghosts, fill them, and bring their sums home. See pass.hpp.
//
// An axis has a row for each domain, or periodic image of one, that may lie within reach. A rank's ghosts are
// first the images of its own particles, which need no message, and then what arrives, link by link.
#pragma once

#include <halocline/detail/domains/marks.hpp>
#include <halocline/detail/domains/records.hpp>

namespace halocline::detail {

// A little more than the shell, so that rounding cannot drop a particle at its very edge.
HALOCLINE_HOST_DEVICE inline double with_rounding(double shell, double epsilon) {
  return fma(shell, 1 + 1e-6, 4 * epsilon);
}

HALOCLINE_HOST_DEVICE inline void mark_ghost(const Pass& pass, std::int64_t particle) {
  const DomainState& state = *pass.state;
  const bool exists = particle < state.counts.owned;
  const Wrapped wrapped =
      exists ? pass.wrapping.wrap(state.frame, position_of(pass, pass.coordinates, particle)) : Wrapped{};
  if (wrapped.has_changed) set_position(pass, pass.coordinates, particle, wrapped.x);
  if (exists && pass.skin > 0) set_position(pass, old_coordinates(pass), particle, wrapped.x);
  for (int axis = 0; axis < 3; ++axis) {
    const double shell = with_rounding(state.frame.shell[axis], pass.wrapping.epsilon());
    const int own = pass.routes.own_row[axis];
    for (int row = pass.routes.first_row[axis]; row < pass.routes.first_row[axis + 1]; ++row) {
      const double above =
          wrapped.fractions.at[axis] - pass.axis[axis].faces[row - pass.routes.first_row[axis]];
      mark(pass.marks, row, particle, exists && (row == own || (row < own ? above : -above) <= shell));
    }
  }
}

HALOCLINE_HOST_DEVICE inline void list_ghost(const Pass& pass, std::int64_t particle) {
  const Routes& routes = pass.routes;
  int first[3];
  int last[3];
  for (int axis = 0; axis < 3; ++axis) {
    first[axis] = last[axis] = routes.own_row[axis];
    while (first[axis] > routes.first_row[axis] && is_marked(pass.marks, first[axis] - 1, particle))
      --first[axis];
    while (last[axis] + 1 < routes.first_row[axis + 1] && is_marked(pass.marks, last[axis] + 1, particle))
      ++last[axis];
  }
  GhostEntry* previous = nullptr;
  for (int x = first[0]; x <= last[0]; ++x) {
    for (int y = first[1]; y <= last[1]; ++y) {
      for (int z = first[2]; z <= last[2]; ++z) {
        const int list = routes.find_list(x, y, z);
        if (list < 0) continue;
        const std::int64_t entry = routes.begins[list] + place_in(pass, list, particle);
        if (entry >= pass.most_entries) continue;
        pass.entries[entry] = {static_cast<std::int32_t>(particle), -1, static_cast<std::int16_t>(list),
                               previous == nullptr};
        if (previous != nullptr) previous->next = static_cast<std::int32_t>(entry);
        previous = pass.entries + entry;
      }
    }
  }
}

// Those that the last rebuild has listed, or that the present one has had room for.
HALOCLINE_HOST_DEVICE inline std::int64_t listed_entries(const Pass& pass) {
  if (!pass.rebuilds && pass.state->is_built == 0) return 0;
  const std::int64_t entries = pass.routes.begins[pass.routes.lists];
  return entries < pass.most_entries ? entries : pass.most_entries;
}

// The ghosts that come in messages.
HALOCLINE_HOST_DEVICE inline std::int64_t arrived_ghosts(const Pass& pass) {
  return pass.state->is_built != 0 ? pass.routes.arrivals[pass.routes.links] : 0;
}

// An item is an entry, and also a link.
HALOCLINE_HOST_DEVICE inline void pack_ghost(const Pass& pass, std::int64_t item) {
  const Routes& routes = pass.routes;
  const Messages outbox{pass, pass.outbox, sent_side};
  outbox.write_header(item);
  if (item >= listed_entries(pass)) return;
  const GhostEntry entry = pass.entries[item];
  const ParticleList& list = routes.list[entry.list];
  const std::int64_t slot = item - routes.sent_before(list.link);
  const std::int64_t owned = pass.state->counts.owned;
  if (slot >= (list.link == 0 ? pass.room - owned : routes.room(list.link, sent_side))) return;
  copy_particle(pass, in_arrays(entry.particle),
                list.link == 0 ? in_arrays(owned + slot) : in_record(outbox.record(list.link, slot)),
                list.image);
}

// An item is an arrival, and also a link.
HALOCLINE_HOST_DEVICE inline Problem unpack_ghost(const Pass& pass, std::int64_t item) {
  const Routes& routes = pass.routes;
  const Messages inbox{pass, pass.inbox, arriving_side};
  if (item < arrived_ghosts(pass)) {
    const Slot slot = find_arrival(routes, item);
    copy_particle(pass, in_record(inbox.record(slot.link, slot.number)),
                  in_arrays(pass.state->counts.owned + routes.sent(0) + item));
  }
  return pass.rebuilds ? Problem{} : inbox.check_header(item);
}

// An item is an arrival, and also a link.
HALOCLINE_HOST_DEVICE inline void pack_sum(const Pass& pass, std::int64_t item) {
  const Routes& routes = pass.routes;
  const Messages outbox{pass, pass.outbox, arriving_side};
  outbox.write_header(item);
  if (item >= arrived_ghosts(pass)) return;
  const Slot slot = find_arrival(routes, item);
  copy_particle(pass, in_arrays(pass.state->counts.owned + routes.sent(0) + item),
                in_record(outbox.record(slot.link, slot.number)));
}

// Where the value of an entry's ghost is, after the exchange of sums.
HALOCLINE_HOST_DEVICE inline Place ghost_of(const Pass& pass, std::int64_t entry) {
  const int link = pass.routes.list[pass.entries[entry].list].link;
  if (link == 0) return in_arrays(pass.state->counts.owned + entry);
  return in_record(Messages{pass, pass.inbox, sent_side}.record(link, entry - pass.routes.sent_before(link)));
}

// Walks a particle's chain once for every few numbers of its value.
template <class T>
HALOCLINE_HOST_DEVICE void add_chain(const Pass& pass, const PassArray& array, std::int64_t first) {
  constexpr int size = sizeof(T);
  constexpr int together = 3;
  std::byte* const target = in_arrays(pass.entries[first].particle).of(array);
  for (int at = 0; at < array.bytes; at += together * size) {
    const int count = (array.bytes - at) / size;
    T sums[together];
    for (int i = 0; i < together; ++i) sums[i] = i < count ? load_from<T>(target + at + i * size) : T{};
    for (std::int64_t entry = first; entry >= 0; entry = pass.entries[entry].next) {
      const std::byte* const source = ghost_of(pass, entry).of(array) + at;
      for (int i = 0; i < together; ++i) {
        if (i < count) sums[i] = apply(pass.op, sums[i], load_from<T>(source + i * size));
      }
    }
    for (int i = 0; i < together; ++i) {
      if (i < count) store_at(target + at + i * size, sums[i]);
    }
  }
}

// An item is an entry, and also a link.
HALOCLINE_HOST_DEVICE inline Problem add_sum(const Pass& pass, std::int64_t item) {
  const bool begins_chain = item < listed_entries(pass) && pass.entries[item].is_first != 0;
  for (int number = 0; begins_chain && number < pass.records.count; ++number) {
    const PassArray& array = pass.records.arrays[number];
    with_number_type(array.scalar, [&](auto zero) { add_chain<decltype(zero)>(pass, array, item); });
  }
  return Messages{pass, pass.inbox, sent_side}.check_header(item);
}

// Item 0 runs on an empty rank too.
HALOCLINE_HOST_DEVICE inline void find_move(const Pass& pass, std::int64_t particle) {
  DomainState& state = *pass.state;
  bool is_near = state.is_built != 0 && state.leeway >= 0;
  if (is_near && particle < state.counts.owned) {
    const Point now = position_of(pass, pass.coordinates, particle);
    const Point carried =
        state.frame.point(state.at_rebuild.fractions(position_of(pass, old_coordinates(pass), particle)));
    const double way[3] = {now.at[0] - carried.at[0], now.at[1] - carried.at[1], now.at[2] - carried.at[2]};
    is_near = is_below(dot(way, way), state.leeway * state.leeway);
  }
  if (!is_near) state.has_moved = 1;
}

}  // namespace halocline::detail
