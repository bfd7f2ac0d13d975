// What the blocks of a fused exchange do. See fused_protocol.hpp. The roles share their kernel's registers
// with the user's function, so they are kept lean.
#pragma once

#include <halocline/detail/core/launch.cuh>
#include <halocline/detail/link/fused_protocol.hpp>
#include <halocline/detail/link/waiting.cuh>

namespace halocline::detail {

// A thread's place in a block of any shape.
struct BlockThread {
  std::uint32_t number;
  std::uint32_t of;
};

__device__ inline std::uint32_t fused_epoch(const FusedLinks& links) { return links.epochs[0][0] + 1; }

// Stores 4 or 8 bytes of data at `position` of a message that travels in packets.
__device__ inline void send_packet_word(std::byte* inbox, std::uint32_t position, std::uint32_t epoch,
                                        std::uint32_t data) {
  store_relaxed(reinterpret_cast<std::uint64_t*>(inbox) + position / 4, std::uint64_t{epoch} << 32U | data);
}

__device__ inline void send_packet_word(std::byte* inbox, std::uint32_t position, std::uint32_t epoch,
                                        std::uint64_t data) {
  send_packet(inbox + position * (packet_size / packet_payload), epoch, data);
}

// For one thread of a sender, after a barrier that follows all of the block's deliveries.
__device__ inline void count_sender(const FusedLinks& links, std::uint32_t deliveries, std::uint32_t sent) {
  if (sent > 0 && links.flagged_end > 0) add_release(&links.counters->sent, sent, links.one_gpu != 0);
  add_relaxed(&links.counters->signalled, std::uint64_t{deliveries} << 32U | 1U);
}

// For a whole block that has read the epoch.
__device__ inline void count_arrival(const FusedLinks& links, BlockThread thread) {
  __syncthreads();
  if (thread.number == 0) add_release(&links.counters->arrived, 1, true);
}

// Polling with acquire order would empty the cache of the blocks that compute on the same multiprocessor.
__device__ inline std::uint32_t await_word(const FusedLinks& links, int link, std::uint32_t epoch,
                                           const std::uint32_t* word, std::uint32_t target) {
  wait(links.alarm, link, epoch, [&] { return reached(load_relaxed(word), target); });
  return load_acquire(word);
}

// Waits until `ready(whether all senders have counted themselves)`. If they have, and their deliveries do not
// add up, it waits for the watchdog instead, so that the stream does not go on with wrong ghosts.
template <class Ready>
__device__ void await_own_blocks(const FusedLinks& links, std::uint32_t epoch, Ready ready) {
  bool miscounted = false;
  wait(links.alarm, links.own_link, epoch, [&] {
    const std::uint64_t signalled = load_relaxed(&links.counters->signalled);
    const bool all = static_cast<std::uint32_t>(signalled) >= links.totals.senders;
    miscounted = all && signalled != (std::uint64_t{links.totals.deliveries} << 32U | links.totals.senders);
    return ready(all) || miscounted;
  });
  if (miscounted) wait(links.alarm, links.own_link + 1, epoch, [] { return false; });
}

// The slow way for a neighbour that runs the exchange kernel, and expects its arrays to be written.
template <class Arrays>
__device__ void send_directly(const LinkTask& task, const Arrays& arrays, BlockThread thread) {
  const Copy& copy = task.copy;
  const std::byte* from = arrays.address(copy.from.array) + copy.from.offset;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an offset from no array is an address
  auto* to = reinterpret_cast<std::byte*>(copy.to.offset);
#pragma unroll 1
  for (std::int64_t at = copy.begin + 4 * thread.number; at < copy.end; at += 4 * thread.of) {
    *reinterpret_cast<std::uint32_t*>(to + copy.to.locate(at)) =
        *reinterpret_cast<const std::uint32_t*>(from + copy.from.locate(at));
  }
}

// The leader's first part.
template <class Arrays>
__device__ void announce_and_raise_flags(const FusedLinks& links, std::uint32_t epoch, const Arrays& arrays,
                                         BlockThread thread) {
  const auto first = static_cast<int>(thread.number);
  const auto step = static_cast<int>(thread.of);
#pragma unroll 1
  for (int i = first; i < links.announcement_count; i += step)
    store_relaxed(links.announcements[i], 2 * epoch);
  if (links.flagged_end == 0) return;
  if (first == 0) {
    await_own_blocks(links, epoch,
                     [&](bool) { return load_relaxed(&links.counters->sent) >= links.totals.sent; });
    load_acquire(&links.counters->sent);
  }
  __syncthreads();
  const auto raise = [&](const LinkTask& task) { store_release(task.flag, epoch, links.one_gpu != 0); };
#pragma unroll 1
  for (int t = first; t < links.flagged_end; t += step) {
    if (links.tasks[t].delivery == Delivery::buffered) raise(links.tasks[t]);
  }
  bool left = false;
#pragma unroll 1
  for (int t = first; t < links.flagged_end; t += step) {
    const LinkTask& task = links.tasks[t];
    if (task.delivery == Delivery::buffered) continue;
    if (await_word(links, task.link, epoch, task.announcement, 2 * epoch) % 2 == 0) {
      raise(task);
    } else {
      left = true;
    }
  }
  if (__syncthreads_or(left) == 0) return;
  // A neighbour that has all its flags may go on and announce again, so only this very value counts.
  const auto is_direct = [&](const LinkTask& task) {
    return task.delivery != Delivery::buffered && load_acquire(task.announcement) == 2 * epoch + 1;
  };
#pragma unroll 1
  for (int t = 0; t < links.flagged_end; ++t) {
    if (is_direct(links.tasks[t])) send_directly(links.tasks[t], arrays, thread);
  }
  __syncthreads();
#pragma unroll 1
  for (int t = first; t < links.flagged_end; t += step) {
    if (is_direct(links.tasks[t])) raise(links.tasks[t]);
  }
}

// The leader's last part. With `as_barrier`, a block that sees the new epoch also sees what all blocks wrote
// before they arrived.
__device__ inline void advance_epoch(const FusedLinks& links, std::uint32_t epoch, bool as_barrier,
                                     BlockThread thread) {
  FusedCounters& counters = *links.counters;
  if (thread.number == 0) {
    await_own_blocks(links, epoch, [&](bool all) {
      return load_relaxed(&counters.arrived) == links.totals.arrivals && all;
    });
    if (as_barrier) load_acquire(&counters.arrived);
    counters.signalled = 0;
    counters.sent = 0;
    counters.arrived = 0;
    if (as_barrier) store_release(links.epochs[0].data(), epoch, true);
  }
  __syncthreads();
#pragma unroll
  for (int launch = 0; launch < most_exchange_launches; ++launch) {
    const std::uint32_t skipped = as_barrier && launch == 0 ? 1 : 0;
#pragma unroll 1
    for (std::uint32_t i = skipped + thread.number; i < links.epochs[launch].size(); i += thread.of)
      links.epochs[launch][i] = epoch;
  }
}

// Where an incoming task's bytes go, in registers.
struct Unpacking {
  const std::byte* inbox;
  std::byte* target;
  NarrowAxis axes[3];
  std::uint32_t begin;
  std::uint32_t end;

