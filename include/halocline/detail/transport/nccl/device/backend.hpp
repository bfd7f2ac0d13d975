// The nccl-device transport's entry in the table, and its start.
#pragma once

#include <halocline/detail/transport/nccl/backend.hpp>

#if HALOCLINE_HAS_NCCL_DEVICE
#include <halocline/detail/transport/nccl/device/channel.hpp>
#endif

namespace halocline::detail {

#if HALOCLINE_HAS_NCCL_DEVICE
class NcclDeviceBackend final : public Backend {
 public:
  using Backend::Backend;

  std::string why_not(bool inside_nodes) override {
    if (!obstacle_) obstacle_ = start(inside_nodes);
    return obstacle_->empty() ? pool_->fault : *obstacle_;
  }

  std::unique_ptr<Channel> make_channel(const PlanResources& plan,
                                        const std::optional<Collective>& /*collective*/) override {
    return std::unique_ptr<Channel>(new WindowChannel(plan, *pool_));
  }

 private:
  // Collective. Returns why it failed.
  std::string start(bool inside_nodes) try {
    if (std::string reason = why_kernels_cannot_wait(context_); !reason.empty()) return reason;
    auto& nccl = static_cast<NcclBackend&>(context_.backends->of(find_transport(Transport::nccl)));
    if (std::string reason = nccl.why_not(inside_nodes); !reason.empty()) return reason;
    if (nccl_version() < NCCL_VERSION_CODE) {
      return cat("this program has loaded NCCL ", nccl_version_text(),
                 ", which is older than the headers of ", NCCL_MAJOR, ".", NCCL_MINOR, ".", NCCL_PATCH,
                 " that it was built with");
    }
    context_.group.step("starting NCCL's device API");
    pool_.emplace(context_, nccl.communicators());
    pool_->network.start();
    return {};
  } catch (const SetupError& error) {
    return error.what();
  }

  std::optional<std::string> obstacle_;
  std::optional<WindowPool> pool_;
};
#else
class NcclDeviceBackend final : public Backend {
 public:
  using Backend::Backend;

  std::string why_not(bool /*inside_nodes*/) override {
    return "this program was built without it (-DHALOCLINE_NCCL_DEVICE=ON adds it)";
  }
  std::unique_ptr<Channel> make_channel(const PlanResources& /*plan*/,
                                        const std::optional<Collective>& /*collective*/) override {
    return nullptr;
  }
};
#endif

// It is timed against `nccl` and `proxy`. Its collectives join all pairs of ranks, so it is no rival there.
template <bool is_built>
int nccl_device_cost(const TrafficSummary& traffic) {
  const bool is_rival =
      is_built && traffic.gpu && !traffic.cpu && !traffic.time_sliced && !traffic.collective;
  return is_rival ? 31 : TransportEntry::last_resort + 2;
}

inline TransportEntry nccl_device_entry() {
  return {.id = Transport::nccl_device,
          .name = "nccl-device",
          .reach = Reach::gpus,
          .blocks_host = false,
          .capturable = true,
          .packs = true,
          .collectives_as_links = true,
          .can_be_interrupted = true,
          .cost = nccl_device_cost<HALOCLINE_HAS_NCCL_DEVICE != 0>,
          .make = make_backend<NcclDeviceBackend>};
}

}  // namespace halocline::detail
