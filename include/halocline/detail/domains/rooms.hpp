// How much room a rank's arrays and messages get. The two ends of a link know the same counts, and so come to
// the same room without a word.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/domains/neighbours.hpp>

namespace halocline::detail {

struct Rooms {
  using OfLink = std::array<std::int64_t, 2>;  // for what is sent and for what arrives

  std::int64_t all = 0;  // owned particles and ghosts
  std::int64_t owned = 0;
  std::array<Vector<OfLink>, 2> links;  // by phase; link 0 has none

  bool operator==(const Rooms&) const = default;

  [[nodiscard]] std::int64_t of_links(Phase phase, int side) const {
    std::int64_t sum = 0;
    for (const OfLink& link : links[phase]) sum += link[static_cast<std::size_t>(side)];
    return sum;
  }
};

struct RoomPolicy {
  double spare = 0;
  std::int64_t spare_particles = 0;

  // The root covers the chance ups and downs of a small count.
  [[nodiscard]] std::int64_t ample(std::int64_t count) const {
    const auto real = static_cast<double>(count);
    return round_up(count + std::llround(std::fma(real, spare, 4 * std::sqrt(real))) + spare_particles, 16);
  }

  // A room grows once half of what it had to spare is gone, so that a captured rebuild always finds some.
  [[nodiscard]] std::int64_t at_least(std::int64_t room, std::int64_t count) const {
    return 2 * room < count + ample(count) ? ample(count) : room;
  }

  // It shrinks only when it is `slack` times too large, since each change connects the ranks anew.
  [[nodiscard]] std::int64_t fitted(std::int64_t room, std::int64_t count, std::int64_t slack = 2) const {
    constexpr std::int64_t negligible = 256;
    return room > slack * ample(count) + negligible ? ample(count) : at_least(room, count);
  }
};

}  // namespace halocline::detail
