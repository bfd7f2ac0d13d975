// The calls into the CUDA runtime. They compile without CUDA too, and then throw.
#pragma once

#include <halocline/core/error.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#if HALOCLINE_HAS_CUDA
#include <cuda_runtime_api.h>
#define HALOCLINE_CUDA(call) ::halocline::detail::gpu::check((call), #call, __FILE__, __LINE__)
// For calls whose failure the caller handles, and for destructors.
#define HALOCLINE_CUDA_OK(call) ::halocline::detail::gpu::succeeded(call)
#else
struct CUstream_st;
struct CUevent_st;
struct CUgraphExec_st;
#define HALOCLINE_CUDA(call) ::halocline::detail::gpu::absent()
#define HALOCLINE_CUDA_OK(call) ::halocline::detail::gpu::succeeded()
#endif

namespace halocline::detail {

// Set when the watchdog has given up. Work may then be stuck on the GPU for ever, so destructors leak
// what they could only free by waiting.
inline std::atomic<bool> job_failed{false};

namespace gpu {

using StreamHandle = CUstream_st*;
using EventHandle = CUevent_st*;
using Uuid = std::array<unsigned char, 16>;
using IpcHandle = std::array<char, 64>;

enum class MemoryKind { host, pinned, device, managed };

struct PointerInfo {
  MemoryKind kind = MemoryKind::host;
  int ordinal = -1;
  std::uintptr_t end = 0;  // of the allocation, or 0 where that is unknown
  bool plain = false;      // from cudaMalloc, so that any GPU-aware MPI can take it
};

// As nvidia-smi writes it.
inline std::string to_text(const Uuid& uuid) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += "0123456789abcdef"[uuid[i] / 16];
    text += "0123456789abcdef"[uuid[i] % 16];
  }
  return text;
}

#if HALOCLINE_HAS_CUDA

[[noreturn]] void fail(cudaError_t status, std::string_view call, const char* file, int line);

#if HALOCLINE_DEFINITIONS
[[gnu::noinline]] HALOCLINE_DEFINE void fail(cudaError_t status, std::string_view call, const char* file,
                                             int line) {
  cudaGetLastError();
  const std::string text = cat(call.substr(0, call.find('(')), " failed: ", cudaGetErrorString(status), " (",
                               cudaGetErrorName(status), ") at ", file, ":", line);
  if (status == cudaErrorMemoryAllocation) throw MemoryError(text);
  throw CudaError(text);
}
#endif

inline void check(cudaError_t status, const char* call, const char* file, int line) {
  if (status != cudaSuccess) fail(status, call, file, line);
}

// Clears the error, which the application would otherwise find with cudaGetLastError.
inline bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

inline bool finished(cudaError_t status) {
  if (status == cudaErrorNotReady) return succeeded(status);
  check(status, "Earlier work on the GPU", __FILE__, __LINE__);
  return true;
}

inline bool idle(StreamHandle stream) { return finished(cudaStreamQuery(stream)); }
inline bool reached(EventHandle event) { return finished(cudaEventQuery(event)); }

inline bool capturing(StreamHandle stream) {
  cudaStreamCaptureStatus status{};
  HALOCLINE_CUDA(cudaStreamIsCapturing(stream, &status));
  return status != cudaStreamCaptureStatusNone;
}

inline Uuid uuid(int ordinal) {
  cudaDeviceProp properties{};
  HALOCLINE_CUDA(cudaGetDeviceProperties(&properties, ordinal));
  Uuid id{};
  __builtin_memcpy(id.data(), &properties.uuid, id.size());
  return id;
}

// Whether this process reaches the GPU through MPS, so that its kernels overlap those of others.
inline bool under_mps(int ordinal) {
  constexpr int mps_enabled = 133;  // cudaDevAttrMpsEnabled, which headers before 12.3 lack
  int value = 0;
  return succeeded(cudaDeviceGetAttribute(&value, static_cast<cudaDeviceAttr>(mps_enabled), ordinal)) &&
         value != 0;
}

// Reads a CUpointer_attribute. The runtime hands out the driver's function, so libcuda is not linked.
inline bool driver_attribute(void* value, int attribute, const void* pointer) {
  using Function = int (*)(void*, int, unsigned long long);
  static const auto function = [] {
    void* address = nullptr;
#if CUDART_VERSION >= 12050
    succeeded(cudaGetDriverEntryPointByVersion("cuPointerGetAttribute", &address, 12000, cudaEnableDefault));
#else
    succeeded(cudaGetDriverEntryPoint("cuPointerGetAttribute", &address, cudaEnableDefault));
#endif
    return reinterpret_cast<Function>(address);
  }();
  return function != nullptr && function(value, attribute, reinterpret_cast<std::uintptr_t>(pointer)) == 0;
}

inline PointerInfo inspect(const void* pointer) {
  constexpr int is_legacy_ipc_capable = 10;
  constexpr int range_start = 11;
  constexpr int range_size = 12;
  cudaPointerAttributes attributes{};
  PointerInfo info;
  if (!succeeded(cudaPointerGetAttributes(&attributes, pointer))) return info;
  if (attributes.type == cudaMemoryTypeUnregistered) return info;
  info.kind = attributes.type == cudaMemoryTypeHost      ? MemoryKind::pinned
              : attributes.type == cudaMemoryTypeManaged ? MemoryKind::managed
                                                         : MemoryKind::device;
  info.ordinal = attributes.device;
  unsigned long long start = 0;
  unsigned long long size = 0;
  unsigned long long legacy = 0;
  if (info.kind != MemoryKind::pinned && driver_attribute(&start, range_start, pointer) &&
      driver_attribute(&size, range_size, pointer)) {
    info.end = start + size;
  }
  info.plain = info.kind == MemoryKind::device && driver_attribute(&legacy, is_legacy_ipc_capable, pointer) &&
               legacy != 0;
  return info;
}

#else

[[noreturn]] inline void absent() { misuse("a GPU was asked for, but this program was built without CUDA"); }
inline bool succeeded() { return false; }
inline bool idle(StreamHandle) { absent(); }
inline bool reached(EventHandle) { absent(); }
inline bool capturing(StreamHandle) { absent(); }
inline Uuid uuid(int) { absent(); }
inline bool under_mps(int) { absent(); }
inline PointerInfo inspect(const void*) { return {}; }

#endif

// The number of visible GPUs: 0 without a driver or without CUDA.
inline int count() {
  int visible = 0;
  return HALOCLINE_CUDA_OK(cudaGetDeviceCount(&visible)) ? visible : 0;
}

inline int current() {
  int ordinal = 0;
  HALOCLINE_CUDA(cudaGetDevice(&ordinal));
  return ordinal;
}

inline void make_current([[maybe_unused]] int ordinal) { HALOCLINE_CUDA(cudaSetDevice(ordinal)); }

inline int multiprocessors([[maybe_unused]] int ordinal) {
  int value = 0;
  HALOCLINE_CUDA(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, ordinal));
  return value;
}

}  // namespace gpu
}  // namespace halocline::detail
