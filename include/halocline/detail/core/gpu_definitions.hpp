// The functions that gpu.hpp declares.
#pragma once

#include <halocline/detail/core/gpu.hpp>

#include <algorithm>

#if HALOCLINE_HAS_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
HALOCLINE_DEFINE halocline::detail::gpu::TraceRange::TraceRange(const char* name) { nvtxRangePushA(name); }
HALOCLINE_DEFINE halocline::detail::gpu::TraceRange::~TraceRange() { nvtxRangePop(); }
#else
HALOCLINE_DEFINE halocline::detail::gpu::TraceRange::TraceRange(const char* /*name*/) {}
HALOCLINE_DEFINE halocline::detail::gpu::TraceRange::~TraceRange() {}  // NOLINT(modernize-use-equals-default)
#endif

namespace halocline::detail::gpu {

#if HALOCLINE_HAS_CUDA

HALOCLINE_DEFINE void fail(cudaError_t status, std::string_view call, const char* file, int line) {
  cudaGetLastError();
  const std::string text = cat(call.substr(0, call.find('(')), " failed: ", cudaGetErrorString(status), " (",
                               cudaGetErrorName(status), ") at ", file, ":", line);
  if (status == cudaErrorMemoryAllocation) throw MemoryError(text);
  throw CudaError(text);
}

// The runtime hands out the driver's functions, so libcuda is not linked. All of them return 0 for success.
template <class... Arguments>
auto* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  HALOCLINE_CUDA(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault));
#else
  HALOCLINE_CUDA(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
  return address != nullptr ? reinterpret_cast<int (*)(Arguments...)>(address)
                            : +[](Arguments...) { return -1; };
}

// Reads a CUpointer_attribute.
inline bool driver_attribute(void* value, int attribute, const void* pointer) {
  static const auto read = driver_function<void*, int, unsigned long long>("cuPointerGetAttribute");
  return read(value, attribute, reinterpret_cast<std::uintptr_t>(pointer)) == 0;
}

HALOCLINE_DEFINE PointerInfo inspect(const void* pointer) {
  constexpr int is_legacy_ipc_capable = 10;
  constexpr int range_start = 11;
  constexpr int range_size = 12;
  cudaPointerAttributes attributes{};
  PointerInfo info;
  HALOCLINE_CUDA(cudaPointerGetAttributes(&attributes, pointer));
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
    info.begin = start;
    info.end = start + size;
  }
  info.plain = info.kind == MemoryKind::device && driver_attribute(&legacy, is_legacy_ipc_capable, pointer) &&
               legacy != 0;
  return info;
}

// Every exchange asks this, and the driver answers sooner than the runtime. But only the runtime knows which
// default stream is meant, and gives a thread its context.
HALOCLINE_DEFINE std::optional<StreamId> identify(int ordinal, StreamHandle stream) {
  static const auto get_capture =
      driver_function<StreamHandle, cudaStreamCaptureStatus*>("cuStreamIsCapturing");
  static const auto get_id = driver_function<StreamHandle, StreamId*>("cuStreamGetId");
  if (stream != nullptr && stream != cudaStreamLegacy && stream != cudaStreamPerThread) {
    cudaStreamCaptureStatus capture{};
    StreamId id = 0;
    int status = get_capture(stream, &capture);
    if (status == 0 && capture != cudaStreamCaptureStatusNone) return std::nullopt;
    if (status == 0) status = get_id(stream, &id);
    if (status != cudaErrorDeviceUninitialized) {
      check(static_cast<cudaError_t>(status), "Looking at the stream", __FILE__, __LINE__);
      return id;
    }
  }
  const ScopedDevice scope(ordinal);
  return capturing(stream) ? std::nullopt : std::optional(id_of(stream));
}

inline bool thread_has_no_context() {
  static const auto get = driver_function<void**>("cuCtxGetCurrent");
  void* context = nullptr;
  return get(&context) == 0 && context == nullptr;
}

inline int set_context(void* context) {
  static const auto set = driver_function<void*>("cuCtxSetCurrent");
  return set(context);
}

// The context that the CUDA runtime uses on this GPU. Like the runtime, we hold it until the process ends.
inline void lend_primary_context(int ordinal) {
  static const auto get_device = driver_function<int*, int>("cuDeviceGet");
  static const auto retain = driver_function<void**, int>("cuDevicePrimaryCtxRetain");
  static thread_local Vector<void*> contexts;
  contexts.resize(std::max(contexts.size(), static_cast<std::size_t>(ordinal) + 1));
  void*& context = contexts[ordinal];
  int status = 0;
  if (context == nullptr) {
    int device = 0;
    status = get_device(&device, ordinal);
    if (status == 0) status = retain(&context, device);
  }
  if (status == 0) status = set_context(context);
  // The driver and the runtime give their errors the same numbers.
  check(static_cast<cudaError_t>(status), "Opening the GPU", __FILE__, __LINE__);
}

HALOCLINE_DEFINE void ScopedDevice::enter(int ordinal) {
  if (thread_has_no_context()) {
    lend_primary_context(ordinal);
    lent_ = true;
  } else {
    const int previous = current();
    make_current(ordinal);
    previous_ = previous;
  }
}

HALOCLINE_DEFINE void ScopedDevice::leave() const noexcept {
  try {
    lent_ ? static_cast<void>(set_context(nullptr)) : make_current(previous_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): CUDA has failed, and the next call says so
  }
}

#else

HALOCLINE_DEFINE PointerInfo inspect(const void* /*pointer*/) { return {}; }
HALOCLINE_DEFINE std::optional<StreamId> identify(int /*ordinal*/, StreamHandle /*stream*/) { absent(); }
HALOCLINE_DEFINE void ScopedDevice::enter(int /*ordinal*/) { absent(); }
HALOCLINE_DEFINE void ScopedDevice::leave() const noexcept {}

#endif

HALOCLINE_DEFINE void ScopedDevice::enter_unless_current(int ordinal) {
  if (current() != ordinal) enter(ordinal);
}

HALOCLINE_DEFINE ScopedDevice::ScopedDevice(int ordinal, std::nothrow_t) noexcept {
  try {
    if (ordinal >= 0) enter_unless_current(ordinal);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): see the declaration
  }
}

HALOCLINE_DEFINE Owned& Owned::operator=(Owned&& other) noexcept {
  Owned taken(std::move(other));
  std::swap(handle_, taken.handle_);
  std::swap(ordinal_, taken.ordinal_);
  std::swap(destroy_, taken.destroy_);
  return *this;
}

HALOCLINE_DEFINE Owned::~Owned() {
  if (handle_ == nullptr) return;
  const ScopedDevice scope(ordinal_, std::nothrow);
  destroy_(handle_);
}

}  // namespace halocline::detail::gpu
