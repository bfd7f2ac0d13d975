// How a kernel waits for another rank, and the packets that need no flag.
#pragma once

#include <halocline/detail/link/instructions.cuh>
#include <halocline/detail/link/protocol.hpp>

namespace halocline::detail {

// Whether `word` has come to `target`, also after both have wrapped round.
__device__ inline bool reached(std::uint32_t word, std::uint32_t target) {
  return static_cast<std::int32_t>(word - target) >= 0;
}

__device__ inline std::byte* inbox_of(const LinkTask& task, std::uint32_t epoch) {
  return task.inbox + (epoch % 2) * task.odd_offset;
}

// Spins until `ready()`. A long wait is shown to the watchdog, which can cancel it; at the latest it traps.
template <class Ready>
__device__ void wait(const AlarmWords& words, int link, std::uint32_t epoch, Ready ready) {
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

// Each 8-byte half of a packet holds the epoch, because only stores of that size arrive whole everywhere.
__device__ inline void send_packet(std::byte* packet, std::uint32_t epoch, std::uint64_t data) {
  const std::uint64_t mark = std::uint64_t{epoch} << 32U;
  store_packet(packet, mark | (data & 0xffffffffU), mark | (data >> 32U));
}

// Returns the 8 bytes of data in a packet of this epoch.
__device__ inline std::uint64_t await_packet(const AlarmWords& words, int link, std::uint32_t epoch,
                                             const std::byte* packet) {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  wait(words, link, epoch, [&] {
    load_packet(packet, low, high);
    return low >> 32U == epoch && high >> 32U == epoch;
  });
  return (low & 0xffffffffU) | (high << 32U);
}

}  // namespace halocline::detail
