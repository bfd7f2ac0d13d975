// Updates that many threads of a kernel make at once. On the CPU for_each runs on one thread.
#pragma once

#include <type_traits>

#include "pp_pme/vec.hpp"

namespace md {

// Returns the old sum.
template <class T>
HALOCLINE_HOST_DEVICE T add_to(T& sum, T value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&sum, value);
#else
  const T old = sum;
  sum += value;
  return old;
#endif
}

HALOCLINE_HOST_DEVICE inline void add_to(Vec3f& sum, Vec3f value) {
  for (int axis = 0; axis < 3; ++axis) add_to(sum[axis], value[axis]);
}

HALOCLINE_HOST_DEVICE inline void add_to(AlignedVec& sum, Vec3f value) {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
  atomicAdd(reinterpret_cast<float4*>(&sum), make_float4(value.x, value.y, value.z, 0));
#else
  add_to(sum.value, value);
#endif
}

HALOCLINE_HOST_DEVICE inline void raise_to(int& most, int value) {
#ifdef __CUDA_ARCH__
  atomicMax(&most, value);
#else
  if (value > most) most = value;
#endif
}

// Each of `lanes` neighbouring threads of a warp calls it with one `sum`, which then gets a single update.
template <class Sum, class T>
HALOCLINE_HOST_DEVICE void add_together([[maybe_unused]] int lanes, Sum& sum, T value) {
#ifdef __CUDA_ARCH__
  const unsigned lane = threadIdx.x & (lanes - 1);
  const unsigned team = ~0U >> (32 - lanes) << (threadIdx.x % 32 - lane);
  for (int apart = lanes / 2; apart > 0; apart /= 2) {
    if constexpr (std::is_arithmetic_v<T>) {
      value += __shfl_xor_sync(team, value, apart);
    } else {
      for (int axis = 0; axis < 3; ++axis) value[axis] += __shfl_xor_sync(team, value[axis], apart);
    }
  }
  if (lane != 0) return;
#endif
  add_to(sum, value);
}

}  // namespace md
