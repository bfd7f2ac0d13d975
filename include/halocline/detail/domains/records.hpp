// Reads and writes one particle, in the user's arrays and in messages.
#pragma once

#include <halocline/detail/domains/pass.hpp>

namespace halocline::detail {

template <class T>
HALOCLINE_HOST_DEVICE T load_from(const std::byte* place) {
  T value;
  memcpy(&value, __builtin_assume_aligned(place, sizeof(T)), sizeof(T));
  return value;
}

template <class T>
HALOCLINE_HOST_DEVICE void store_at(std::byte* place, T value) {
  memcpy(__builtin_assume_aligned(place, sizeof(T)), &value, sizeof(T));
}

HALOCLINE_HOST_DEVICE inline double load_real(const std::byte* place, bool is_double) {
  return is_double ? load_from<double>(place) : load_from<float>(place);
}

HALOCLINE_HOST_DEVICE inline void store_real(std::byte* place, bool is_double, double value) {
  is_double ? store_at(place, value) : store_at(place, static_cast<float>(value));
}

HALOCLINE_HOST_DEVICE inline Point position_of(const Pass& pass, const Coordinates& in,
                                               std::int64_t particle) {
  Point x{};
  for (int k = 0; k < 3; ++k) {
    if (k < pass.axes) x.at[k] = load_real(in.data[k] + particle * in.strides[k], pass.wrapping.is_double);
  }
  return x;
}

HALOCLINE_HOST_DEVICE inline void set_position(const Pass& pass, const Coordinates& in, std::int64_t particle,
                                               const Point& x) {
  for (int k = 0; k < 3; ++k) {
    if (k < pass.axes) store_real(in.data[k] + particle * in.strides[k], pass.wrapping.is_double, x.at[k]);
  }
}

// They lie axis by axis.
HALOCLINE_HOST_DEVICE inline Coordinates old_coordinates(const Pass& pass) {
  const int size = pass.wrapping.is_double ? 8 : 4;
  std::byte* const first = pass.old_positions;
  return {{first, first + pass.owned_room * size, first + 2 * pass.owned_room * size}, {size, size, size}};
}

// --- Messages. That of a link is a header and the records of the link's room.

struct MessageHeader {
  std::int64_t bytes;  // the header and the records that are in use
  std::int64_t count;  // also where that is more than the room
  std::uint64_t signature;
  std::uint64_t padding;
};

inline constexpr int sent_side = 0;
inline constexpr int arriving_side = 1;

HALOCLINE_HOST_DEVICE inline std::int64_t message_offset(std::int64_t link, std::int64_t room_before,
                                                         std::int64_t record) {
  return (link - 1) * static_cast<std::int64_t>(sizeof(MessageHeader)) + room_before * record;
}

// The messages in an outbox or an inbox. Sums travel against the ghosts, so their outbox has the arriving
// side's rooms.
struct Messages {
  const Pass& pass;
  std::byte* first;
  int side;

