// The kernel of Halo::update.
#pragma once

#include <halocline/detail/core/for_each_kernel.cuh>
#include <halocline/detail/step/cell_results.hpp>
#include <halocline/detail/step/deliver.cuh>
#include <halocline/detail/step/update_launch.hpp>

namespace halocline::detail {

// For a whole block. Thread 0 gets the result, whose order of operations is always the same.
template <class Real>
__device__ Real reduce_block(Op op, Real value) {
  constexpr unsigned warp = 32;
  __shared__ Real of_warps[tile_threads / warp];
  for (unsigned distance = warp / 2; distance > 0; distance /= 2)
    value = apply(op, value, __shfl_down_sync(~0U, value, distance));
  if (threadIdx.x % warp == 0) of_warps[threadIdx.x / warp] = value;
  __syncthreads();
#pragma unroll 1
  for (unsigned i = 1; threadIdx.x == 0 && i < tile_threads / warp; ++i)
    value = apply(op, value, of_warps[i]);
  return value;
}

template <class Real>
__global__ void __launch_bounds__(tile_threads)
    reduce_kernel(const Real* partials, std::uint32_t count, Running<Real> running, Real* result) {
  constexpr int in_flight = 8;
  const Real neutral = running.value;
  for (std::uint32_t first = threadIdx.x; first < count; first += in_flight * tile_threads) {
    Real terms[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      terms[i] = first + i * tile_threads < count ? partials[first + i * tile_threads] : neutral;
#pragma unroll
    for (const Real term : terms) running.add(term);
  }
  const Real value = reduce_block(running.op, running.value);
  if (threadIdx.x == 0) *result = value;
}

// A thread computes this many cells before it stores any, so that all their loads are in flight together.
template <int N, class... T>
inline constexpr int update_batch = N == 1                    ? 1
                                    : (sizeof(T) + ...) <= 8  ? most_tile_rows
                                    : (sizeof(T) + ...) <= 16 ? 2
                                                              : 1;

template <int N, Order order, class Real, class... T>
struct UpdateThread {
  const UpdateLaunch& launch;
  const FieldTargets<sizeof...(T)>& fields;
  std::uint32_t epoch;

  template <class Function, std::size_t... field>
  __device__ auto evaluate(Function& function, std::int64_t x, std::int64_t y, std::int64_t z,
                           std::index_sequence<field...> /*fields*/) const {
    if constexpr (takes_indices_alone<Function, N>) {
      return call_at<N, order>(function, x, y, z);
    } else {
      return call_at<N, order>(function, x, y, z,
                               *reinterpret_cast<const T*>(fields.of[field].at(x, y, z))...);
    }
  }

  template <class Function, int... row>
  __device__ void run(Function& function, Running<Real>& running, const Column& column, int done,
                      std::integer_sequence<int, row...> /*rows*/) const {
    // Indices that are known to have 32 bits are cheaper to multiply.
    std::uint32_t at[] = {static_cast<std::uint32_t>(column.x), static_cast<std::uint32_t>(column.y + done),
                          static_cast<std::uint32_t>(column.z)};
    if (sizeof...(row) < most_tile_rows) forget(at[0], at[1], at[2]);
    const std::int64_t x = at[0];
    const std::int64_t y = at[1];
    const std::int64_t z = at[2];
    using Result = decltype(evaluate(function, x, y, z, std::index_sequence_for<T...>()));
    const Result results[] = {evaluate(function, x, y + row, z, std::index_sequence_for<T...>())...};
    const Values<T...> values[] = {take_results<T...>(results[row], running)...};
    (store_cell(fields, x, y + row, z, values[row]), ...);
    if constexpr (are_deliverable<T...>) {
      const std::int32_t cell[] = {static_cast<std::int32_t>(x), static_cast<std::int32_t>(y),
                                   static_cast<std::int32_t>(z)};
      const std::uint32_t zone = zone_of(launch.halo.deliveries, cell, sizeof...(row));
      if (zone != 0) deliver(launch.halo.deliveries, zone, epoch, fields, cell, values);
    }
  }
};

// Without a second bound, the compiler saves registers by waiting for a batch's loads one after another. With
// it, a function of several fields takes so many that too few threads are left. 0 is no bound.
template <int N, Order order, class Function, class Real, class... T>
__global__ void __launch_bounds__(tile_threads, update_batch<N, T...> == most_tile_rows ? 1 : 0)
    update_kernel(const __grid_constant__ UpdateLaunch launch,
                  const __grid_constant__ FieldTargets<sizeof...(T)> fields, Function function,
                  Running<Real> running) {
  const FusedLinks& links = launch.halo.links;
  const BlockThread thread{threadIdx.x, tile_threads};
  std::uint32_t tile = launch.first_tile + blockIdx.x - launch.leaders;
  if constexpr (are_deliverable<T...>) {
    if (blockIdx.x < launch.leaders) {
      const std::uint32_t epoch = fused_epoch(links);
      announce_and_raise_flags(links, epoch, fields, thread);
      return advance_epoch(links, epoch, false, thread);
    }
    if (tile - launch.receivers_at < links.receivers) {
      const std::uint32_t epoch = fused_epoch(links);
      count_arrival(links, thread);
      return receive_ghosts(links, epoch, fields, tile - launch.receivers_at, thread);
    }
    if (tile >= launch.receivers_at) tile -= links.receivers;
  }
  const TablePrefetch prefetch(launch.halo.deliveries);
  const bool sends = tile < links.totals.senders;
  const Column column = launch.tiles.column(tile, threadIdx.x);
  const UpdateThread<N, order, Real, T...> cells{launch, fields, sends ? fused_epoch(links) : 0};
  constexpr int batch = update_batch<N, T...>;
  if (batch > 1 && column.rows == most_tile_rows) {
#pragma unroll 1
    for (int done = 0; done < most_tile_rows; done += batch)
      cells.run(function, running, column, done, std::make_integer_sequence<int, batch>());
  } else {
#pragma unroll 1
    for (int done = 0; done < column.rows; ++done)
      cells.run(function, running, column, done, std::integer_sequence<int, 0>());
  }
  prefetch.finish();
  if (sends) {
    __syncthreads();
    if (threadIdx.x == 0) count_sender(links, 1, 1);
  }
  if constexpr (!std::is_void_v<Real>) {
    const Real value = reduce_block(running.op, running.value);
    if (threadIdx.x == 0) static_cast<Real*>(launch.partials)[tile] = value;
  }
}

}  // namespace halocline::detail
