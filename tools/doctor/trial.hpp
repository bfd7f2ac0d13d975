// Tries one transport on a ring, with checked data.
#pragma once

#include "ring.hpp"
#include "survey.hpp"

namespace halocline::doctor {

/// Collective. For `automatic`, the detail says what was chosen and why.
inline Trial try_transport(const Communicator& comm, Transport transport) {
  constexpr double seconds_a_size = 0.05;
  constexpr double most_repeats = 200;
  if (transport != Transport::automatic) {
    const std::string obstacle = comm.why_not(transport);
    if (!obstacle.empty()) return {transport, Outcome::unavailable, obstacle};
  }
  Trial trial{transport};
  try {
    for (const std::int64_t bytes : {8, 64 << 10, 4 << 20}) {
      Ring ring(comm, transport, bytes);
      ring.check(0);
      ring.check(1);
      const double repeats = std::clamp(seconds_a_size / ring.time(1), 1.0, most_repeats);
      trial.timings.push_back({bytes, 1e6 * ring.time(static_cast<int>(repeats))});
      ring.check(2);
      if (transport != Transport::automatic) continue;
      trial.detail = detail::cat(to_string(ring.transfer().transport()), ": ", ring.transfer().info().reason);
    }
  } catch (const SetupError& error) {
    return {transport, Outcome::fails, error.what()};
  }
  return trial;
}

}  // namespace halocline::doctor
