// The choice of transport. Everything here is the same on all ranks.
#pragma once

#include <halocline/detail/exchange/links.hpp>
#include <halocline/exchange/options.hpp>

namespace halocline::detail {

// Whether the peer transport can carry a link.
inline bool is_near(const Context& context, int local, const RemoteRank& peer) {
  return peer.gpu && context.device(local).is_gpu() && peer.node == context.topology.node();
}

// What the messages of a whole plan are like.
struct TrafficSummary {
  bool gpu = false;          // some end is on a GPU
  bool cpu = false;          // some end is on the CPU
  bool near = false;         // some link is between GPUs of one node
  bool far = false;          // some link is not
  std::int64_t largest = 0;  // bytes from one rank to another
};

inline TrafficSummary summarise_traffic(Context& context, const PlanSpec& spec,
                                        const std::vector<std::vector<Link>>& links) {
  std::array<std::int64_t, 5> most{};
  auto& [gpu, cpu, near, far, largest] = most;
  for (int local = 0; local < context.local_size(); ++local) {
    for (const Link& link : links[static_cast<std::size_t>(local)]) {
      (context.device(local).is_gpu() ? gpu : cpu) = 1;
      if (link.peer.rank == context.rank(local)) continue;
      (is_near(context, local, link.peer) ? near : far) = 1;
      std::int64_t bytes = 0;
      for (const Part& part : link.sends.parts) bytes += part.bytes;
      largest = std::max(largest, bytes);
    }
  }
  most = context.control.max(most);
  if (gpu + cpu == 0) {
    gpu = context.gpu_ranks() > 0;
    if (spec.collective && spec.collective->bytes > 0) {
      cpu = context.gpu_ranks() < context.control.ranks();
      far = context.control.ranks() > 1;
      largest = spec.collective->bytes;
    }
  }
  return {gpu != 0, cpu != 0, near != 0, far != 0, largest};
}

struct Route {
  bool peer = false;
  Transport wire = Transport::automatic;  // automatic where the peer transport carries everything

  [[nodiscard]] Transport inside_nodes() const { return peer ? Transport::peer : wire; }
  [[nodiscard]] Transport between_nodes() const {
    return wire == Transport::automatic ? Transport::peer : wire;
  }
  [[nodiscard]] bool blocks_host() const { return wire == Transport::mpi || wire == Transport::staged; }
  [[nodiscard]] std::string name() const {
    return peer && wire != Transport::automatic ? "peer + " + to_string(wire) : to_string(inside_nodes());
  }
  friend bool operator==(const Route&, const Route&) = default;
};

// The rules for untuned `automatic`. docs/transports.md has the measurements behind the sizes.
inline std::array<Transport, 3> wires_by_preference(const Context& context, const TrafficSummary& traffic,
                                                    bool collective) {
  using enum Transport;
  if (!traffic.gpu) return {mpi, staged, nccl};
  if (traffic.cpu || !context.time_sliced.empty()) {
    constexpr std::int64_t mpi_beats_staging = 1 << 20;
    if (traffic.largest >= mpi_beats_staging && !collective) return {mpi, staged, nccl};
    return {staged, mpi, nccl};
  }
  constexpr std::int64_t mpi_beats_nccl = 256 << 10;
  if (!traffic.far && traffic.largest >= mpi_beats_nccl && !collective) return {mpi, nccl, staged};
  return {nccl, mpi, staged};
}

// The routes that fit `wanted`, best first.
inline std::vector<Route> candidates(const Context& context, const TrafficSummary& traffic, bool collective,
                                     Transport wanted) {
  if (wanted != Transport::automatic && wanted != Transport::peer) return {{false, wanted}};
  if (wanted == Transport::peer && (!traffic.gpu || !traffic.far)) return {{true}};
  const auto wires = wires_by_preference(context, traffic, collective);
  std::vector<Route> routes;
  if (traffic.gpu && !traffic.far) routes.push_back({true});
  for (const Transport wire : wires) {
    if (traffic.far && (traffic.near || wanted == Transport::peer)) routes.push_back({true, wire});
  }
  if (wanted == Transport::peer) return routes;
  for (const Transport wire : wires) routes.push_back({false, wire});
  // On the peer transport every rank of a collective gets the whole of every other's data.
  constexpr std::int64_t nccl_beats_peer = 1 << 20;
  if (collective && routes.size() > 1 && routes[1].wire == Transport::nccl &&
      traffic.largest > nccl_beats_peer)
    std::swap(routes[0], routes[1]);
  return routes;
}

// Collective. Why `route` cannot run, after the name of the transport at fault; empty if it can.
inline std::string obstacle(Context& context, const TrafficSummary& traffic, const Route& route,
                            const PlanOptions& options) {
  for (const Transport transport : {route.inside_nodes(), route.between_nodes()}) {
    const bool needs_gpus = transport == Transport::nccl || transport == Transport::peer;
    const bool only_gpus =
        transport == Transport::nccl || (transport == Transport::peer && options.transport == transport);
    std::string reason;
    if (!traffic.gpu && !context.settings.is_disabled(transport)) {
      reason = needs_gpus ? "it moves GPU memory, and these ranks run on the CPU" : "";
    } else if (traffic.cpu && only_gpus) {
      reason = "a rank without a GPU takes part";
    } else if (transport == Transport::peer && traffic.far && !traffic.near) {
      reason = "the ranks that exchange are not on one node";
    } else if (options.capturable && !needs_gpus) {
      reason = "it blocks the host, so it cannot be captured in a graph";
    } else {
      reason = context.obstacle(transport);
    }
    if (!reason.empty()) return cat(to_string(transport), ": ", reason);
  }
  return {};
}

}  // namespace halocline::detail
