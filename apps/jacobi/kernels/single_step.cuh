// One iteration in one pass. Memory is the limit, so each thread issues all its loads before it computes.
#pragma once

#include "jacobi/kernels/warp.cuh"

namespace jacobi {

/// Returns this thread's part of the sum. In a `plain` tile every cell moves, is written and counts.
template <class T, bool poisson, int rows, bool plain>
__device__ double single_step_tile(const Pass<T>& pass, const Rect& cells, const Lane<T>& lane) {
  constexpr int count = Cells<T>::count;
  const bool first = threadIdx.x % warp_size == 0;
  const bool last = threadIdx.x % warp_size == warp_size - 1;
  // The first and the last lane fetch the one neighbour that no other lane holds.
  const int beside = min(max(first ? lane.x - 1 : lane.x + count, pass.stored.x0), pass.stored.x1 - 1);

  Cells<T> old[rows + 2];
  Cells<T> source[rows] = {};
  T outside[rows] = {};
#pragma unroll
  for (int i = 0; i < rows + 2; ++i) {
    const int y = cells.y0 - 1 + i;
    const std::int64_t row = pass.row(plain ? y : min(max(y, pass.stored.y0), pass.stored.y1 - 1));
    old[i] = load(pass.from + row + lane.readable_x);
    if (i == 0 || i > rows) continue;
    if (first || last) outside[i - 1] = pass.from[row + beside];
    if constexpr (poisson) source[i - 1] = load(pass.source + row + lane.readable_x);
  }

  double sum = 0;
#pragma unroll
  for (int i = 0; i < rows; ++i) {
    const int y = cells.y0 + i;
    const Cells<T>& here = old[i + 1];
    const T left = choose(first, outside[i], __shfl_up_sync(all_lanes, here.at[count - 1], 1));
    const T right = choose(last, outside[i], __shfl_down_sync(all_lanes, here.at[0], 1));
    const unsigned moving = pass.moving.has_row(y) ? lane.moving : 0U;
    const unsigned counted = y < cells.y1 && pass.owned.has_row(y) ? lane.counted : 0U;
    Cells<T> next;
#pragma unroll
    for (int j = 0; j < count; ++j) {
      const T value =
          relax<poisson>(pass, j == 0 ? left : here.at[j - 1], j == count - 1 ? right : here.at[j + 1],
                         old[i].at[j], old[i + 2].at[j], source[i].at[j]);
      next.at[j] = choose(plain || has_bit(moving, j), value, here.at[j]);
      const double change = choose(plain || has_bit(counted, j), next.at[j] - here.at[j], T{0});
      sum = fma(change, change, sum);
    }
    if (plain || y < cells.y1)
      store<plain>(pass.to + pass.row(y) + lane.x, next, plain ? Lane<T>::all : lane.written);
  }
  return sum;
}

template <class T, bool poisson, int rows, int warps>
__global__ void __launch_bounds__(warps* warp_size) single_step(const Pass<T> pass, const Tiling tiling) {
  const Tile tile = tiling[warp_number<warps>()];
  const Rect& cells = tile.cells;
  const Lane<T> lane(pass, cells, tile.origin);
  const bool plain = __all_sync(all_lanes, (lane.moving & lane.counted) == Lane<T>::all) &&
                     cells.y0 >= max(pass.moving.y0, pass.owned.y0) &&
                     cells.y0 + rows <= min(cells.y1, min(pass.moving.y1, pass.owned.y1));
  const double sum[1] = {plain ? single_step_tile<T, poisson, rows, true>(pass, cells, lane)
                               : single_step_tile<T, poisson, rows, false>(pass, cells, lane)};
  add_to_sums<warps>(sum, pass.sums);
}

}  // namespace jacobi
