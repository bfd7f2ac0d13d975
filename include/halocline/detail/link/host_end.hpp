// The protocol of protocol.hpp, for a host thread at the other end of a kernel's link.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/link/protocol.hpp>

#include <atomic>
#include <cstring>

namespace halocline::detail {

// One task of the kernel's, in one epoch. Its inbox has one half. `data` is where the host keeps byte 0 of
// the copy's sequence, which without packets is the inbox itself.
class HostEnd {
 public:
  HostEnd(const LinkTask& task, std::uint32_t epoch, std::byte* data)
      : task_(task), epoch_(epoch), data_(data) {}

  // Whether the kernel has begun `epoch`.
  static bool has_announced(Signal announcement, std::uint32_t epoch) {
    return std::atomic_ref(*announcement.word).load(std::memory_order_acquire) == announcement_of(epoch);
  }

  // Whether the kernel has sent the task. Its bytes are then in `data`.
  [[nodiscard]] bool try_to_receive() const {
    if (!has_packets()) return std::atomic_ref(*task_.flag.word).load(std::memory_order_acquire) == epoch_;
    // From the end, where an unfinished task is noticed at once.
    for (std::int64_t at = end(); at > task_.copy.begin;) {
      at -= half_payload;
      const std::uint64_t word = half(at).load(std::memory_order_acquire);
      if (!is_of_epoch(word, epoch_)) return false;
      const auto payload = static_cast<std::uint32_t>(word);
      std::memcpy(data_ + at, &payload, half_payload);
    }
    return true;
  }

  // Hands the task's bytes in `data` to the kernel.
  void commit() const {
    if (!has_packets()) return std::atomic_ref(*task_.flag.word).store(epoch_, std::memory_order_release);
    for (std::int64_t at = task_.copy.begin; at < end(); at += half_payload) {
      std::uint32_t payload = 0;
      std::memcpy(&payload, data_ + at, half_payload);
      half(at).store(half_packet(epoch_, payload), std::memory_order_release);
    }
  }

 private:
  static constexpr std::int64_t half_payload = packet_payload / 2;

  [[nodiscard]] bool has_packets() const { return task_.inbox.delivery == Delivery::packets; }
  [[nodiscard]] std::int64_t end() const { return round_up(task_.copy.end, packet_payload); }
  [[nodiscard]] std::atomic_ref<std::uint64_t> half(std::int64_t at) const {
    return std::atomic_ref(reinterpret_cast<std::uint64_t*>(task_.inbox.even)[at / half_payload]);
  }

  const LinkTask& task_;
  std::uint32_t epoch_;
  std::byte* data_;
};

}  // namespace halocline::detail
