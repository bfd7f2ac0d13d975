// Launches a kernel that is compiled with the user's code.
#pragma once

#include <halocline/core/stream.hpp>

namespace halocline::detail {

// Hides from the compiler that a cell's indices follow from the last one's. It would otherwise keep the
// address of each of a function's loads in registers from one cell to the next, and leave room for too few
// threads.
template <class Number>
__device__ void forget([[maybe_unused]] Number& x, [[maybe_unused]] Number& y, [[maybe_unused]] Number& z) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Number) == 4) {
    asm volatile("" : "+r"(x), "+r"(y), "+r"(z));
  } else {
    asm volatile("" : "+l"(x), "+l"(y), "+l"(z));
  }
#endif
}

struct LaunchSize {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
};

// On the current device.
template <class... Parameters, class... Arguments>
void launch_kernel(void (*kernel)(Parameters...), const LaunchSize& size, Stream stream,
                   const Arguments&... arguments) {
  const cudaLaunchConfig_t config{size.blocks, size.threads, size.shared_bytes, stream, nullptr, 0};
  HALOCLINE_CUDA(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace halocline::detail
