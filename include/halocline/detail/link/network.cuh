// How a kernel puts a parcel on the network. No other part of the protocol knows NCCL's device API.
#pragma once

#include <halocline/detail/link/parcel.hpp>
#include <halocline/detail/link/protocol.hpp>

#include <nccl_device.h>

namespace halocline::detail {

// A put spins without limit while NCCL's queue is full. A link has too few parcels under way to fill that,
// unless its waits have been cancelled, and then it sends no more.
__device__ inline void commit_to_parcel(Signal flag, std::uint32_t epoch, const AlarmWords& alarm) {
  Parcel& parcel = *reinterpret_cast<Parcel*>(flag.word);
  const cuda::atomic_ref<std::uint32_t, cuda::thread_scope_device> committed(parcel.committed);
  if (committed.fetch_add(1, cuda::memory_order_acq_rel) + 1 != parcel.tasks) return;
  committed.store(0, cuda::memory_order_relaxed);
  if (*alarm.cancelled != 0) return;
  const auto& network = *static_cast<const ncclDevComm*>(parcel.network);
  auto* const remote = static_cast<ncclWindow_t>(parcel.remote_window);
  const ncclGin_StrongVASignalInc signal{remote, static_cast<std::size_t>(parcel.flag)};
  const ncclGin gin(network, 0);
  if (parcel.bytes == 0) return gin.signal(ncclTeamWorld(network), parcel.receiver, signal);
  const std::int64_t half = epoch % 2 * parcel.odd_offset;
  gin.put(ncclTeamWorld(network), parcel.receiver, remote, parcel.to + half,
          static_cast<ncclWindow_t>(parcel.own_window), parcel.from + half, parcel.bytes, signal);
}

}  // namespace halocline::detail
