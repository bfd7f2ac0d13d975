// The emulator's version of the library's header of this name, which it hides by coming first on the path.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "emulator.hpp"

namespace halocline::detail {

template <class Word>
Word load_relaxed(const Word* word) {
  const Word value = std::atomic_ref(*const_cast<Word*>(word)).load();
  emulator::note_poll(word, value);
  return value;
}

inline std::uint32_t load_acquire(const std::uint32_t* word) {
  return std::atomic_ref(*const_cast<std::uint32_t*>(word)).load();
}

template <class Word>
void store_relaxed(Word* word, Word value) {
  std::atomic_ref(*word).store(value, std::memory_order_release);
}

template <class Word>
void add_relaxed(Word* word, Word value) {
  std::atomic_ref(*word) += value;
}

inline void store_release(std::uint32_t* word, std::uint32_t value, bool /*one_gpu*/) {
  store_relaxed(word, value);
}
inline void add_release(std::uint32_t* word, std::uint32_t value) { add_relaxed(word, value); }

inline void store_pair(std::byte* packet, std::uint64_t low, std::uint64_t high) {
  if (reinterpret_cast<std::uintptr_t>(packet) % 16 != 0) __builtin_trap();
  store_relaxed(reinterpret_cast<std::uint64_t*>(packet) + 1, high);
  store_relaxed(reinterpret_cast<std::uint64_t*>(packet), low);
}

inline void load_pair(const std::byte* packet, std::uint64_t& low, std::uint64_t& high) {
  low = load_relaxed(reinterpret_cast<const std::uint64_t*>(packet));
  high = load_relaxed(reinterpret_cast<const std::uint64_t*>(packet) + 1);
}

inline std::uint64_t nanoseconds_now() {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

}  // namespace halocline::detail
