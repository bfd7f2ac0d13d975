// Takes the place of apps/pp_pme/atomics.hpp, since the emulator's blocks are threads of the host.
#pragma once

#include <atomic>

#include "pp_pme/vec.hpp"

namespace md {

template <class T>
T add_to(T& sum, T value) {
  return std::atomic_ref(sum).fetch_add(value);
}

inline void add_to(Vec3f& sum, Vec3f value) {
  for (int axis = 0; axis < 3; ++axis) add_to(sum[axis], value[axis]);
}

inline void add_to(AlignedVec& sum, Vec3f value) { add_to(sum.value, value); }

inline void raise_to(int& most, int value) {
  const std::atomic_ref shared(most);
  for (int seen = shared; seen < value && !shared.compare_exchange_weak(seen, value);) {
  }
}

template <class Sum, class T>
void add_together(int /*lanes*/, Sum& sum, T value) {
  add_to(sum, value);
}

}  // namespace md
