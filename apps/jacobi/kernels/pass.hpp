// One pass over memory, which does one or more Jacobi iterations.
#pragma once

#include <halocline/core/box.hpp>
#include <halocline/core/stream.hpp>

#include <cstdint>
#include <span>

namespace hc = halocline;

namespace jacobi {

/// The most iterations in one pass. Beyond this the arithmetic takes longer than the memory traffic.
inline constexpr int max_pass_depth = 8;

/// A box with 32-bit corners, which cost half the registers of a Box<2>.
struct Rect {
  int y0 = 0;
  int y1 = 0;
  int x0 = 0;
  int x1 = 0;

  static Rect of(const hc::Box<2>& box) {
    return {static_cast<int>(box.begin[0]), static_cast<int>(box.end[0]), static_cast<int>(box.begin[1]),
            static_cast<int>(box.end[1])};
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE bool has_row(int y) const { return y >= y0 && y < y1; }
  [[nodiscard]] HALOCLINE_HOST_DEVICE bool has_column(int x) const { return x >= x0 && x < x1; }
};

/// Indices are local: (0, 0) is the first owned cell, and the three arrays point at it. In every row,
/// column 0 is aligned to 32 bytes, and the row is padded to such a multiple at both ends.
template <class T>
struct Pass {
  const T* from = nullptr;
  T* to = nullptr;
  const T* source = nullptr;  ///< the scaled right-hand side; null for Laplace's equation
  int pitch = 0;
  T weight_x = 0;
  T weight_y = 0;
  Rect stored;  ///< the owned and the ghost cells
  Rect moving;  ///< cells outside this keep their values: the physical boundary
  Rect owned;   ///< the cells that count in the norm
  int iterations = 1;
  double* sums = nullptr;  ///< each iteration adds its sum of (new - old)^2 to one of these
  /// The GPU streams the regions through pipelines if that gives each multiprocessor this many tiles.
  int least_pipelines = 12;

  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t row(int y) const { return std::int64_t{y} * pitch; }
};

/// A product that is never fused with a following sum, so that all kernels round alike. The host compiler
/// is told the same by -ffp-contract=off.
template <class T>
HALOCLINE_HOST_DEVICE T product(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == sizeof(float)) {
    return __fmul_rn(a, b);
  } else {
    return __dmul_rn(a, b);
  }
#else
  return a * b;
#endif
}

/// The new value of a cell. `above` is the neighbour in the row before.
template <bool poisson, class T>
HALOCLINE_HOST_DEVICE T relax(const Pass<T>& pass, T left, T right, T above, T below, T source) {
  if constexpr (poisson) {
    return product(pass.weight_x, left + right) + source + product(pass.weight_y, above + below);
  } else {
    return product(T{0.25}, right + left + below + above);
  }
}

/// The most regions that one call takes: the four sides of a block.
inline constexpr int max_regions = 4;

template <class T>
void run_pass_on_cpu(const Pass<T>& pass, std::span<const hc::Box<2>> regions);
template <class T>
void run_pass_on_gpu(hc::Device device, hc::Stream stream, const Pass<T>& pass,
                     std::span<const hc::Box<2>> regions);

/// Writes the cells of `regions` as they are after `pass.iterations` iterations. It needs the old values
/// that many cells around them. A pass of one iteration sums in double precision throughout.
template <class T>
void run_pass(hc::Device device, hc::Stream stream, const Pass<T>& pass,
              std::span<const hc::Box<2>> regions) {
  if (device.is_gpu()) {
    run_pass_on_gpu(device, stream, pass, regions);
  } else {
    run_pass_on_cpu(pass, regions);
  }
}

/// Loads the kernels now: a first launch waits for the whole GPU, where an exchange may be waiting for it.
template <class T>
void load_kernels(hc::Device device, bool poisson);

}  // namespace jacobi
