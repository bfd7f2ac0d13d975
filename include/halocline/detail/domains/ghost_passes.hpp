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

HALOCLINE_HOST_DEVICE inline GhostPlace place_of(const Pass& pass, int link, std::int64_t entry) {
  const ParticleLink* const links = pass.routes.link;
  const std::int64_t first = link == 0 ? pass.state->counts.owned : links[link].room_before[sent_side];
  const std::int64_t end = link == 0 ? pass.room : links[link + 1].room_before[sent_side];
  const std::int64_t place = first + entry - pass.routes.sent_before(link);
  return {place < end ? static_cast<std::int32_t>(place) : -1, static_cast<std::int16_t>(link)};
}

// `messages` are those of the sent side.
HALOCLINE_HOST_DEVICE inline Place ghost_at(const Pass& pass, GhostPlace place, std::byte* messages) {
  return place.link == 0 ? in_arrays(place.number)
                         : in_record(Messages{pass, messages, sent_side}.record(place));
}

// Calls `visit` with each list of ghosts that has `particle`.
template <class Visit>
HALOCLINE_HOST_DEVICE void for_each_list(const Pass& pass, std::int64_t particle, Visit visit) {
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
  for (int x = first[0]; x <= last[0]; ++x) {
    for (int y = first[1]; y <= last[1]; ++y) {
      for (int z = first[2]; z <= last[2]; ++z) {
        if (const int list = routes.find_list(x, y, z); list >= 0) visit(list);
      }
    }
  }
}

// The items fill whole words, like those of the marks.
HALOCLINE_HOST_DEVICE inline void list_ghost(const Pass& pass, std::int64_t item) {
  const Routes& routes = pass.routes;
  const auto particle = static_cast<std::int32_t>(item);
  // Otherwise the rebuild fails.
  if (routes.begins[routes.lists] > pass.most_entries) return;
  int ghosts = 0;
  if (item < pass.state->counts.owned) for_each_list(pass, item, [&](int /*list*/) { ++ghosts; });
  GhostGroup* const groups =
      pass.groups + claim(pass.state->ghost_groups, (ghosts + GhostGroup::size - 1) / GhostGroup::size);
  if (ghosts == 0) return;
  int found = 0;
  for_each_list(pass, item, [&](int list) {
    const std::int64_t entry = routes.begins[list] + place_in(pass, list, item);
    const GhostPlace place = place_of(pass, routes.list[list].link, entry);
    pass.entries[entry] = {particle, list, place};
    GhostGroup& group = groups[found / GhostGroup::size];
    if (found % GhostGroup::size == 0) group = {found == 0 ? particle : -1, ghosts - found, {}, {}};
    group.numbers[found % GhostGroup::size] = place.number;
    group.links[found++ % GhostGroup::size] = place.link;
  });
}

// Those that the last rebuild has listed, or the present one if it has had room for them.
HALOCLINE_HOST_DEVICE inline std::int64_t listed_entries(const Pass& pass) {
  if (!pass.rebuilds && pass.state->is_built == 0) return 0;
  const std::int64_t entries = pass.routes.begins[pass.routes.lists];
  return entries <= pass.most_entries ? entries : 0;
}

// The ghosts that come in messages.
HALOCLINE_HOST_DEVICE inline std::int64_t arrived_ghosts(const Pass& pass) {
  return pass.state->is_built != 0 ? pass.routes.arrivals[pass.routes.links] : 0;
}

HALOCLINE_HOST_DEVICE inline void pack_ghost(const Pass& pass, std::int64_t item) {
  const GhostEntry entry = pass.entries[item];
  if (entry.place.number < 0) return;
  copy_particle(pass, in_arrays(entry.particle), ghost_at(pass, entry.place, pass.outbox),
                pass.routes.list[entry.list].image);
}

HALOCLINE_HOST_DEVICE inline void unpack_ghost(const Pass& pass, std::int64_t arrival) {
  const Place ghost = in_arrays(pass.state->counts.owned + pass.routes.sent(0) + arrival);
  const Slot slot = find_arrival(pass.routes, arrival);
  copy_particle(pass, in_record(Messages{pass, pass.inbox, arriving_side}.record(slot.link, slot.number)),
                ghost);
}

HALOCLINE_HOST_DEVICE inline void pack_sum(const Pass& pass, std::int64_t arrival) {
  const Place ghost = in_arrays(pass.state->counts.owned + pass.routes.sent(0) + arrival);
  const Slot slot = find_arrival(pass.routes, arrival);
  copy_particle(pass, ghost,
                in_record(Messages{pass, pass.outbox, arriving_side}.record(slot.link, slot.number)));
}

// Takes a particle's ghosts once for every few numbers of its value. The loads of a group are in flight
// together.
template <class T>
HALOCLINE_HOST_DEVICE void add_ghosts(const Pass& pass, const PassArray& array, const GhostGroup* place,
                                      const GhostGroup& first) {
  constexpr int size = sizeof(T);
  constexpr int together = sizeof(T) == 4 ? 3 : 2;
  std::byte* const target = in_arrays(first.particle).of(array);
  for (int at = 0; at < array.bytes; at += together * size) {
    const int count = (array.bytes - at) / size;
    T sums[together];
    for (int i = 0; i < together; ++i) sums[i] = i < count ? load_from<T>(target + at + i * size) : T{};
    const GhostGroup* next = place;
    for (GhostGroup group = first;; group = *++next) {
      T values[GhostGroup::size][together]{};
      for (int k = 0; k < GhostGroup::size; ++k) {
        if (k >= group.left) continue;
        const std::byte* const source =
            ghost_at(pass, {group.numbers[k], group.links[k]}, pass.inbox).of(array) + at;
        for (int i = 0; i < together; ++i) values[k][i] = i < count ? load_from<T>(source + i * size) : T{};
      }
      for (int k = 0; k < GhostGroup::size; ++k) {
        for (int i = 0; i < together && k < group.left; ++i) sums[i] = apply(pass.op, sums[i], values[k][i]);
      }
      if (group.left <= GhostGroup::size) break;
    }
    for (int i = 0; i < together; ++i) {
      if (i < count) store_at(target + at + i * size, sums[i]);
    }
  }
}

HALOCLINE_HOST_DEVICE inline void add_sum(const Pass& pass, std::int64_t item) {
  const GhostGroup group = pass.groups[item];
  for (int number = 0; group.particle >= 0 && number < pass.records.count; ++number) {
    const PassArray& array = pass.records.arrays[number];
    with_number_type(array.scalar,
                     [&](auto zero) { add_ghosts<decltype(zero)>(pass, array, pass.groups + item, group); });
  }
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
