// What the tests of slips share: the ranks as a ring, and arrays whose values tell where they are from.
#pragma once

#include "library/support.hpp"

namespace testing {

using Doubles = std::vector<double>;

inline int left() { return (world().rank() + world().size() - 1) % world().size(); }
inline int right() { return (world().rank() + 1) % world().size(); }

inline void put(hc::Stream stream, const Doubles& values, hc::Span<double> to) {
  hc::copy(world().device(), stream, values, to);
  world().synchronize(stream);
}

inline Doubles get(hc::Stream stream, hc::Span<const double> from) {
  Doubles values(from.size());
  hc::copy(world().device(), stream, from, values);
  world().synchronize(stream);
  return values;
}

// Gives `to` this rank's values for `step`.
inline void stamp(hc::Stream stream, hc::Span<double> to, int step) {
  put(stream, pattern<double>(to.size(), world().rank(), step), to);
}

inline hc::Transfer ring_of(hc::Span<const double> out, hc::Span<double> in,
                            const hc::PlanOptions& options = {}) {
  return {world(), {hc::send(out, {.to = right()}), hc::receive(in, {.from = left()})}, options};
}

// `owned` elements, and as many ghosts, of which number i mirrors element i + `turn` of the rank to the left.
inline hc::IndexMap ring_map(std::size_t owned, std::size_t turn = 0) {
  hc::IndexList list{.rank = right()};
  for (std::size_t i = 0; i < owned; ++i)
    list.indices.push_back(static_cast<std::int64_t>((i + turn) % owned));
  return hc::IndexMap::from_sends(world(), owned, std::vector{list});
}

// An array of `size` that was stamped for `step`, after an exchange on that map.
inline Doubles after_ring_map(std::size_t size, std::size_t turn, int step) {
  Doubles values = pattern<double>(size, world().rank(), step);
  const Doubles theirs = pattern<double>(size, left(), step);
  for (std::size_t i = 0; i < size / 2; ++i) values[size / 2 + i] = theirs[(i + turn) % (size / 2)];
  return values;
}

inline constexpr std::size_t line_cells = 6;

inline hc::Grid<1> line() {
  return {world(), {.cells = {static_cast<std::int64_t>(line_cells) * world().size()}, .periodic = {true}}};
}

// A field of line() that was stamped for `step`, after an exchange.
inline Doubles after_line_halo(int step) {
  Doubles values = pattern<double>(line_cells + 2, world().rank(), step);
  values.front() = pattern<double>(line_cells + 2, left(), step)[line_cells];
  values.back() = pattern<double>(line_cells + 2, right(), step)[1];
  return values;
}

}  // namespace testing
