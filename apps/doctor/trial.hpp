// Tries one transport on a ring, with checked data.
#pragma once

#include "ring.hpp"
#include "survey.hpp"

#include <halocline/detail/transport/backends.hpp>

#include <cstring>

namespace doctor {

/// Collective. Unless all sizes ran on `transport` alone, the detail says what carried each.
inline Trial time_transport(const hc::Communicator& comm, hc::Transport transport) {
  constexpr double seconds_a_batch = 0.02;
  constexpr int batches = 3;
  constexpr double most_repeats = 200;
  if (transport != hc::Transport::automatic) {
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
      const hc::PlanInfo& info = ring.transfer().info();
      trial.timings.push_back(
          {bytes, 1e6 * best, hc::to_string(info.transport), hc::to_string(info.between_nodes)});
      ring.check(2);
      // The other trials say why the rest were passed over.
      choices.push_back(info.route());
      if (info.route() != hc::to_string(transport))
        trial.detail = (transport == hc::Transport::automatic ? "chose " : "as ") + hc::detail::join(choices);
    }
  } catch (const hc::SetupError& error) {
    // Many healthy nodes have GPUs without peer access, and only a plan finds that out.
    const bool out_of_reach =
        transport == hc::Transport::peer && std::strstr(error.what(), "cannot reach the GPU") != nullptr;
    return {transport, out_of_reach ? Outcome::unavailable : Outcome::fails, error.what()};
  }
  return trial;
}

/// Collective. The same, and says if `auto` leaves the transport aside in this job.
inline Trial try_transport(const hc::Communicator& comm, hc::Transport transport) {
  Trial trial = time_transport(comm, transport);
  const hc::detail::Context& context = *hc::detail::context_of(comm);
  if (transport == hc::Transport::automatic || context.gpu_ranks() == 0) return trial;
  const std::string reason = context.backends->of(hc::detail::find_transport(transport)).why_not_unasked();
  if (!reason.empty())
    trial.detail += (trial.detail.empty() ? "" : "; ") + ("auto passes it over: " + reason);
  return trial;
}

}  // namespace doctor
