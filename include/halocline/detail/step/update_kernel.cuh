// The kernels of Halo::update.
#pragma once

#include <halocline/detail/core/for_each_kernel.cuh>
#include <halocline/detail/step/deliver.cuh>
#include <halocline/detail/step/update_blocks.hpp>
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

// A function of many fields spends its time on the addresses of their cells. nvcc gets a neighbour's from the
// last by an addition only in a loop that has no other inside it, so the deliveries that need the tables wait
// for a second loop.
template <class... T>
inline constexpr bool has_many_fields = (sizeof(T) + ...) > most_light_cell_bytes;

// Whether a thread computes all its cells before it stores any, so that their loads are in flight together.
template <int N, class... T>
inline constexpr bool takes_rows_at_once = N > 1 && !has_many_fields<T...>;

template <int N, Order order, class Real, class... T>
struct UpdateThread {
  const UpdateLaunch& launch;
  const FieldTargets<sizeof...(T)>& fields;
  std::uint32_t epoch;

  template <class Function, std::size_t... field>
  __device__ auto compute(Function& function, std::int32_t x, std::int32_t y, std::int32_t z,
                          std::index_sequence<field...> /*fields*/) const {
    return evaluate<N, order>(function, x, y, z, Component{0},
                              *reinterpret_cast<const T*>(fields.of[field].at(x, y, z))...);
  }

  // `own_shift` is that of own_shift_of, for many fields.
  template <class Function, int... row>
  __device__ void run(Function& function, Running<Real>& running, const Column& column, int done,
                      [[maybe_unused]] std::int32_t own_shift,
                      std::integer_sequence<int, row...> /*rows*/) const {
    // Indices that are known to be short and positive are cheaper to multiply.
    constexpr std::uint32_t index_bits = longest_update - 1;
    std::uint32_t at[] = {static_cast<std::uint32_t>(column.x), static_cast<std::uint32_t>(column.y + done),
                          static_cast<std::uint32_t>(column.z)};
    if (sizeof...(row) < most_tile_rows) forget(at[0], at[1], at[2]);
    const std::int32_t cell[] = {static_cast<std::int32_t>(at[0] & index_bits),
                                 static_cast<std::int32_t>(at[1] & index_bits),
                                 static_cast<std::int32_t>(at[2] & index_bits)};
    const auto [x, y, z] = cell;
    using Result = decltype(compute(function, x, y, z, std::index_sequence_for<T...>()));
    const Result results[] = {compute(function, x, y + row, z, std::index_sequence_for<T...>())...};
    const Values<T...> values[] = {take_results<T...>(results[row], running)...};
    (store_cell(fields, x, y + row, z, values[row]), ...);
    if constexpr (are_deliverable<T...> && has_many_fields<T...>) {
      // Hidden from the compiler, this address does not take the registers of the function's.
      std::int32_t ghost[] = {x + own_shift, y, z};
      if (own_shift != 0) {
        forget(ghost[0], ghost[1], ghost[2]);
        store_cell(fields, ghost[0], ghost[1], ghost[2], values[0]);
      }
    } else if constexpr (are_deliverable<T...>) {
      const std::uint32_t zone = zone_of(launch.halo.deliveries, cell, sizeof...(row));
      if (zone != 0) deliver(launch.halo.deliveries, zone, epoch, fields, cell, values);
    }
  }

  template <class Function>
  __device__ void run_in_batches(Function& function, Running<Real>& running, const Column& column) const {
    constexpr int batch = takes_rows_at_once<N, T...> ? most_tile_rows : 1;
    if (batch > 1 && column.rows == batch) {
      run(function, running, column, 0, 0, std::make_integer_sequence<int, batch>());
    } else {
#pragma unroll 1
      for (int done = 0; done < column.rows; ++done)
        run(function, running, column, done, 0, std::integer_sequence<int, 0>());
    }
  }