  template <class Word>
  __device__ void store(std::uint32_t position, Word word) const {
    *reinterpret_cast<Word*>(target + locate_on(axes, position)) = word;
  }
};

template <class Word>
__device__ void unpack_words(const Unpacking& task, BlockThread thread) {
  constexpr int in_flight = 4;
  const std::uint32_t step = thread.of * sizeof(Word);
#pragma unroll 1
  for (std::uint32_t at = task.begin + thread.number * sizeof(Word); at < task.end; at += in_flight * step) {
    Word words[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      words[i] = at + i * step < task.end ? *reinterpret_cast<const Word*>(task.inbox + (at + i * step)) : 0;
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (at + i * step < task.end) task.store(at + i * step, words[i]);
    }
  }
}

// For the whole of receiver `number`.
template <class Arrays>
__device__ void receive_ghosts(const FusedLinks& links, std::uint32_t epoch, const Arrays& arrays,
                               std::uint32_t number, BlockThread thread) {
#pragma unroll 1
  for (auto t = static_cast<int>(links.gated_end + number); t < links.end; t += links.receivers) {
    const LinkTask& listed = links.tasks[t];
    const Region& to = listed.copy.to;
    const Unpacking task{inbox_of(listed, epoch),
                         arrays.address(to.array) + to.offset,
                         {to.narrow[0], to.narrow[1], to.narrow[2]},
                         static_cast<std::uint32_t>(listed.copy.begin),
                         static_cast<std::uint32_t>(listed.copy.end)};
    const bool wide = (reinterpret_cast<std::uintptr_t>(task.target) | to.misalignment() | task.end) % 8 == 0;
    const int link = listed.link;
    if (listed.flag != nullptr) {
      if (thread.number == 0) await_word(links, link, epoch, listed.flag, epoch);
      __syncthreads();
      wide ? unpack_words<std::uint64_t>(task, thread) : unpack_words<std::uint32_t>(task, thread);
      continue;
    }
#pragma unroll 1
    for (std::uint32_t at = task.begin + thread.number * packet_payload; at < task.end;
         at += thread.of * packet_payload) {
      const std::uint64_t data =
          await_packet(links.alarm, link, epoch, task.inbox + at * (packet_size / packet_payload));
      if (wide) {
        task.store(at, data);
        continue;
      }
      task.store(at, static_cast<std::uint32_t>(data));
      if (at + 4 < task.end) task.store(at + 4, static_cast<std::uint32_t>(data >> 32U));
    }
  }
}

// A template only so that every file may define it.
template <class Links>
__global__ void gate_kernel(const __grid_constant__ Links links) {
  const std::uint32_t epoch = fused_epoch(links);
  for (auto t = static_cast<int>(links.flagged_end + threadIdx.x); t < links.gated_end; t += blockDim.x)
    await_word(links, links.tasks[t].link, epoch, links.tasks[t].announcement, 2 * (epoch - 1));
}

// Follows a kernel that might lack the leader, which would leave the ghosts as they were without a word.
template <class Links>
__global__ void check_waited_kernel(const __grid_constant__ Links links) {
  if (links.counters->waited == 0)
    wait(links.alarm, links.own_link + 1, fused_epoch(links), [] { return false; });
  links.counters->waited = 0;
}

// Launches a kernel that does a fused exchange, behind the gate if that is needed.
template <class Links, class Kernel, class... Arguments>
void launch_fused(const Links& links, Kernel* kernel, const LaunchSize& size, Stream stream,
                  const Arguments&... arguments) {
  constexpr unsigned warp = 32;
  if (links.gated_end > links.flagged_end) launch_kernel(gate_kernel<Links>, {1, warp}, stream, links);
  launch_kernel(kernel, size, stream, arguments...);
}

}  // namespace halocline::detail
