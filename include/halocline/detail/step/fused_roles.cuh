// What the blocks of a fused exchange do. See link/fused_protocol.hpp. The roles share their kernel's
// registers with the user's function, so they are kept lean.
#pragma once

#include <halocline/detail/core/launch.cuh>
#include <halocline/detail/link/fused_epochs.cuh>
#include <halocline/detail/link/link_end.cuh>

namespace halocline::detail {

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
template <bool may_put, class Arrays>
__device__ void announce_and_raise_flags(const FusedLinks& links, std::uint32_t epoch, const Arrays& arrays,
                                         BlockThread thread) {
  const auto first = static_cast<int>(thread.number);
  const auto step = static_cast<int>(thread.of);
  const auto link = [&](int task) { return LinkEnd(links, links.tasks[task], epoch); };
  LinkEnd::announce(links, epoch, 0, first, step);
  if (links.flagged_end == 0) return;
  if (first == 0) await_senders(links, epoch);
  __syncthreads();
#pragma unroll 1
  for (int t = first; t < links.flagged_end; t += step) {
    if (!link(t).may_be_direct()) link(t).template commit<may_put>();
  }
  bool left = false;
#pragma unroll 1
  for (int t = first; t < links.flagged_end; t += step) {
    if (!link(t).may_be_direct()) continue;
    if (link(t).template acquire<Polling::gentle>()) {
      left = true;
    } else {
      link(t).commit();
    }
  }
  if (__syncthreads_or(left) == 0) return;
#pragma unroll 1
  for (int t = 0; t < links.flagged_end; ++t) {
    if (link(t).is_direct()) send_directly(links.tasks[t], arrays, thread);
  }
  __syncthreads();
#pragma unroll 1
  for (int t = first; t < links.flagged_end; t += step) {
    if (link(t).is_direct()) link(t).commit();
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
    const LinkEnd link(links, listed, epoch);
    const Unpacking task{link.inbox().data(),
                         arrays.address(to.array) + to.offset,
                         {to.narrow[0], to.narrow[1], to.narrow[2]},
                         static_cast<std::uint32_t>(listed.copy.begin),
                         static_cast<std::uint32_t>(listed.copy.end)};
    const bool wide = (reinterpret_cast<std::uintptr_t>(task.target) | to.misalignment() | task.end) % 8 == 0;
    if (!link.inbox().has_packets()) {
      if (thread.number == 0) link.await<Polling::gentle>();
      __syncthreads();
      wide ? unpack_words<std::uint64_t>(task, thread) : unpack_words<std::uint32_t>(task, thread);
      continue;
    }
#pragma unroll 1
    for (std::uint32_t at = task.begin + thread.number * packet_payload; at < task.end;
         at += thread.of * packet_payload) {
      const std::uint64_t data = link.await_packet(at);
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
    LinkEnd(links, links.tasks[t], epoch).template acquire_inbox<Polling::gentle>();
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
