// Launches a kernel that is compiled with the user's code.
#pragma once

#include <halocline/core/stream.hpp>

namespace halocline::detail {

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
