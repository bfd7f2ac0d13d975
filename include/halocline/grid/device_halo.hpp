// What a kernel of your own needs to fill the ghosts as it computes. It is empty unless nvcc compiles it.
#pragma once

#ifdef __CUDACC__

#include <halocline/detail/step/deliver.cuh>

namespace halocline {

template <class Handle, class... Parameters>
class HaloKernel;

/// The first parameter of a kernel that HaloKernel launches, for a Halo of N axes whose fields hold T.
///
/// Each thread stores its cells in the fields, and passes them to deliver(). Then all threads of each block
/// call signal() once, and later wait() once, so none may return before that. Both may be barriers of the
/// block. The handle counts what its thread delivers: pass it on by reference only.
template <int N, class... T>
class DeviceHalo {
 public:
  /// Gives an owned cell to all the ghosts that mirror it. Call it exactly once for each cell of
  /// Grid::boundary; for the others it does nothing. It never waits. A cell that is omitted or delivered
  /// twice stops the stream, and ends the job with a report.
  /// @param cell Its local indices.
  /// @param values Its value in each field.
  __device__ void deliver([[maybe_unused]] const Index<N>& cell, [[maybe_unused]] const T&... values) {
    if constexpr (detail::are_deliverable<T...>) {
      const bool row_major = halo_.deliveries.order == Order::row_major;
      const auto along = [&](int step) {
        return static_cast<std::int32_t>(step >= N ? 0 : row_major ? cell[N - 1 - step] : cell[step]);
      };
      const std::int32_t sorted[] = {along(0), along(1), along(2)};
      const std::uint32_t zone = detail::zone_of(halo_.deliveries, sorted, 1);
      if (zone == 0 || !is_fused()) return;
      const Values<T...> row[] = {Values<T...>(values...)};
      const detail::DeliveryCounts counts =
          detail::deliver(halo_.deliveries, zone, detail::fused_epoch(halo_.links), fields_, sorted, row);
      std::uint32_t weight = counts.all;
      for (int axis = 0; axis < N; ++axis) weight *= detail::delivery_weight(axis, cell[axis]);
      delivered_.all += weight;
      delivered_.remote += counts.remote;
    }
  }

  /// Says that this block has stored and delivered all its boundary cells. It waits for no other block. The
  /// sooner the boundary's blocks come to this, the more of the exchange is hidden.
  __device__ void signal() const {
    if (!is_fused()) return;
    __shared__ std::uint32_t totals[2];
    const bool is_first = thread().number == 0;
    if (is_first) totals[0] = totals[1] = 0;
    if (__syncthreads_or((delivered_.all | delivered_.remote) != 0) != 0) {
      if (delivered_.all != 0) atomicAdd(&totals[0], delivered_.all);
      if (delivered_.remote != 0) atomicAdd(&totals[1], delivered_.remote);
      __syncthreads();
    }
    if (is_first) detail::count_sender(halo_.links, totals[0], totals[1]);
  }

  /// Does this block's share of receiving, so that work queued after the kernel sees the ghosts. Most blocks
  /// have none, and return at once. With KernelShape::reads_ghosts, each block returns only when all ghosts
  /// are filled and all blocks have come here, and then sees both the ghosts and what those blocks wrote.
  __device__ void wait() const {
    if (!is_fused()) return;
    const detail::FusedLinks& links = halo_.links;
    const std::uint32_t block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    const std::uint32_t from_end = links.totals.senders - 1 - block;
    const bool receives = from_end < links.receivers;
    if (block != 0 && !receives && !reads_ghosts_) return;
    const std::uint32_t epoch = detail::fused_epoch(links);
    if (block == 0 && is_checked_ && thread().number == 0) links.counters->waited = 1;
    if (block == 0)
      detail::announce_and_raise_flags<HALOCLINE_HAS_NCCL_DEVICE != 0>(links, epoch, fields_, thread());
    if (receives && !reads_ghosts_) detail::count_arrival(links, thread());
    if (receives) detail::receive_ghosts(links, epoch, fields_, from_end, thread());
    if (reads_ghosts_) detail::count_arrival(links, thread());
    if (block == 0) return detail::advance_epoch(links, epoch, reads_ghosts_, thread());
    if (reads_ghosts_) detail::await_next_epoch(links, epoch, thread());
  }

 private:
  template <class Handle, class... Parameters>
  friend class HaloKernel;

  DeviceHalo(const detail::HaloLinks& halo, const detail::FieldTargets<sizeof...(T)>& fields,
             bool reads_ghosts, bool is_checked)
      : halo_(halo), fields_(fields), reads_ghosts_(reads_ghosts), is_checked_(is_checked) {}

  __device__ bool is_fused() const {
    return detail::are_deliverable<T...> && halo_.links.counters != nullptr;
  }

  __device__ static detail::BlockThread thread() {
    return {threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z),
            blockDim.x * blockDim.y * blockDim.z};
  }

  detail::HaloLinks halo_;
  detail::FieldTargets<sizeof...(T)> fields_;
  bool reads_ghosts_;
  bool is_checked_;
  detail::DeliveryCounts delivered_;
};

}  // namespace halocline

#endif
