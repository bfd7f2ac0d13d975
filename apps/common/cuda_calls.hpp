// The programs' own calls into the CUDA runtime. They also compile in a build without CUDA.
#pragma once

#include <halocline/core/config.hpp>
#include <halocline/core/device.hpp>
#include <halocline/core/error.hpp>
#include <halocline/core/span.hpp>
#include <halocline/core/stream.hpp>

#include <cstring>

#include "common/text.hpp"

// CHECK_CUDA(call) makes the call, and throws if it fails. Without CUDA it throws in place of the call.
#if HALOCLINE_HAS_CUDA
#include <cuda_runtime_api.h>
#define CHECK_CUDA(call) ::common::check_cuda((call), #call, __FILE__, __LINE__)
#else
#define CHECK_CUDA(call) ::common::misuse("a GPU was asked for, but this program was built without CUDA")
#endif

namespace common {

#if HALOCLINE_HAS_CUDA
inline void check_cuda(cudaError_t status, std::string_view call, const char* file, int line) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next kernel launch would be blamed for it
  const std::string_view function = call.substr(0, call.find('('));
  const std::string message = cat(function, " failed: ", cudaGetErrorString(status), " (",
                                  cudaGetErrorName(status), ") at ", file, ":", line);
  if (status == cudaErrorMemoryAllocation) throw halocline::MemoryError(message);
  throw halocline::CudaError(message);
}
#endif

/// Sets every byte of `values` to zero, in stream order.
template <class T>
void set_to_zero(halocline::Device device, [[maybe_unused]] halocline::Stream stream,
                 halocline::Span<T> values) {
  const std::size_t bytes = values.size() * sizeof(T);
  if (bytes == 0) return;
  if (device.is_gpu()) {
    const halocline::DeviceGuard guard(device);
    CHECK_CUDA(cudaMemsetAsync(values.data(), 0, bytes, stream));
  } else {
    std::memset(static_cast<void*>(values.data()), 0, bytes);
  }
}

}  // namespace common
