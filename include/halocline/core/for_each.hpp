// One loop for the CPU and the GPU.
#pragma once

#include <halocline/core/box.hpp>
#include <halocline/core/stream.hpp>

// nvcc and the host compiler see different bodies, so each gets its own names.
#ifdef __CUDACC__
#define HALOCLINE_COMPILER with_nvcc
#else
#define HALOCLINE_COMPILER without_nvcc
#endif

namespace halocline {  // NOLINT(modernize-concat-nested-namespaces): only without nvcc

#ifdef __CUDACC__
namespace detail {

template <int N, class Function>
__global__ void for_each_kernel(Box<N> box, Function function) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < box.size(); i += step) {
    if constexpr (N == 1) {
      function(box.begin[0] + i);
    } else {
      const std::int64_t row = i / box.extent(N - 1);
      const std::int64_t last = box.begin[N - 1] + i - row * box.extent(N - 1);
      if constexpr (N == 2) {
        function(box.begin[0] + row, last);
      } else {
        function(box.begin[0] + row / box.extent(1), box.begin[1] + row % box.extent(1), last);
      }
    }
  }
}

}  // namespace detail
#endif

inline namespace HALOCLINE_COMPILER {

/// Calls `function(i)`, `function(i, j)` or `function(i, j, k)` for each cell of `box`, in no fixed order.
/// On a GPU this is a kernel on `stream`: compile the call with nvcc, and mark the function
/// HALOCLINE_HOST_DEVICE.
template <int N, class Function>
void for_each(Device device, [[maybe_unused]] Stream stream, const Box<N>& box, Function function) {
  if (box.empty()) return;
  if (device.is_gpu()) {
#ifdef __CUDACC__
    constexpr int threads = 256;
    constexpr std::int64_t most_blocks = 1 << 20;
    const std::int64_t blocks = (box.size() + threads - 1) / threads;
    const DeviceGuard guard(device);
    detail::for_each_kernel<<<static_cast<unsigned>(blocks < most_blocks ? blocks : most_blocks), threads, 0,
                              stream.get()>>>(box, function);
    HALOCLINE_CUDA(cudaGetLastError());
    return;
#else
    detail::misuse("for_each on a GPU must be called from a file that nvcc compiles");
#endif
  }
  for (std::int64_t i = box.begin[0]; i < box.end[0]; ++i) {
    if constexpr (N == 1) {
      function(i);
    } else {
      for (std::int64_t j = box.begin[1]; j < box.end[1]; ++j) {
        if constexpr (N == 2) {
          function(i, j);
        } else {
          for (std::int64_t k = box.begin[2]; k < box.end[2]; ++k) function(i, j, k);
        }
      }
    }
  }
}

/// Calls `function(i)` for each i from 0 to `count` - 1.
template <std::integral Count, class Function>
void for_each(Device device, Stream stream, Count count, Function function) {
  if constexpr (std::is_unsigned_v<Count>) detail::checked_count("the count of for_each", count);
  for_each(device, stream, Box<1>{0, count}, function);
}

}  // namespace HALOCLINE_COMPILER
}  // namespace halocline
