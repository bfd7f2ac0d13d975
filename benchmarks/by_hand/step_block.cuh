// How the hand-written kernels cover planes of n x n cells. A block does 32 x 32 cells of one plane, and
// the two outer planes come first. Indices have 32 bits, and n is a multiple of 32.
#pragma once

#include <cstdint>

#include "by_hand/stencil.hpp"

namespace halocline::bench {

inline constexpr int step_tile = 32;
inline constexpr int step_rows = 4;

inline dim3 step_blocks(int n, std::int64_t planes) {
  return {static_cast<unsigned>(n / step_tile), static_cast<unsigned>(n / step_tile),
          static_cast<unsigned>(planes)};
}
inline dim3 step_threads() { return {step_tile, step_tile / step_rows}; }

/// Calls `use(z, y, x, position, value)` for each of this thread's cells, with the stencil of `load`.
template <int width, class Load, class Use>
__device__ void step_cells(int n, const Weights& weights, Load load, Use use) {
  const int side = n + 2 * width;
  const int plane = static_cast<int>(blockIdx.z);
  const int z = plane == 0 ? 0 : plane == 1 ? static_cast<int>(gridDim.z) - 1 : plane - 1;
  const auto x = static_cast<int>(blockIdx.x * step_tile + threadIdx.x);
#pragma unroll
  for (int row = 0; row < step_rows; ++row) {
    const int y = static_cast<int>(blockIdx.y * step_tile + threadIdx.y * step_rows) + row;
    const int position = ((z + width) * side + y + width) * side + x + width;
    use(z, y, x, position, stencil<width>(weights, [&](int dz, int dy, int dx) {
          return load(position + (dz * side + dy) * side + dx, dz != 0);
        }));
  }
}

}  // namespace halocline::bench
