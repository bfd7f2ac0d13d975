// The GPU's side of for_each.
#pragma once

#include <halocline/detail/core/launch.cuh>
#include <halocline/detail/core/tiles.hpp>

namespace halocline::detail {

template <class Function>
__global__ void for_each_kernel(Box<1> range, Function function) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < range.size(); i += step)
    function(range.begin[0] + i);
}

template <int N, Order order, int capacity, class Function>
__global__ void __launch_bounds__(tile_threads)
    for_each_kernel(const __grid_constant__ Tiles<capacity> tiles, Function function) {
  const Column column = tiles.column(blockIdx.x, threadIdx.x);
#pragma unroll 1
  for (int row = 0; row < column.rows; ++row) {
    std::int64_t at[] = {column.x, column.y + row, column.z};
    forget(at[0], at[1], at[2]);
    call_at<N, order>(function, at[0], at[1], at[2]);
  }
}

template <class Function>
void for_each_on_gpu(Stream stream, const Box<1>& range, const Function& function) {
  constexpr std::int64_t most_blocks = 1 << 20;
  const std::int64_t blocks = (range.size() + tile_threads - 1) / tile_threads;
  void (*const kernel)(Box<1>, Function) = for_each_kernel<Function>;
  launch_kernel(kernel, {static_cast<unsigned>(blocks < most_blocks ? blocks : most_blocks), tile_threads},
                stream, range, function);
}

// One launch for every `capacity` boxes.
template <Order order, int capacity, int N, class Function>
void for_each_on_gpu(Stream stream, Span<const Box<N>> boxes, const Function& function) {
  // A thread's cells share most of their index arithmetic, but are done one after another.
  constexpr std::int64_t enough_threads = 1 << 16;
  constexpr std::int64_t thin = 4;
  std::int64_t cells = 0;
  bool is_strided = false;  // its threads wait for memory, and so need to be many
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    cells += boxes[i].size();
    is_strided = is_strided || (!boxes[i].empty() && boxes[i].extent(axis_by_speed(N, order, 0)) <= thin);
  }
  const int rows = N == 1 || is_strided || cells <= enough_threads ? 1
                   : cells <= 2 * enough_threads                   ? 2
                                                                   : most_tile_rows;
  void (*const kernel)(Tiles<capacity>, Function) = for_each_kernel<N, order, capacity, Function>;
  const auto launch = [&](const Tiles<capacity>& tiles) {
    launch_kernel(kernel, {tiles.size(), tile_threads}, stream, tiles, function);
  };
  tile_in_batches(boxes.size(), [&](std::size_t i) { return by_speed(boxes[i], N, order); }, rows, launch);
}

}  // namespace halocline::detail
