// The kernel that packs into a neighbour's memory, signals it, waits for it and unpacks.
#pragma once

#include <halocline/detail/transport/by_kernel/packets.cuh>

namespace halocline::detail {
namespace {

// Signals the receivers of all that this block has written. One fence covers all of its tasks.
template <bool may_put>
__device__ void raise_flags(const ExchangeArguments& arguments, std::uint32_t epoch) {
  __syncthreads();
#pragma unroll 1
  for (int t = blockIdx.x + threadIdx.x * arguments.linked_blocks; t < arguments.outgoing_end;
       t += block_threads * arguments.linked_blocks) {
    LinkEnd(arguments.links, arguments.tasks[t], epoch).commit<may_put>();
  }
}

__device__ inline void await_flags(const ExchangeArguments& arguments, int first, std::uint32_t epoch) {
#pragma unroll 1
  for (int t = first + threadIdx.x * arguments.linked_blocks; t < arguments.flagged_end;
       t += block_threads * arguments.linked_blocks) {
    LinkEnd(arguments.links, arguments.tasks[t], epoch).await<Polling::eager>();
  }
}

// The last threads make it, since they are the last to have data.
__device__ inline void announce(const ExchangeArguments& arguments, std::uint32_t epoch) {
  if (blockIdx.x == 0)
    LinkEnd::announce(arguments.links, epoch, arguments.direct, block_threads - 1 - threadIdx.x,
                      block_threads);
}

// For the next launch. It may come at any time after the block has read its epoch.
__device__ inline void store_epoch(const ExchangeArguments& arguments, std::uint32_t epoch) {
  __syncthreads();
#pragma unroll 1
  for (int b = blockIdx.x + threadIdx.x * arguments.linked_blocks; b < arguments.most_linked_blocks;
       b += block_threads * arguments.linked_blocks) {
    arguments.epochs[b] = epoch;
  }
}

// The shortest way, for a block whose only task is plain packets. False, with nothing done, for any other.
__device__ inline bool do_only_packets(const ExchangeArguments& arguments, const LinkTask& task,
                                       const Bases& bases) {
  const auto block = static_cast<int>(blockIdx.x);
  if (task.inbox.delivery != Delivery::packets || block + arguments.linked_blocks < arguments.end)
    return false;
  const bool receives = block >= arguments.outgoing_end;
  const PlainPackets plain(task, receives ? task.copy.to : task.copy.from, bases);
  if (!plain.is_plain()) return false;
  follow_earlier_kernel(arguments.admit_next != 0);
  const std::uint32_t last = arguments.epochs[block];
  const PlainPackets::Ahead ahead = receives ? PlainPackets::Ahead{} : plain.read_ahead();
  const std::uint32_t epoch = last + 1;
  announce(arguments, epoch);
  if (!receives) plain.send({arguments.links, task, epoch}, ahead);
  store_epoch(arguments, epoch);
  if (receives) plain.receive({arguments.links, task, epoch});
  return true;
}

// Linked block b does the tasks b, b + linked_blocks, ... They are few enough to be resident all at once.
template <bool may_put>
__global__ void __launch_bounds__(block_threads, blocks_per_multiprocessor)
    exchange_kernel(const __grid_constant__ ExchangeArguments arguments,
                    const __grid_constant__ Bases bases) {
  __shared__ LinkTask task;
  const int local = static_cast<int>(blockIdx.x) - arguments.linked_blocks;
  if (local >= 0) {
    fetch(task.copy, arguments.local_copies[local]);
    follow_earlier_kernel(arguments.admit_next != 0);
    return run_in_block(task.copy, bases);
  }
  fetch(task, arguments.tasks[blockIdx.x]);
  if (do_only_packets(arguments, task, bases)) return;
  follow_earlier_kernel(arguments.admit_next != 0);
  const std::uint32_t epoch = arguments.epochs[blockIdx.x] + 1;
  announce(arguments, epoch);
  bool flags_due = false;
  bool receiving = false;
  for (int t = blockIdx.x;; t += arguments.linked_blocks) {
    if (t >= arguments.outgoing_end && !receiving) {
      receiving = true;
      if (flags_due) raise_flags<may_put>(arguments, epoch);
      await_flags(arguments, t, epoch);
    }
    if (t >= arguments.end) break;
    if (receiving && t < arguments.unpack_begin) continue;
    if (t != static_cast<int>(blockIdx.x)) {
      fetch(task, arguments.tasks[t]);
    } else if (receiving && t < arguments.flagged_end) {
      __syncthreads();
    }
    const LinkEnd link(arguments.links, task, epoch);
    if (link.inbox().has_packets()) {
      receiving ? receive_packets(link, task, bases) : send_packets(link, task, bases);
      continue;
    }
    flags_due = true;
    if (threadIdx.x == 0 && receiving) {
      task.copy.from = Region::at(link.inbox().data());
    } else if (threadIdx.x == 0 && !link.acquire<Polling::eager>()) {
      task.copy.to = Region::at(link.inbox().data());
    }
    __syncthreads();
    run_in_block(task.copy, bases);
  }
  store_epoch(arguments, epoch);
}

[[maybe_unused]] const bool exchange_kernel_provided = exchange_kernel_slot.provide(exchange_kernel<false>);

}  // namespace
}  // namespace halocline::detail
