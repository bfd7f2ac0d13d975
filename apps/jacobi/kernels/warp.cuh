// What a warp does with its tile, in all kernels.
#pragma once

#include "jacobi/kernels/tiling.cuh"

namespace jacobi {

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xffffffffU;

/// The neighbouring cells of a row that one thread holds, and moves in one instruction.
template <class T>
struct alignas(16) Cells {
  static constexpr int count = 16 / sizeof(T);
  T at[count];
};

__device__ inline bool has_bit(unsigned bits, int bit) { return (bits & 1U << bit) != 0; }

/// Of `count` bits, those from `begin` up to `end`.
template <int count>
__device__ unsigned bits_between(int begin, int end) {
  constexpr unsigned all = (1U << count) - 1;
  return (all << min(max(begin, 0), count)) & (all >> min(max(count - end, 0), count));
}

/// Both values exist already, so this becomes one select and never a branch.
template <class T>
__device__ T choose(bool first, T a, T b) {
  return first ? a : b;
}

/// The columns of one thread. The masks have a bit for each.
template <class T>
struct Lane {
  static constexpr int count = Cells<T>::count;
  static constexpr unsigned all = (1U << count) - 1;

  /// `cells` is the warp's tile, and `first_x` the first column of its lane 0.
  __device__ Lane(const Pass<T>& pass, const Rect& cells, int first_x)
      : x(first_x + static_cast<int>(threadIdx.x % warp_size) * count),
        readable_x(min(max(x, align_down(pass.stored.x0, count)), align_down(pass.stored.x1 - 1, count))),
        written(columns_in(cells)),
        moving(columns_in(pass.moving)),
        counted(columns_in(pass.owned) & written) {}

  [[nodiscard]] __device__ unsigned columns_in(const Rect& rect) const {
    return bits_between<count>(rect.x0 - x, rect.x1 - x);
  }
  [[nodiscard]] __device__ bool plain() const { return moving == all && (written == 0 || counted == all); }

  int x;
  int readable_x;  ///< a thread outside the array reads the nearest cells; no result depends on them
  unsigned written;
  unsigned moving;
  unsigned counted;
};

template <class T>
__device__ Cells<T> load(const T* address) {
  return *reinterpret_cast<const Cells<T>*>(address);
}

/// Starts a load as far as the L2 cache, which takes no register.
__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Stores the cells whose bit is set. With `all_or_none` the caller knows that the bits are equal.
template <bool all_or_none, class T>
__device__ void store(T* address, const Cells<T>& cells, unsigned bits) {
  if (bits == Lane<T>::all) {
    *reinterpret_cast<Cells<T>*>(address) = cells;
  } else if constexpr (!all_or_none) {
#pragma unroll
    for (int i = 0; i < Cells<T>::count; ++i) {
      if (has_bit(bits, i)) address[i] = cells.at[i];
    }
  }
}

template <class T>
struct Window {
  const Cells<T>& above;
  const Cells<T>& here;
  const Cells<T>& below;
};

/// The new values of the middle row. If it `counts`, its squared changes are added to `sum`. With `plain`
/// every cell moves and counts. The first and the last cell of the warp come out wrong.
template <bool poisson, bool plain, class T>
__device__ Cells<T> relax_row(const Pass<T>& pass, const Lane<T>& lane, const Window<T>& rows,
                              const Cells<T>& source, bool moves, bool counts, T& sum) {
  constexpr int count = Cells<T>::count;
  const Cells<T>& here = rows.here;
  const T left = __shfl_up_sync(all_lanes, here.at[count - 1], 1);
  const T right = __shfl_down_sync(all_lanes, here.at[0], 1);
  T with_row = sum;
  Cells<T> next;
#pragma unroll
  for (int j = 0; j < count; ++j) {
    const T value =
        relax<poisson>(pass, j == 0 ? left : here.at[j - 1], j == count - 1 ? right : here.at[j + 1],
                       rows.above.at[j], rows.below.at[j], source.at[j]);
    next.at[j] = plain ? value : choose(moves && has_bit(lane.moving, j), value, here.at[j]);
    const T change = next.at[j] - here.at[j];
    const T counted = plain ? change : choose(has_bit(lane.counted, j), change, T{0});
    with_row = fma(counted, counted, with_row);
  }
  sum = choose(counts, with_row, sum);
  return next;
}

template <class T>
__device__ T warp_sum(T value) {
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(all_lanes, value, distance);
  return value;
}

/// Adds each thread's `values` to `sums`, with one atomic addition for each block.
template <int warps, class T, int count>
__device__ void add_to_sums(const T (&values)[count], double* sums) {
  __shared__ double of_warp[warps][count];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const T sum = warp_sum(values[i]);
    if (threadIdx.x % warp_size == 0) of_warp[threadIdx.x / warp_size][i] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= count) return;
  double sum = 0;
#pragma unroll
  for (int warp = 0; warp < warps; ++warp) sum += of_warp[warp][threadIdx.x];
  atomicAdd(sums + threadIdx.x, sum);
}

/// Tells the compiler that the whole warp has this value, and so takes the same branches.
__device__ inline int uniform(int value) { return __shfl_sync(all_lanes, value, 0); }

template <int warps>
__device__ int warp_number() {
  return uniform(static_cast<int>(blockIdx.x * warps + threadIdx.x / warp_size));
}

}  // namespace jacobi
