// The mpi transport's entry in the table.
#pragma once

#include <halocline/detail/transport/backends.hpp>
#include <halocline/detail/transport/mpi/channel.hpp>
#include <halocline/detail/transport/mpi/probe.hpp>
#include <halocline/detail/transport/over_mpi/host_collective.hpp>

namespace halocline::detail {

class MpiBackend final : public Backend {
 public:
  using Backend::Backend;

  // Collective the first time.
  const MpiProbe& probe() {
    if (probe_) return *probe_;
    if (const std::optional<bool> given = context_.settings.gpu_aware_mpi) {
      return probe_.emplace(MpiProbe{.gpu_aware = *given ? Answer::yes : Answer::no,
                                     .evidence = "set by the user (HALOCLINE_GPU_AWARE_MPI)"});
    }
    context_.group.step("asking whether MPI is GPU-aware");
    return probe_.emplace(probe_mpi(context_.group, context_.settings.devices, context_.topology.node()));
  }

  std::string why_not(bool inside_nodes) override {
    if (context_.gpu_ranks() == 0) return {};
    const MpiProbe& found = probe();
    if (found.gpu_aware == Answer::yes) return {};
    // Hidden GPUs leave the inside of a node untested, which is no reason to do without the network.
    if (found.gpu_aware == Answer::unknown && found.between_nodes == Answer::yes && !inside_nodes) return {};
    return cat(found.gpu_aware == Answer::no ? "this MPI is not GPU-aware: "
                                             : "this MPI is not known to be GPU-aware: ",
               found.evidence);
  }

  std::unique_ptr<Channel> make_channel(const PlanResources& plan,
                                        const std::optional<Collective>& collective) override {
    if (collective) return std::unique_ptr<Channel>(new HostCollective(plan, *collective));
    return std::unique_ptr<Channel>(new MpiChannel(plan));
  }

 private:
  std::optional<MpiProbe> probe_;
};

// The sizes are near the crossovers that benchmarks/measure finds on one GPU.
inline int mpi_cost(const TrafficSummary& traffic) {
  constexpr std::int64_t beats_staging = 1 << 20;
  constexpr std::int64_t beats_nccl_in_a_node = 256 << 10;
  const bool is_large = traffic.cpu || traffic.time_sliced
                            ? traffic.largest >= beats_staging
                            : !traffic.far && traffic.largest >= beats_nccl_in_a_node;
  return !traffic.gpu || (is_large && !traffic.collective) ? 20 : 50;
}

inline TransportEntry mpi_entry() {
  return {.id = Transport::mpi,
          .name = "mpi",
          // GPU-aware MPIs fail on managed, pool and VMM memory in many ways.
          .needs_plain_memory = true,
          .cost = mpi_cost,
          .make = make_backend<MpiBackend>};
}

// Collective the first time.
inline const MpiProbe& mpi_probe_of(const Backends& backends) {
  return static_cast<MpiBackend&>(backends.of(find_transport(Transport::mpi))).probe();
}

}  // namespace halocline::detail
