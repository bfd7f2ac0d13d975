// Where a rank's memory lives and its work runs.
#pragma once

#include <halocline/detail/core/gpu.hpp>

#include <optional>
#include <vector>

namespace halocline {

/// The CPU, or one of the GPUs that this process can see.
class Device {
 public:
  /// The CPU.
  constexpr Device() = default;
  /// The CPU.
  static constexpr Device cpu() { return {}; }
  /// The GPU with this CUDA ordinal.
  static Device gpu(int ordinal) {
    if (ordinal < 0) detail::misuse("a GPU's ordinal cannot be ", ordinal);
    Device device;
    device.ordinal_ = ordinal;
    return device;
  }

  /// Whether this is a GPU.
  [[nodiscard]] constexpr bool is_gpu() const { return ordinal_ >= 0; }
  /// The CUDA ordinal, or -1 for the CPU.
  [[nodiscard]] constexpr int ordinal() const { return ordinal_; }
  /// Compares ordinals, which mean nothing to another process.
  friend constexpr bool operator==(Device, Device) = default;

 private:
  int ordinal_ = -1;
};

/// "CPU" or "GPU 0".
inline std::string to_string(Device device) {
  return device.is_gpu() ? detail::cat("GPU ", device.ordinal()) : "CPU";
}

/// Makes a GPU current until the end of the scope. Does nothing for the CPU.
class DeviceGuard {
 public:
  /// Remembers the current GPU, and switches to `device`.
  explicit DeviceGuard(Device device) {
    if (!device.is_gpu()) return;
    const int current = detail::gpu::current();
    if (current == device.ordinal()) return;
    detail::gpu::make_current(device.ordinal());
    previous_ = current;
  }
  ~DeviceGuard() {
    if (previous_ >= 0) HALOCLINE_CUDA_OK(cudaSetDevice(previous_));
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  int previous_ = -1;
};

namespace detail {

// The devices that the living Runtime chose for this process.
inline std::optional<std::vector<Device>>& runtime_devices() {
  static std::optional<std::vector<Device>> devices;
  return devices;
}

}  // namespace detail
}  // namespace halocline
