// Preloaded before the stand-in for CUDA, this drops the launches of a program's own kernels, which the
// stand-in cannot run. The program then makes and runs its real plans, and computes nothing.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

namespace {

constexpr std::array compiled_with_the_program{"for_each_kernel", "update_kernel", "gate_kernel",
                                               "reduce_kernel", "check_waited_kernel"};

std::set<const void*>& dropped() {
  static std::set<const void*> stubs;
  return stubs;
}

template <class Function>
Function* next(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): nvcc chooses these names
extern "C" void __cudaRegisterFunction(void** module, const char* stub, char* device_function,
                                       const char* name, int thread_limit, uint3* thread, uint3* block,
                                       dim3* block_size, dim3* grid_size, int* warp_size) {
  const auto has = [&](const char* part) { return std::strstr(name, part) != nullptr; };
  if (!has("9halocline6detail") || std::ranges::any_of(compiled_with_the_program, has))
    dropped().insert(stub);
  next(__cudaRegisterFunction, __func__)(module, stub, device_function, name, thread_limit, thread, block,
                                         block_size, grid_size, warp_size);
}

extern "C" cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                          std::size_t shared_bytes, cudaStream_t stream) {
  if (dropped().contains(kernel)) return cudaSuccess;
  return next(__cudaLaunchKernel, __func__)(kernel, grid, block, arguments, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

extern "C" cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  if (dropped().contains(func)) return cudaSuccess;
  return next(cudaLaunchKernelExC, __func__)(config, func, args);
}

// The solver moves its own rows with this, and the stand-in lacks it.
extern "C" cudaError_t cudaMemcpy2DAsync(void* /*to*/, std::size_t /*to_pitch*/, const void* /*from*/,
                                         std::size_t /*from_pitch*/, std::size_t /*width*/,
                                         std::size_t /*height*/, cudaMemcpyKind /*kind*/,
                                         cudaStream_t /*stream*/) {
  return cudaSuccess;
}
