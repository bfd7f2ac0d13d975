// Where a rank's memory lives and its work runs.
#pragma once

#include <halocline/detail/core/gpu.hpp>

namespace halocline {

/// The CPU, or one of the GPUs that this process can see.
class Device {
 public:
  /// The CPU.
  constexpr Device() = default;
  /// The CPU.
  static constexpr Device cpu() { return {}; }
  /// The GPU with the CUDA number `ordinal`.
  /// @throws UsageError if that is negative.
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

/// The name of a device: "CPU" or "GPU 0".
inline std::string to_string(Device device) {
  return device.is_gpu() ? detail::cat("GPU ", device.ordinal()) : "CPU";
}

/// Makes a GPU current until the end of the scope. Does nothing for the CPU.
class DeviceGuard {
 public:
  /// Remembers the current GPU, and switches to `device`. Going back opens no GPU that was not open.
  explicit DeviceGuard(Device device) : scope_(device.ordinal()) {}

 private:
  detail::gpu::ScopedDevice scope_;
};

}  // namespace halocline
