// Several iterations in one pass, on a tile that stays in the registers of a block.
//
// Each warp holds a few rows of 32 x 16 bytes, and swaps its first and last with its neighbours through
// shared memory in every iteration. All rows advance at once, so a small region is done in a fraction of the
// time that a pipeline takes to fill. Tiles overlap by the number of iterations on every side.
#pragma once

#include "jacobi/kernels/warp.cuh"

namespace jacobi {

/// The columns by which tiles overlap, which keeps the loads aligned.
template <class T>
HALOCLINE_HOST_DEVICE constexpr int resident_overlap(int iterations) {
  return -align_down(-iterations, Cells<T>::count);
}

/// One warp's rows.
template <class T, bool poisson, int rows>
class Band {
 public:
  __device__ Band(const Pass<T>& pass, const Rect& cells, const Lane<T>& lane, int y)
      : pass_(pass),
        cells_(cells),
        lane_(lane),
        y_(y),
        moving_(bits_between<rows>(pass.moving.y0 - y, pass.moving.y1 - y)),
        counting_(bits_between<rows>(max(cells.y0, pass.owned.y0) - y, min(cells.y1, pass.owned.y1) - y)) {
    const int last_row = min(cells.y1 + pass.iterations, pass.stored.y1) - 1;
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      const std::int64_t at = pass.row(min(max(y + i, pass.stored.y0), last_row)) + lane.readable_x;
      values_[i] = load(pass.from + at);
      if constexpr (poisson) source_[i] = load(pass.source + at);
    }
  }

  [[nodiscard]] __device__ const Cells<T>& first() const { return values_[0]; }
  [[nodiscard]] __device__ const Cells<T>& last() const { return values_[rows - 1]; }

  /// Returns this thread's part of the sum. In a `plain` band every cell moves, and each lane counts all its
  /// cells or none.
  template <bool plain>
  __device__ T iterate(Cells<T> above, const Cells<T>& after_last) {
    T sum = 0;
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      const Cells<T> here = values_[i];
      const Cells<T>& below = i + 1 < rows ? values_[i + 1] : after_last;
      values_[i] = relax_row<poisson, plain>(pass_, lane_, {above, here, below}, source_[i],
                                             has_bit(moving_, i), has_bit(counting_, i), sum);
      above = here;
    }
    return choose(lane_.counted != 0, sum, T{0});
  }

  __device__ void write() const {
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      if (cells_.has_row(y_ + i))
        store<false>(pass_.to + pass_.row(y_ + i) + lane_.x, values_[i], lane_.written);
    }
  }

 private:
  const Pass<T>& pass_;
  Rect cells_;
  Lane<T> lane_;
  int y_;
  unsigned moving_;  // a bit for each row
  unsigned counting_;
  Cells<T> values_[rows];
  Cells<T> source_[rows] = {};
};

/// One block for each tile, with enough warps for its rows and the overlap.
template <class T, bool poisson, int rows, int most_warps>
__global__ void __launch_bounds__(most_warps* warp_size, 2)
    resident_pass(const __grid_constant__ Pass<T> pass, const Tiling tiling) {
  // Two sets take turns, so that one barrier in each iteration is enough.
  __shared__ Cells<T> firsts[2][most_warps][warp_size];
  __shared__ Cells<T> lasts[2][most_warps][warp_size];
  __shared__ T sums[most_warps][max_pass_depth];
  const int warps = static_cast<int>(blockDim.x / warp_size);
  const int warp = uniform(static_cast<int>(threadIdx.x / warp_size));
  const int place = static_cast<int>(threadIdx.x % warp_size);

  const Tile tile = tiling[static_cast<int>(blockIdx.x)];
  const Lane<T> lane(pass, tile.cells, tile.origin - resident_overlap<T>(pass.iterations));
  const int y = tile.cells.y0 - pass.iterations + warp * rows;
  const bool plain =
      __all_sync(all_lanes, lane.plain()) && pass.moving.has_row(y) && pass.moving.has_row(y + rows - 1);
  Band<T, poisson, rows> band(pass, tile.cells, lane, y);

#pragma unroll 1
  for (int iteration = 0; iteration < pass.iterations; ++iteration) {
    const int set = iteration % 2;
    firsts[set][warp][place] = band.first();
    lasts[set][warp][place] = band.last();
    __syncthreads();
    // The outermost rows get wrong neighbours, and spoil no more than the overlap.
    const Cells<T> above = lasts[set][max(warp - 1, 0)][place];
    const Cells<T> below = firsts[set][min(warp + 1, warps - 1)][place];
    const T sum = warp_sum(plain ? band.template iterate<true>(above, below)
                                 : band.template iterate<false>(above, below));
    if (place == 0) sums[warp][iteration] = sum;
  }
  band.write();

  __syncthreads();
  if (static_cast<int>(threadIdx.x) >= pass.iterations) return;
  double total = 0;
  for (int i = 0; i < warps; ++i) total += sums[i][threadIdx.x];
  atomicAdd(pass.sums + threadIdx.x, total);
}

}  // namespace jacobi
