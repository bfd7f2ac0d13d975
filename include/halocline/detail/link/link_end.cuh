// The device handle through which every kernel speaks the protocol of protocol.hpp.
//
// A sender calls acquire, stores into the inbox and calls commit. A receiver calls await and reads the inbox.
// Packets need neither commit nor await. All of it is inlined, and shares a kernel's registers with the
// user's function, so it is kept lean.
#pragma once

#include <halocline/detail/link/waiting.cuh>

#if HALOCLINE_HAS_NCCL_DEVICE
#include <halocline/detail/link/network.cuh>
#endif

namespace halocline::detail {

// The half of an inbox that one epoch uses.
class InboxHalf {
 public:
  __device__ InboxHalf(const Inbox& inbox, std::uint32_t epoch)
      : data_(inbox.even + std::uint64_t{epoch % 2 * inbox.odd_lines} * Inbox::line),
        epoch_(epoch),
        has_packets_(inbox.delivery == Delivery::packets) {}

  [[nodiscard]] __device__ bool has_packets() const { return has_packets_; }
  // Without packets, byte 0 of the sequence.
  [[nodiscard]] __device__ std::byte* data() const { return data_; }

  // Stores 8 or 4 bytes at `position` of a sequence that travels in packets.
  template <class Position>
  __device__ void store_packet(Position position, std::uint64_t word) const {
    store_pair(data_ + position * packet_growth, half_packet(epoch_, static_cast<std::uint32_t>(word)),
               half_packet(epoch_, static_cast<std::uint32_t>(word >> 32U)));
  }
  __device__ void store_packet(std::uint32_t position, std::uint32_t word) const {
    store_relaxed(reinterpret_cast<std::uint64_t*>(data_) + position / 4, half_packet(epoch_, word));
  }

  // Stores an element of the sequence, however that travels. The last one also fills its packet.
  template <class T>
  __device__ void store(std::uint32_t index, bool is_last, const T& value) const {
    if (!has_packets_) {
      reinterpret_cast<T*>(data_)[index] = value;
      return;
    }
    using Word = std::conditional_t<sizeof(T) % 8 == 0, std::uint64_t, std::uint32_t>;
    constexpr std::uint32_t size = sizeof(T);
    Word words[size / sizeof(Word)];
    memcpy(words, &value, size);
#pragma unroll
    for (std::uint32_t at = 0; at < size; at += sizeof(Word))
      store_packet(index * size + at, words[at / sizeof(Word)]);
    if (size % 8 != 0 && is_last && index % 2 == 0) store_packet((index + 1) * size, Word{0});
  }

 private:
  std::byte* data_;
  std::uint32_t epoch_;
  bool has_packets_;
};

// This rank's end of one task of a link, in one epoch.
class LinkEnd {
 public:
  __device__ LinkEnd(const LinkSet& links, const LinkTask& task, std::uint32_t epoch)
      : links_(links), task_(task), epoch_(epoch) {}

  // Tells the senders `first`, `first + step`, ... that this rank has begun `epoch`, and with `direct` that
  // they may write into its arrays. The end of the kernel before has already ordered what that vouches for.
  __device__ static void announce(const LinkSet& links, std::uint32_t epoch, std::uint32_t direct, int first,
                                  int step) {
#pragma unroll 1
    for (int i = first; i < links.senders; i += step)
      store_relaxed(links.announcements[i].word, announcement_of(epoch, direct));
  }

  [[nodiscard]] __device__ InboxHalf inbox() const { return {task_.inbox, epoch_}; }

  // --- For a sender.

  // Whether the receiver decides in each epoch where the data goes, so that acquire() waits for it to begin.
  [[nodiscard]] __device__ bool may_be_direct() const { return task_.inbox.delivery < Delivery::buffered; }

  // Waits until the data may be stored. Returns whether it goes to the task's own target, and not the inbox.
  template <Polling polling>
  __device__ bool acquire() const {
    if (task_.announcement.word == nullptr) return false;
    const std::uint32_t heard = await_announcement<polling>(may_be_direct() ? epoch_ : epoch_ - 1);
    return task_.inbox.delivery == Delivery::direct || (may_be_direct() && heard % 2 == 1);
  }

  // For another thread than the one that called acquire(): its answer. A receiver that has all its flags may
  // go on and announce again, so only this very epoch counts.
  [[nodiscard]] __device__ bool is_direct() const {
    return may_be_direct() && load_acquire(task_.announcement.word) == announcement_of(epoch_, 1);
  }

  // Waits only until the inbox is free. A thread may glance at the receiver before it knows the epoch, and
  // then usually need not look again.
  enum class Glance : std::uint32_t {};
  __device__ static Glance glance(const LinkTask& task) {
    return Glance{task.announcement.word != nullptr ? load_acquire(task.announcement.word) : 0};
  }
  __device__ void acquire_inbox(Glance seen) const {
    if (!reached(static_cast<std::uint32_t>(seen), announcement_of(epoch_ - 1)))
      acquire_inbox<Polling::eager>();
  }
  template <Polling polling>
  __device__ void acquire_inbox() const {
    if (task_.announcement.word != nullptr) await_announcement<polling>(epoch_ - 1);
  }

  // Hands over all that this thread has stored, or has seen stored. Only a kernel that `may_put` can be given
  // tasks for the network.
  template <bool may_put = false>
  __device__ void commit() const {
#if HALOCLINE_HAS_NCCL_DEVICE
    if (may_put && task_.inbox.delivery == Delivery::put)
      return commit_to_parcel(task_.flag, epoch_, links_.alarm);
#endif
    if (std::uint32_t* flag = task_.flag.word) store_release(flag, epoch_, links_.one_gpu != 0);
  }

  // --- For a receiver.

  // Waits for the sender's commit().
  template <Polling polling>
  __device__ void await() const {
    await_word<polling>(links_.alarm, task_.link, epoch_, task_.flag.word, epoch_);
  }

  // Returns the 8 bytes at `position` of a sequence that travels in packets.
  template <class Position>
  __device__ std::uint64_t await_packet(Position position) const {
    const std::byte* packet = inbox().data() + position * packet_growth;
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    bounded_wait(links_.alarm, task_.link, epoch_, [&] {
      load_pair(packet, low, high);
      return is_of_epoch(low, epoch_) && is_of_epoch(high, epoch_);
    });
    return (low & 0xffffffffU) | (high << 32U);
  }

 private:
  template <Polling polling>
  __device__ std::uint32_t await_announcement(std::uint32_t of_epoch) const {
    return await_word<polling>(links_.alarm, task_.link, epoch_, task_.announcement.word,
                               announcement_of(of_epoch));
  }

  const LinkSet& links_;
  const LinkTask& task_;
  std::uint32_t epoch_;
};

}  // namespace halocline::detail
