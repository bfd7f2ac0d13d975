// Tries one transport on a ring, with checked data.
#pragma once

#include "ring.hpp"
#include "survey.hpp"

#include <cstring>

namespace halocline::doctor {

/// Collective. For `automatic`, the detail says what was chosen at each size.
inline Trial try_transport(const Communicator& comm, Transport transport) {
  constexpr double seconds_a_batch = 0.02;
  constexpr int batches = 3;
  constexpr double most_repeats = 200;
  if (transport != Transport::automatic) {
    const std::string obstacle = comm.why_not(transport);
    if (!obstacle.empty()) return {transport, Outcome::unavailable, obstacle};
  }
  Trial trial{transport};
  std::vector<std::string> choices;
  try {
    for (const std::int64_t bytes : {8, 64 << 10, 4 << 20}) {
      Ring ring(comm, transport, bytes);
      ring.check(0);
      ring.check(1);
      // The best batch, because another job on the node can spoil one.
      double best = ring.time(1);
      for (int batch = 0; batch < batches; ++batch) {
        best = std::min(best,
                        ring.time(static_cast<int>(std::clamp(seconds_a_batch / best, 1.0, most_repeats))));
      }
      const PlanInfo& info = ring.transfer().info();
      trial.timings.push_back({bytes, 1e6 * best, to_string(info.transport), to_string(info.between_nodes)});
      ring.check(2);
      if (transport != Transport::automatic) {
        if (info.route() != to_string(transport)) trial.detail = "as " + info.route();
        continue;
      }
      // The other trials say why the rest were passed over.
      choices.push_back(info.route());
      trial.detail = "chose " + detail::join(choices);
    }
  } catch (const SetupError& error) {
    // Many healthy nodes have GPUs without peer access, and only a plan finds that out.
    const bool out_of_reach =
        transport == Transport::peer && std::strstr(error.what(), "cannot reach the GPU") != nullptr;
    return {transport, out_of_reach ? Outcome::unavailable : Outcome::fails, error.what()};
  }
  return trial;
}

}  // namespace halocline::doctor
