// Streams and events. On the CPU all work is done when its call returns, so these do nothing there.
#pragma once

#include <halocline/core/device.hpp>
#include <halocline/core/span.hpp>
#include <halocline/detail/core/recording.hpp>

#include <cstring>

namespace halocline {

/// A CUDA stream that someone else owns. Converts from and to `cudaStream_t`.
class Stream {
 public:
  /// The default stream.
  constexpr Stream() = default;
  /// Views `handle`.
  constexpr Stream(detail::gpu::StreamHandle handle) : handle_(handle) {}
  /// The `cudaStream_t`.
  [[nodiscard]] constexpr detail::gpu::StreamHandle get() const { return handle_; }
  /// The `cudaStream_t`.
  constexpr operator detail::gpu::StreamHandle() const { return handle_; }

 private:
  detail::gpu::StreamHandle handle_ = nullptr;
};

/// Kernels of a high-priority stream get the next free multiprocessors.
enum class Priority { normal, high };

namespace detail {

// Null on the CPU. A stream that is `independent` does not take turns with the default stream.
inline gpu::Owned make_stream(Device device, [[maybe_unused]] Priority priority,
                              [[maybe_unused]] bool independent) {
  if (!device.is_gpu()) return {};
  const DeviceGuard guard(device);
  [[maybe_unused]] int greatest = 0;
  gpu::StreamHandle handle = nullptr;
  HALOCLINE_CUDA(cudaDeviceGetStreamPriorityRange(nullptr, &greatest));
  HALOCLINE_CUDA(cudaStreamCreateWithPriority(&handle,
                                              independent ? cudaStreamNonBlocking : cudaStreamDefault,
                                              priority == Priority::high ? greatest : 0));
  return {handle, device.ordinal(), []([[maybe_unused]] void* made) {
            HALOCLINE_CUDA_OK(cudaStreamDestroy(static_cast<gpu::StreamHandle>(made)));
          }};
}

}  // namespace detail

/// A stream of its own. Like one from `cudaStreamCreate`, it stays in order with the default stream: work on
/// either waits for what was queued on the other before.
class OwnedStream {
 public:
  /// Creates a stream on `device`, with that `priority`.
  explicit OwnedStream(Device device, Priority priority = Priority::normal)
      : handle_(detail::make_stream(device, priority, false)) {}
  /// The `cudaStream_t`.
  [[nodiscard]] detail::gpu::StreamHandle get() const {
    return static_cast<detail::gpu::StreamHandle>(handle_.get());
  }
  /// A view of this stream.
  operator Stream() const { return get(); }
  /// The `cudaStream_t`.
  operator detail::gpu::StreamHandle() const { return get(); }

 private:
  detail::gpu::Owned handle_;
};

/// A point in a stream that the host or another stream can wait for.
class Event {
 public:
  /// Creates an event for streams of `device`.
  explicit Event(Device device) : device_(device) {
    if (!device.is_gpu()) return;
    const DeviceGuard guard(device);
    detail::gpu::EventHandle handle = nullptr;
    HALOCLINE_CUDA(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming));
    handle_ = {handle, device.ordinal(), []([[maybe_unused]] void* made) {
                 HALOCLINE_CUDA_OK(cudaEventDestroy(static_cast<detail::gpu::EventHandle>(made)));
               }};
  }
  /// Marks the work queued on `stream` so far.
  void record([[maybe_unused]] Stream stream) {
    if (get() == nullptr) return;
    const DeviceGuard guard(device_);
    HALOCLINE_CUDA(cudaEventRecord(get(), stream));
  }
  /// Makes later work on `stream` wait for the marked work. The host does not wait.
  void wait([[maybe_unused]] Stream stream) const {
    if (get() == nullptr) return;
    const DeviceGuard guard(device_);
    HALOCLINE_CUDA(cudaStreamWaitEvent(stream, get(), 0));
  }
  /// Whether the marked work has finished.
  [[nodiscard]] bool ready() const {
    if (get() == nullptr) return true;
    const DeviceGuard guard(device_);
    return detail::gpu::reached(get());
  }
  /// The `cudaEvent_t`.
  [[nodiscard]] detail::gpu::EventHandle get() const {
    return static_cast<detail::gpu::EventHandle>(handle_.get());
  }

 private:
  Device device_;
  detail::gpu::Owned handle_;
};

/// Blocks until `stream` is empty. Communicator::synchronize also throws when another rank has failed.
inline void synchronize(Device device, [[maybe_unused]] Stream stream) {
  if (!device.is_gpu()) return;
  const DeviceGuard guard(device);
  HALOCLINE_CUDA(cudaStreamSynchronize(stream));
}

namespace detail {

// Blocks until all streams of `device` are empty.
inline void drain(Device device) {
  if (!device.is_gpu()) return;
  const DeviceGuard guard(device);
  HALOCLINE_CUDA(cudaDeviceSynchronize());
}

inline void copy_bytes(Device device, [[maybe_unused]] Stream stream, const void* from, void* to,
                       std::size_t bytes) {
  if (bytes == 0 || from == to) return;
  if (!device.is_gpu()) {
    std::memmove(to, from, bytes);
    return;
  }
  const DeviceGuard guard(device);
  HALOCLINE_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

inline void zero_bytes(Device device, [[maybe_unused]] Stream stream, void* to, std::size_t bytes) {
  if (bytes == 0) return;
  if (!device.is_gpu()) {
    std::memset(to, 0, bytes);
    return;
  }
  const DeviceGuard guard(device);
  HALOCLINE_CUDA(cudaMemsetAsync(to, 0, bytes, stream));
}

}  // namespace detail

/// Copies all elements of `from` to `to`, in stream order. Each is a span or a container, in host or GPU
/// memory.
/// @throws UsageError if their sizes differ.
template <detail::Contiguous From, detail::Contiguous To>
  requires std::same_as<std::remove_const_t<detail::ElementOf<From>>, detail::ElementOf<To>>
void copy(Device device, Stream stream, const From& from, To&& to) {
  const auto count = static_cast<std::size_t>(from.size());
  if (count != static_cast<std::size_t>(to.size()))
    detail::misuse("cannot copy ", count, " elements to ", to.size());
  const void* source = detail::dense_data(from);
  void* target = detail::dense_data(to);
  detail::Recording::note(source, target);
  detail::copy_bytes(device, stream, source, target, count * sizeof(detail::ElementOf<To>));
}

}  // namespace halocline
