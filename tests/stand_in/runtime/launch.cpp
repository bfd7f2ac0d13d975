// The calls that register and launch kernels, most of which nvcc generates.
#include "calls.hpp"
#include "devices.hpp"
#include "kernels.hpp"
#include "streams.hpp"

#include <map>

namespace stand_in {
namespace {

// What stood between <<< and >>>.
thread_local cudaLaunchConfig_t pushed;

// By the address of the kernel's stub on the host.
std::map<const void*, std::string>& kernel_names() {
  static auto& names = immortal<std::map<const void*, std::string>>();
  return names;
}

cudaError_t launch(const char* call, dim3 grid, cudaStream_t handle,
                   const std::function<Step(int)>& step_on) {
  return context_call(call, [&] {
    Stream& stream = stream_of(handle);
    if (stream.gpu != current_gpu()) {
      fault("wrong device: a launch on a stream of GPU ", stream.gpu, " while GPU ", current_gpu(),
            " is current");
    }
    require(grid.x > 0 && grid.y > 0 && grid.y < 65536, cudaErrorInvalidConfiguration);
    enqueue(stream, step_on(stream.gpu));
  });
}

cudaError_t launch(const char* call, const void* kernel, dim3 grid, cudaStream_t handle, void** arguments) {
  return launch(call, grid, handle, [&](int gpu) {
    const std::string& name = kernel_names()[kernel];
    Step step = kernel_step(name, gpu, grid, arguments);
    if (!step) fault("the stand-in runs only the library's own kernels, not '", name, "'");
    return step;
  });
}

}  // namespace

extern "C" {

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): nvcc chooses these names
void __cudaRegisterFunction(void** /*module*/, const char* stub, char* /*device_function*/, const char* name,
                            int /*thread_limit*/, uint3* /*thread*/, uint3* /*block*/, dim3* /*block_size*/,
                            dim3* /*grid_size*/, int* /*warp_size*/) {
  const std::lock_guard lock(state_mutex);
  kernel_names()[stub] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream) {
  pushed = {grid, block, shared_bytes, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes, void* stream) {
  *grid = pushed.gridDim;
  *block = pushed.blockDim;
  *shared_bytes = pushed.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = pushed.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(stub));
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 /*block*/, void** arguments,
                               std::size_t /*shared_bytes*/, cudaStream_t stream) {
  return launch("cudaLaunchKernel", kernel, grid, stream, arguments);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  return launch(__func__, kernel, config->gridDim, config->stream, arguments);
}

cudaError_t stand_in_launch(const cudaLaunchConfig_t* config, const Step* step) {
  return launch("cudaLaunchKernelExC", config->gridDim, config->stream, [&](int) { return *step; });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/, int threads,
                                                          std::size_t shared_bytes) {
  return context_call(__func__, [&] { *blocks = threads <= 1024 && shared_bytes <= 48 << 10 ? 2 : 0; });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  return context_call(__func__, [&] {
    *attributes = {};
    attributes->ptxVersion = attributes->binaryVersion = 90;
  });
}

}  // extern "C"
}  // namespace stand_in
