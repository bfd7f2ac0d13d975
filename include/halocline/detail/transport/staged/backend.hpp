// The staged transport's entry in the table.
#pragma once

#include <halocline/detail/transport/backends.hpp>
#include <halocline/detail/transport/over_mpi/host_collective.hpp>
#include <halocline/detail/transport/staged/channel.hpp>

namespace halocline::detail {

class StagedBackend final : public Backend {
 public:
  std::unique_ptr<Channel> make_channel(const PlanResources& plan,
                                        const std::optional<Collective>& collective) override {
    if (collective) return std::make_unique<HostCollective>(plan, *collective);
    return std::make_unique<StagedChannel>(plan);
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
          .make = [](Context&) -> std::unique_ptr<Backend> { return std::make_unique<StagedBackend>(); }};
}

}  // namespace halocline::detail