  [[nodiscard]] HALOCLINE_HOST_DEVICE MessageHeader& header(int link) const {
    return *reinterpret_cast<MessageHeader*>(start(link));
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::byte* record(int link, std::int64_t slot) const {
    return start(link) + sizeof(MessageHeader) + slot * pass.records.bytes;
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::byte* record(GhostPlace place) const {
    return first + message_offset(place.link + 1, place.number, pass.records.bytes);
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::uint64_t signature() const {
    return pass.records.signature ^ pass.state->box_hash;
  }

  HALOCLINE_HOST_DEVICE void write_header(int link) const {
    if (link == 0) return;
    const std::int64_t records = count(link) <= pass.routes.room(link, side) ? count(link) : 0;
    header(link) = {record(link, records) - start(link), count(link), signature(), 0};
  }

  // In an exchange, where the receiver knows the count. For link 0 it checks the rank itself.
  [[nodiscard]] HALOCLINE_HOST_DEVICE Problem check_header(int link) const {
    if (pass.state->is_built == 0)
      return {link == 0 ? Problem::Kind::not_built : Problem::Kind::none, 0, 0, 0};
    if (link == 0 || (header(link).count == count(link) && header(link).signature == signature())) return {};
    return {Problem::Kind::other_call, pass.routes.link[link].rank, 0, 0};
  }

 private:
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t count(int link) const {
    return side == sent_side ? pass.routes.sent(link) : pass.routes.arrived(link);
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::byte* start(int link) const {
    return first + message_offset(link, pass.routes.link[link].room_before[side], pass.records.bytes);
  }
};

// The link and the slot of the arrival with this number.
struct Slot {
  int link;
  std::int64_t number;
};

// Of some intervals in a row, the one that has `value`. `bounds` lie between them, and belong to the later
// one.
template <class T>
HALOCLINE_HOST_DEVICE int interval_of(T value, const T* bounds, int intervals) {
  int interval = 0;
  for (int beyond = intervals; beyond - interval > 1;) {
    const int middle = (interval + beyond) / 2;
    (bounds[middle - 1] <= value ? interval : beyond) = middle;
  }
  return interval;
}

HALOCLINE_HOST_DEVICE inline Slot find_arrival(const Routes& routes, std::int64_t arrival) {
  const int link = 1 + interval_of(arrival, routes.arrivals + 2, routes.links - 1);
  return {link, arrival - routes.arrivals[link]};
}

// --- Copies.

// A particle's values: in a record, or where that is null, at an index of the arrays.
struct Place {
  std::byte* record;
  std::int64_t index;

  [[nodiscard]] HALOCLINE_HOST_DEVICE std::byte* of(const PassArray& array) const {
    return record != nullptr ? record + array.at : array.data + index * array.bytes;
  }
};

HALOCLINE_HOST_DEVICE inline Place in_arrays(std::int64_t index) { return {nullptr, index}; }
HALOCLINE_HOST_DEVICE inline Place in_record(std::byte* record) { return {record, 0}; }

// Copies the bytes from `first` on, with several loads in flight.
template <class Word>
HALOCLINE_HOST_DEVICE void copy_value(const std::byte* from, std::byte* to, int first, int bytes) {
  constexpr int size = sizeof(Word);
  constexpr int in_flight = 4;
  for (int at = first; at < bytes; at += in_flight * size) {
    Word words[in_flight];
    for (int i = 0; i < in_flight; ++i)
      words[i] = at + i * size < bytes ? load_from<Word>(from + at + i * size) : Word{};
    for (int i = 0; i < in_flight; ++i) {
      if (at + i * size < bytes) store_at(to + at + i * size, words[i]);
    }
  }
}

// With an `image`, positions move by so many edges of the box.
HALOCLINE_HOST_DEVICE inline void copy_particle(const Pass& pass, Place from, Place to,
                                                const std::int32_t* image = nullptr) {
  const bool shifts = image != nullptr && (image[0] != 0 || image[1] != 0 || image[2] != 0);
  for (int number = 0; number < pass.records.count; ++number) {
    const PassArray& array = pass.records.arrays[number];
    const std::byte* const source = from.of(array);
    std::byte* const target = to.of(array);
    int done = 0;
    if (shifts && array.axes > 0) {
      const Point turns{
          {static_cast<double>(image[0]), static_cast<double>(image[1]), static_cast<double>(image[2])}};
      const bool is_double = array.scalar == Scalar::float64;
      const int size = size_of(array.scalar);
      Point x{};
      for (int k = 0; k < 3; ++k) x.at[k] = k < array.axes ? load_real(source + k * size, is_double) : 0;
      for (int k = 0; k < 3; ++k) {
        if (k < array.axes)
          store_real(target + k * size, is_double,
                     pass.state->frame.moved(x.at[k], array.first_axis + k, turns));
      }
      done = array.axes * size;
    }
    array.in_words ? copy_value<std::uint32_t>(source, target, done, array.bytes)
                   : copy_value<std::uint8_t>(source, target, done, array.bytes);
  }
}

}  // namespace halocline::detail
