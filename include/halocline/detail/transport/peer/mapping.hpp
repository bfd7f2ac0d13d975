// Reaching another rank's GPU memory: by CUDA IPC between processes, and by peer access inside one.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/core/map.hpp>
#include <halocline/detail/core/process_state.hpp>

#include <mutex>

namespace halocline::detail {

// What another rank needs to reach an allocation.
struct ExportedMemory {
  gpu::IpcHandle handle{};
  std::byte* address = nullptr;
  int ordinal = 0;
};

inline ExportedMemory export_memory(const Allocation& allocation, bool same_process) {
  ExportedMemory exported{.address = allocation.block(), .ordinal = allocation.device().ordinal()};
  if (same_process) return exported;
  const DeviceGuard guard(allocation.device());
  HALOCLINE_CUDA(
      cudaIpcGetMemHandle(reinterpret_cast<cudaIpcMemHandle_t*>(exported.handle.data()), allocation.block()));
  return exported;
}

// The first byte of the allocation's block, as `device` reaches it. Opening is slow, so plans share what is
// open.
inline std::shared_ptr<std::byte> map_memory(Device device, const ExportedMemory& exported,
                                             bool same_process) {
  const DeviceGuard guard(device);
  if (same_process) {
#if HALOCLINE_HAS_CUDA
    if (exported.ordinal != device.ordinal()) {
      const cudaError_t status = cudaDeviceEnablePeerAccess(exported.ordinal, 0);
      if (!gpu::succeeded(status) && status != cudaErrorPeerAccessAlreadyEnabled) {
        gpu::fail(status, "cudaDeviceEnablePeerAccess", __FILE__, __LINE__);
      }
    }
#endif
    return {std::shared_ptr<void>(), exported.address};
  }
  struct OpenMappings {
    std::mutex mutex;
    Map<std::pair<int, gpu::IpcHandle>, std::weak_ptr<std::byte>> by_gpu_and_handle;
  };
  auto& open = process_wide<OpenMappings>();
  const std::lock_guard lock(open.mutex);
  open.by_gpu_and_handle.erase_if([](const auto& entry) { return entry.value.expired(); });
  std::weak_ptr<std::byte>& known = open.by_gpu_and_handle[{device.ordinal(), exported.handle}];
  if (auto mapping = known.lock()) return mapping;
  void* address = nullptr;
  HALOCLINE_CUDA(cudaIpcOpenMemHandle(&address,
                                      *reinterpret_cast<const cudaIpcMemHandle_t*>(exported.handle.data()),
                                      cudaIpcMemLazyEnablePeerAccess));
  std::shared_ptr<std::byte> mapping(static_cast<std::byte*>(address),
                                     [device]([[maybe_unused]] std::byte* mapped) {
                                       // A mapping belongs to the context that opened it.
                                       const gpu::ScopedDevice scope(device.ordinal(), std::nothrow);
                                       if (!job_has_failed())
                                         HALOCLINE_CUDA_OK(cudaIpcCloseMemHandle(mapped));
                                     });
  known = mapping;
  return mapping;
}

}  // namespace halocline::detail