  // The second loop reads back what the first has stored.
  template <class Function, std::size_t... field>
  __device__ void run_in_two_loops(Function& function, Running<Real>& running, const Column& column,
                                   std::index_sequence<field...> /*fields*/) const {
    const Deliveries& deliveries = launch.halo.deliveries;
    std::int32_t cell[] = {static_cast<std::int32_t>(column.x), static_cast<std::int32_t>(column.y),
                           static_cast<std::int32_t>(column.z)};
    const std::int32_t own_shift = own_shift_of(deliveries, zone_of(deliveries, cell, column.rows), cell[0]);
#pragma unroll 1
    for (int done = 0; done < column.rows; ++done)
      run(function, running, column, done, own_shift, std::integer_sequence<int, 0>());
    if (own_shift != 0 || zone_of(deliveries, cell, column.rows) == 0) return;
#pragma unroll 1
    for (int row = 0; row < column.rows; ++row, ++cell[1]) {
      const std::uint32_t zone = zone_of(deliveries, cell, 1);
      if (zone == 0) continue;
      const Values<T...> values[] = {
          Values<T...>(*reinterpret_cast<const T*>(fields.of[field].at(cell[0], cell[1], cell[2]))...)};
      deliver(deliveries, zone, epoch, fields, cell, values);
    }
  }
};

// How many blocks a multiprocessor must hold, which bounds the registers; 0 is no bound. Without one, the
// compiler waits for a batch's loads one after another. With 1, a function of several fields takes so many
// that too few threads are left. Many fields do best with 4 if they fit, which FusedHalo finds out: that is
// the `tight` kernel.
template <int N, bool tight, class... T>
inline constexpr int least_update_blocks = tight                         ? 4
                                           : takes_rows_at_once<N, T...> ? 1
                                                                         : 0;

template <int N, Order order, UpdateVariant variant, class Function, class Real, class... T>
__global__ void __launch_bounds__(tile_threads, least_update_blocks<N, variant == UpdateVariant::tight, T...>)
    update_kernel(const __grid_constant__ UpdateLaunch launch,
                  const __grid_constant__ FieldTargets<sizeof...(T)> fields, Function function,
                  Running<Real> running) {
  const FusedLinks& links = launch.halo.links;
  const BlockThread thread{threadIdx.x, tile_threads};
  std::uint32_t tile = launch.first_tile + blockIdx.x - launch.leaders;
  if constexpr (are_deliverable<T...>) {
    if (blockIdx.x < launch.leaders) {
      const std::uint32_t epoch = fused_epoch(links);
      announce_and_raise_flags<variant == UpdateVariant::putting>(links, epoch, fields, thread);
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
  if constexpr (are_deliverable<T...> && has_many_fields<T...>) {
    cells.run_in_two_loops(function, running, column, std::index_sequence_for<T...>());
  } else {
    cells.run_in_batches(function, running, column);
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

// See update_blocks.hpp. `partials` gets a reduction's result for each tile.
template <int N, class Function, class Real, class... T>
__global__ void __launch_bounds__(tile_threads)
    update_block_kernel(const __grid_constant__ Tiles<1> tiles,
                        const __grid_constant__ BlockUpdate<T...> block, Function function,
                        Running<Real> running, void* partials) {
  const Column column = tiles.column(blockIdx.x, threadIdx.x);
#pragma unroll 1
  for (int row = 0, component = 0; row < column.rows;) {
    std::int64_t at[] = {column.x, column.y + row, column.z};
    forget(at[0], at[1], at[2]);
    block.template compute<N>(function, running, at[0], at[1], at[2], component,
                              std::index_sequence_for<T...>());
    if (++component < block.components) continue;
    component = 0;
    ++row;
  }
  if constexpr (!std::is_void_v<Real>) {
    const Real value = reduce_block(running.op, running.value);
    if (threadIdx.x == 0) static_cast<Real*>(partials)[blockIdx.x] = value;
  }
}

}  // namespace halocline::detail
