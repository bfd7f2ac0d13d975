// Updates that many threads of a kernel make at once. On the CPU for_each runs on one thread.
#pragma once

#include <halocline/core/config.hpp>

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

// Returns the old value.
HALOCLINE_HOST_DEVICE inline int replace(int& place, int value) {
#ifdef __CUDA_ARCH__
  return atomicExch(&place, value);
#else
  const int old = place;
  place = value;
  return old;
#endif
}

HALOCLINE_HOST_DEVICE inline void raise_to(int& most, int value) {
#ifdef __CUDA_ARCH__
  atomicMax(&most, value);
#else
  if (value > most) most = value;
#endif
}

}  // namespace md
