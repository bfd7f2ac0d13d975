// Takes the place of apps/pp_pme/atomics.hpp, since the emulator's blocks are threads of the host.
#pragma once

#include <atomic>

namespace md {

template <class T>
T add_to(T& sum, T value) {
  return std::atomic_ref(sum).fetch_add(value);
}

inline int replace(int& place, int value) { return std::atomic_ref(place).exchange(value); }

inline void raise_to(int& most, int value) {
  const std::atomic_ref shared(most);
  for (int seen = shared; seen < value && !shared.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace md
