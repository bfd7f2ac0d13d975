// Lets the host compiler take the place of nvcc for what follows. Include it before the library.
#pragma once

#include <mpi.h>
#include <unistd.h>

#include <cstring>

#include "emulator.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names
#undef __shared__
#undef __grid_constant__
#undef __launch_bounds__
#define __CUDACC__
#define __shared__ static thread_local
#define __grid_constant__
#define __launch_bounds__(...)
#define threadIdx (::emulator::place().thread)
#define blockIdx (::emulator::place().block)
#define blockDim (::emulator::place().threads)
#define gridDim (::emulator::place().blocks)

inline void __syncthreads() { emulator::barrier(false); }
inline int __syncthreads_or(bool vote) { return emulator::barrier(vote) ? 1 : 0; }
inline void __nanosleep(unsigned nanoseconds) { usleep(nanoseconds / 1000); }
inline void __trap() { __builtin_trap(); }

template <class T>
T __shfl_down_sync(unsigned /*mask*/, T value, unsigned distance) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = emulator::shuffle_down(bits, distance);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T atomicAdd(T* word, T value) {
  return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  return emulator::launch(*config, [=] { kernel(arguments...); });
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
