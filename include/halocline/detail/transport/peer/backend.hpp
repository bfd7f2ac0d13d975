// The peer transport's entry in the table.
#pragma once

#include <halocline/detail/transport/backends.hpp>
#include <halocline/detail/transport/peer/channel.hpp>

namespace halocline::detail {

class PeerBackend final : public Backend {
 public:
  using Backend::Backend;

  std::string why_not(bool /*inside_nodes*/) override { return why_kernels_cannot_wait(context_); }

  std::unique_ptr<Channel> make_channel(const PlanResources& plan,
                                        const std::optional<Collective>& /*collective*/) override {
    return std::unique_ptr<Channel>(new PeerChannel(plan, arenas_));
  }

 private:
  Vector<std::shared_ptr<PeerArena>> arenas_;
};

// In a collective every rank gets the whole of every other's data, so NCCL wins the large ones.
inline int peer_cost(const TrafficSummary& traffic) {
  constexpr std::int64_t largest_collective = 1 << 20;
  return traffic.collective && traffic.largest > largest_collective ? 35 : 10;
}

inline TransportEntry peer_entry() {
  return {.id = Transport::peer,
          .name = "peer",
          .reach = Reach::gpus_of_node,
          .blocks_host = false,
          .capturable = true,
          .packs = true,
          .collectives_as_links = true,
          .cost = peer_cost,
          .make = make_backend<PeerBackend>};
}

}  // namespace halocline::detail
