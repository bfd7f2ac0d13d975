// A communicator's options, with the variables and the defaults filled in.
#pragma once

#include <halocline/comm/communicator_options.hpp>
#include <halocline/detail/context/topology.hpp>
#include <halocline/detail/core/process_state.hpp>
#include <halocline/detail/core/variables.hpp>

namespace halocline::detail {

// The devices that the living Runtime chose for this process.
inline std::optional<Vector<Device>>& runtime_devices() {
  struct RuntimeDevices {
    std::optional<Vector<Device>> chosen;
  };
  return process_wide<RuntimeDevices>().chosen;
}

struct Settings {
  Vector<Device> devices;
  Vector<NcclHandle> adopted;
  Transport transport = Transport::automatic;
  double timeout = no_timeout;
  std::optional<bool> gpu_aware_mpi;
  std::optional<std::int64_t> proxy_gpu_bytes;
  std::string node;
  std::string dump_plans;  // a folder
  unsigned disabled = 0;   // a bit for each Transport
  bool proxy_join = false;
  bool tune = false;
  bool log = false;
  bool assume_separate_gpus = false;
  Sharing sharing;

  [[nodiscard]] bool is_disabled(Transport which) const {
    const auto bit = static_cast<unsigned>(which);
    return bit < 32 && ((disabled >> bit) & 1U) != 0;
  }

  // What must be equal on all ranks, since it decides which collectives they enter.
  [[nodiscard]] std::string shared_part() const {
    Vector<std::string> off;
    for (const Transport which : transports) {
      if (is_disabled(which)) off.push_back(to_string(which));
    }
    return cat("{transport ", to_string(transport), ", disabled [", join(off), "], tune ",
               tune ? "yes" : "no", ", GPU-aware MPI ",
               gpu_aware_mpi ? (*gpu_aware_mpi ? "yes" : "no") : "probed", ", NCCL ",
               adopted.empty() ? "made" : "adopted", proxy_gpu_bytes ? ", proxy from GPU memory" : "",
               proxy_join ? ", proxy joins messages" : "", dump_plans.empty() ? "" : ", plans dumped", "}");
  }
};

inline Vector<Device> default_devices() {
  if (const auto& chosen = runtime_devices()) return *chosen;
  const auto kind = env_name<DeviceKind>("HALOCLINE_DEVICE", device_kind_names);
  std::string complaint;
  if (kind != DeviceKind::cpu && gpu::count(&complaint) > 0) return {Device::gpu(gpu::current())};
  if (kind == DeviceKind::gpu)
    misuse("HALOCLINE_DEVICE is gpu, but there is no GPU on ", host_name(), complaint);
  return {Device::cpu()};
}

inline Settings resolve(const CommunicatorOptions& options) {
  if ((configurations_seen & (configurations_seen - 1)) != 0) {
    misuse(
        "the files of this program were compiled with different HALOCLINE_HAS_CUDA, HALOCLINE_HAS_NCCL "
        "or HALOCLINE_HAS_NCCL_DEVICE: give all of them the same include paths and definitions");
  }
  Settings settings;
  settings.devices = options.devices.empty() ? default_devices() : Vector<Device>(options.devices);
  settings.adopted = options.nccl;
  const int ranks = static_cast<int>(settings.devices.size());
  if (ranks > max_local_ranks) misuse("a process can own at most ", max_local_ranks, " ranks, not ", ranks);
  if (!options.nccl.empty())
    expect_per_rank("an NCCL communicator", static_cast<int>(options.nccl.size()), ranks);
  settings.transport =
      options.transport != Transport::automatic
          ? options.transport
          : env_name<Transport>("HALOCLINE_TRANSPORT", transport_names).value_or(Transport::automatic);
  settings.timeout =
      options.timeout ? *options.timeout : env_seconds("HALOCLINE_TIMEOUT").value_or(no_timeout);
  if (!(settings.timeout >= 0))
    misuse("the timeout is ", settings.timeout, ", but must be 0 or more seconds");
  settings.gpu_aware_mpi =
      options.gpu_aware_mpi ? options.gpu_aware_mpi : env_flag("HALOCLINE_GPU_AWARE_MPI");
  settings.proxy_gpu_bytes = env_bytes("HALOCLINE_PROXY_GPU_BYTES");
  settings.proxy_join = env_flag("HALOCLINE_PROXY_JOIN").value_or(false);
  settings.node = options.node.empty() ? env("HALOCLINE_NODE").value_or("") : options.node;
  settings.dump_plans = env("HALOCLINE_DUMP_PLANS").value_or("");
  settings.disabled = env_transports("HALOCLINE_DISABLE");
  settings.tune = env_flag("HALOCLINE_TUNE").value_or(false);
  settings.log = env_flag("HALOCLINE_LOG").value_or(false);
  settings.assume_separate_gpus = options.assume_separate_gpus
                                      ? *options.assume_separate_gpus
                                      : env_flag("HALOCLINE_ASSUME_SEPARATE_GPUS").value_or(false);
  return settings;
}

}  // namespace halocline::detail
