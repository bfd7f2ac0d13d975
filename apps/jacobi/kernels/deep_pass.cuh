// Eight iterations in one pass over a large region.
//
// A warp walks down a strip of 32 x 16 bytes. Each iteration is a stage of a pipeline: it keeps the last
// two rows that it was given, and when the next arrives it hands on the new values of the middle one.
// Neighbours to the side come from shuffles. Each stage spoils one more column at both ends of the strip,
// so strips overlap by `depth` columns and tiles by `depth` rows, and warps never wait for each other.
//
// A float cell of Laplace's equation costs 6.5 instructions an iteration: four for the value, two for the
// norm, and half a shuffle.
#pragma once

#include "jacobi/kernels/warp.cuh"

namespace jacobi {

template <class T, int depth>
inline constexpr int deep_tile_width = warp_size * Cells<T>::count - 2 * depth;

/// A `plain` tile is one where every cell moves, and where each lane writes and counts all its cells or none.
template <class T, bool poisson, int depth, bool plain>
class Pipeline {
 public:
  __device__ Pipeline(const Pass<T>& pass, const Rect& cells, const Lane<T>& lane)
      : pass_(pass), cells_(cells), lane_(lane), last_row_(min(cells.y1 + depth, pass.stored.y1) - 1) {}

  /// Fills `sums` with this thread's part of each iteration's sum.
  __device__ void run(T (&sums)[depth]) {
#pragma unroll
    for (int i = 0; i < ahead; ++i) fetch(i, cells_.y0 - depth + i);
#pragma unroll 1
    for (int y = cells_.y0 - depth; y < cells_.y1 + depth; y += ahead) {
#pragma unroll
      for (int i = 0; i < ahead; ++i) feed(i, y + i, sums);
    }
    // In a plain tile the lanes of the overlap have summed too.
#pragma unroll
    for (int stage = 0; stage < depth; ++stage) sums[stage] = lane_.counted != 0 ? sums[stage] : T{0};
  }

 private:
  static constexpr int count = Cells<T>::count;
  static_assert(depth % count == 0, "the overlap must keep the loads aligned");
  // Rows that are loaded before they are needed. A stage's three rows also return to the same registers
  // after three steps, so that the unrolled loop needs few moves.
  static constexpr int ahead = 3;
  // With so few warps, three rows each are too little to keep the memory busy.
  static constexpr int far_ahead = 6;

  __device__ std::int64_t readable(int y) const {
    return pass_.row(min(max(y, pass_.stored.y0), last_row_)) + lane_.readable_x;
  }

  __device__ void fetch(int slot, int y) {
    fetched_[slot] = load(pass_.from + readable(y));
    if constexpr (poisson) fetched_source_[slot] = load(pass_.source + readable(y - 1));
    prefetch(pass_.from + readable(y + far_ahead));
    if constexpr (poisson) prefetch(pass_.source + readable(y + far_ahead - 1));
  }

  // Gives the old row y to the first stage, and stores the row that leaves the last.
  __device__ void feed(int slot, int y, T (&sums)[depth]) {
    Cells<T> row = fetched_[slot];
    if constexpr (poisson) {
#pragma unroll
      for (int stage = depth - 1; stage > 0; --stage) source_[stage] = source_[stage - 1];
      source_[0] = fetched_source_[slot];
    }
    fetch(slot, y + ahead);
    counting_ = counting_ << 1 | (cells_.has_row(y - 1) && pass_.owned.has_row(y - 1) ? 1U : 0U);
    moving_ = moving_ << 1 | (pass_.moving.has_row(y - 1) ? 1U : 0U);
#pragma unroll
    for (int stage = 0; stage < depth; ++stage) row = iterate(stage, row, sums[stage]);
    if (cells_.has_row(y - depth))
      store<plain>(pass_.to + pass_.row(y - depth) + lane_.x, row, lane_.written);
  }

  // Takes an old row, and returns the new values of the row before it.
  __device__ Cells<T> iterate(int stage, const Cells<T>& below, T& sum) {
    const Cells<T> next =
        relax_row<poisson, plain>(pass_, lane_, {above_[stage], here_[stage], below}, source_[stage],
                                  has_bit(moving_, stage), has_bit(counting_, stage), sum);
    above_[stage] = here_[stage];
    here_[stage] = below;
    return next;
  }

  const Pass<T>& pass_;
  Rect cells_;
  Lane<T> lane_;
  int last_row_;
  unsigned counting_ = 0;  // a bit for each stage: whether its row counts in the norm
  unsigned moving_ = 0;    // and whether it moves
  Cells<T> above_[depth] = {};
  Cells<T> here_[depth] = {};
  Cells<T> source_[depth] = {};
  Cells<T> fetched_[ahead] = {};
  Cells<T> fetched_source_[ahead] = {};
};

template <class T, bool poisson, int depth, int warps, int resident_blocks>
__global__ void __launch_bounds__(warps* warp_size, resident_blocks)
    deep_pass(const __grid_constant__ Pass<T> pass, const Tiling tiling) {
  const Tile tile = tiling[warp_number<warps>()];
  const Rect& cells = tile.cells;
  const Lane<T> lane(pass, cells, tile.origin - depth);
  const bool plain = __all_sync(all_lanes, lane.plain()) && pass.moving.has_row(cells.y0 - depth + 1) &&
                     pass.moving.has_row(cells.y1 + depth - 2);
  T sums[depth] = {};
  if (cells.y0 < cells.y1) {
    if (plain) {
      Pipeline<T, poisson, depth, true>(pass, cells, lane).run(sums);
    } else {
      Pipeline<T, poisson, depth, false>(pass, cells, lane).run(sums);
    }
  }
  add_to_sums<warps>(sums, pass.sums);
}

}  // namespace jacobi
