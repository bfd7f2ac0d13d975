// The staged transport's entry in the table.
#pragma once

#include <halocline/detail/transport/backends.hpp>
#include <halocline/detail/transport/over_mpi/host_collective.hpp>
#include <halocline/detail/transport/staged/channel.hpp>

namespace halocline::detail {

class StagedBackend final : public Backend {
 public:
  using Backend::Backend;

  std::unique_ptr<Channel> make_channel(const PlanResources& plan,
                                        const std::optional<Collective>& collective) override {
    if (collective) return std::unique_ptr<Channel>(new HostCollective(plan, *collective));
    return std::unique_ptr<Channel>(new StagedChannel(plan));
  }
};

inline TransportEntry staged_entry() {
  return {.id = Transport::staged,
          .name = "staged",
          // It needs no time slice of another process, and no GPU at the other end.
          .cost =
              [](const TrafficSummary& traffic) {
                return traffic.gpu && (traffic.cpu || traffic.time_sliced) ? 40 : 60;
              },
          .make = make_backend<StagedBackend>};
}

}  // namespace halocline::detail
