// How a kernel waits for another rank.
#pragma once

#include <halocline/detail/link/instructions.cuh>
#include <halocline/detail/link/protocol.hpp>

namespace halocline::detail {

// Whether `word` has come to `target`, also after both have wrapped round.
__device__ inline bool reached(std::uint32_t word, std::uint32_t target) {
  return static_cast<std::int32_t>(word - target) >= 0;
}

// Spins until `ready()`. A long wait is shown to the watchdog, which can cancel it; at the latest it traps.
template <class Ready>
__device__ void bounded_wait(const AlarmWords& words, int link, std::uint32_t epoch, Ready ready) {
  constexpr unsigned polls_between_checks = 1024;
  constexpr std::uint64_t long_wait_ns = 100'000'000;
  std::uint64_t since = 0;
  bool alarmed = false;
  for (unsigned polls = 1; !ready(); ++polls) {
    if (alarmed) __nanosleep(20'000);
    if (polls % polls_between_checks != 0) continue;
    if (*words.cancelled != 0) break;
    const std::uint64_t now = nanoseconds_now();
    if (since == 0 || now < since) since = now;
    if (now - since < long_wait_ns) continue;
    if (now - since > longest_wait_ns) __trap();
    alarmed = true;
    words.on_host[1 + link] = epoch | 0x80000000U;
    if (words.on_host[0] != 0) *words.cancelled = 1;
  }
  if (alarmed) words.on_host[1 + link] = 0;
}

enum class Polling {
  eager,
  // Polling with acquire order would empty the cache of blocks that compute on the same multiprocessor.
  gentle,
};

// Returns the word once it has come to `target`. The thread then sees what was written before it.
template <Polling polling>
__device__ std::uint32_t await_word(const AlarmWords& alarm, int link, std::uint32_t epoch,
                                    const std::uint32_t* word, std::uint32_t target) {
  std::uint32_t value = 0;
  bounded_wait(alarm, link, epoch, [&] {
    return reached(value = polling == Polling::eager ? load_acquire(word) : load_relaxed(word), target);
  });
  return polling == Polling::eager ? value : load_acquire(word);
}

}  // namespace halocline::detail
