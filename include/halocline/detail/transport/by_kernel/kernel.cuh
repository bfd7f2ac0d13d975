// The kernel that packs into a neighbour's memory, signals it, waits for it and unpacks. See protocol.hpp.
#pragma once

#include <halocline/detail/tasks/kernels.cuh>
#include <halocline/detail/transport/waiting.cuh>

namespace halocline::detail {
namespace {

// Returns the receiver's announcement, once it allows this task to write.
__device__ inline std::uint32_t await_receiver(const ExchangeArguments& arguments, const LinkTask& task,
                                               std::uint32_t epoch) {
  if (task.announcement == nullptr) return 0;
  const std::uint32_t needed = 2 * (task.delivery < Delivery::buffered ? epoch : epoch - 1);
  std::uint32_t announcement = 0;
  wait(arguments.alarm, task.link, epoch,
       [&] { return reached(announcement = load_acquire(task.announcement), needed); });
  return announcement;
}

__device__ inline void send_packets(const ExchangeArguments& arguments, const LinkTask& task,
                                    const Bases& bases, std::uint32_t epoch) {
  const Copy& copy = task.copy;
  const std::byte* from = bases.address(copy.from.array, copy.from.offset);
  const int word = word_size(copy, from, nullptr);
#pragma unroll 1
  for (std::int64_t at = copy.begin + threadIdx.x * packet_payload; at < copy.end;
       at += block_threads * packet_payload) {
    std::uint64_t data = 0;
    if (word >= 8) {
      data = read<std::uint64_t>(copy, from, at);
    } else if (word == 4) {
      data = read<std::uint32_t>(copy, from, at);
      if (at + 4 < copy.end) data |= std::uint64_t{read<std::uint32_t>(copy, from, at + 4)} << 32U;
    } else {
#pragma unroll 1
      for (int i = 0; i < packet_payload && at + i < copy.end; ++i)
        data |= std::uint64_t{read<std::uint8_t>(copy, from, at + i)} << (8 * i);
    }
    await_receiver(arguments, task, epoch);
    send_packet(inbox_of(task, epoch) + at * (packet_size / packet_payload), epoch, data);
  }
}

__device__ inline void receive_packets(const ExchangeArguments& arguments, const LinkTask& task,
                                       const Bases& bases, std::uint32_t epoch) {
  const Copy& copy = task.copy;
  std::byte* to = bases.address(copy.to.array, copy.to.offset);
  const int word = word_size(copy, nullptr, to);
#pragma unroll 1
  for (std::int64_t at = copy.begin + threadIdx.x * packet_payload; at < copy.end;
       at += block_threads * packet_payload) {
    const std::byte* packet = inbox_of(task, epoch) + at * (packet_size / packet_payload);
    std::byte* first = to + copy.to.locate(at);
    const std::uint64_t data = await_packet(arguments.alarm, task.link, epoch, packet);
    if (word >= 8) {
      *reinterpret_cast<std::uint64_t*>(first) = data;
    } else if (word == 4) {
      *reinterpret_cast<std::uint32_t*>(first) = static_cast<std::uint32_t>(data);
      if (at + 4 < copy.end)
        *reinterpret_cast<std::uint32_t*>(to + copy.to.locate(at + 4)) =
            static_cast<std::uint32_t>(data >> 32U);
    } else {
#pragma unroll 1
      for (int i = 0; i < packet_payload && at + i < copy.end; ++i)
        to[copy.to.locate(at + i)] = static_cast<std::byte>(data >> (8 * i));
    }
  }
}

// Signals the receivers of all that this block has written. One fence covers all of its tasks.
__device__ inline void raise_flags(const ExchangeArguments& arguments, std::uint32_t epoch) {
  __syncthreads();
  for (int t = blockIdx.x + threadIdx.x * arguments.linked_blocks; t < arguments.outgoing_end;
       t += block_threads * arguments.linked_blocks) {
    if (std::uint32_t* flag = arguments.tasks[t].flag) store_release(flag, epoch, arguments.one_gpu != 0);
  }
}

__device__ inline void await_flags(const ExchangeArguments& arguments, int first, std::uint32_t epoch) {
  for (int t = first + threadIdx.x * arguments.linked_blocks; t < arguments.flagged_end;
       t += block_threads * arguments.linked_blocks) {
    const std::uint32_t* flag = arguments.tasks[t].flag;
    wait(arguments.alarm, arguments.tasks[t].link, epoch, [&] { return reached(load_acquire(flag), epoch); });
  }
}

// Linked block b does the tasks b, b + linked_blocks, ... They are few enough to be resident all at once.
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
  follow_earlier_kernel(arguments.admit_next != 0);
  const std::uint32_t epoch = arguments.epochs[blockIdx.x] + 1;
  // The end of the kernel before this one has already ordered what the announcement vouches for.
  for (int i = threadIdx.x; blockIdx.x == 0 && i < arguments.senders; i += block_threads) {
    store_relaxed(arguments.announcements[i], 2 * epoch + arguments.direct);
  }
  bool flags_due = false;
  bool receiving = false;
  for (int t = blockIdx.x;; t += arguments.linked_blocks) {
    if (t >= arguments.outgoing_end && !receiving) {
      receiving = true;
      if (flags_due) raise_flags(arguments, epoch);
      await_flags(arguments, t, epoch);
    }
    if (t >= arguments.end) break;
    if (receiving && t < arguments.unpack_begin) continue;
    if (t != static_cast<int>(blockIdx.x)) {
      fetch(task, arguments.tasks[t]);
    } else if (receiving && t < arguments.flagged_end) {
      __syncthreads();
    }
    if (task.delivery == Delivery::packets) {
      receiving ? receive_packets(arguments, task, bases, epoch)
                : send_packets(arguments, task, bases, epoch);
      continue;
    }
    flags_due = true;
    if (threadIdx.x == 0 && receiving) {
      task.copy.from = Region::at(inbox_of(task, epoch));
    } else if (threadIdx.x == 0) {
      const bool allowed = await_receiver(arguments, task, epoch) % 2 == 1;
      const bool direct =
          task.delivery == Delivery::direct || (task.delivery == Delivery::direct_if_announced && allowed);
      if (!direct) task.copy.to = Region::at(inbox_of(task, epoch));
    }
    __syncthreads();
    run_in_block(task.copy, bases);
  }
  __syncthreads();
  for (int b = blockIdx.x + threadIdx.x * arguments.linked_blocks; b < arguments.most_linked_blocks;
       b += block_threads * arguments.linked_blocks) {
    arguments.epochs[b] = epoch;
  }
}

[[maybe_unused]] const bool exchange_kernel_provided = exchange_kernel_slot.provide(exchange_kernel);

}  // namespace
}  // namespace halocline::detail
