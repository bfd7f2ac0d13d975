// How the blocks of a fused exchange count themselves, and agree that an epoch is over. See
// fused_protocol.hpp.
#pragma once

#include <halocline/detail/link/fused_protocol.hpp>
#include <halocline/detail/link/waiting.cuh>

namespace halocline::detail {

// A thread's place in a block of any shape.
struct BlockThread {
  std::uint32_t number;
  std::uint32_t of;
};

__device__ inline std::uint32_t fused_epoch(const FusedLinks& links) { return links.epochs[0][0] + 1; }

// For one thread of a sender, after a barrier that follows all of the block's deliveries. It releases them
// only to the leader, whose own release passes them on to the other GPU: one slow fence for all blocks.
__device__ inline void count_sender(const FusedLinks& links, std::uint32_t deliveries, std::uint32_t sent) {
  if (sent > 0 && links.flagged_end > 0) add_release(&links.counters->sent, sent);
  add_relaxed(&links.counters->signalled, std::uint64_t{deliveries} << 32U | 1U);
}

// For a whole block that has read the epoch.
__device__ inline void count_arrival(const FusedLinks& links, BlockThread thread) {
  __syncthreads();
  if (thread.number == 0) add_release(&links.counters->arrived, 1);
}

// Waits until `ready(whether all senders have counted themselves)`. If they have, and their deliveries do not
// add up, it waits for the watchdog instead, so that the stream does not go on with wrong ghosts.
template <class Ready>
__device__ void await_own_blocks(const FusedLinks& links, std::uint32_t epoch, Ready ready) {
  bool miscounted = false;
  bounded_wait(links.alarm, links.own_link, epoch, [&] {
    const std::uint64_t signalled = load_relaxed(&links.counters->signalled);
    const bool all = static_cast<std::uint32_t>(signalled) >= links.totals.senders;
    miscounted = all && signalled != (std::uint64_t{links.totals.deliveries} << 32U | links.totals.senders);
    return ready(all) || miscounted;
  });
  if (miscounted) bounded_wait(links.alarm, links.own_link + 1, epoch, [] { return false; });
}

// For the leader's first thread. Afterwards it has seen all stores into the inboxes.
__device__ inline void await_senders(const FusedLinks& links, std::uint32_t epoch) {
  await_own_blocks(links, epoch,
                   [&](bool) { return load_relaxed(&links.counters->sent) >= links.totals.sent; });
  load_acquire(&links.counters->sent);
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

// For a whole block other than the leader, whose advance_epoch() is `as_barrier`.
__device__ inline void await_next_epoch(const FusedLinks& links, std::uint32_t epoch, BlockThread thread) {
  if (thread.number == 0)
    await_word<Polling::gentle>(links.alarm, links.own_link, epoch, links.epochs[0].data(), epoch);
  __syncthreads();
}

// Follows a kernel that might lack the leader, which would leave the ghosts as they were without a word.
template <class Links>
__global__ void check_waited_kernel(const __grid_constant__ Links links) {
  if (links.counters->waited == 0)
    bounded_wait(links.alarm, links.own_link + 1, fused_epoch(links), [] { return false; });
  links.counters->waited = 0;
}

}  // namespace halocline::detail
