// What multigrid computes for one cell. Indices are local, and every result is zero on the boundary.
#pragma once

#include <halocline/core/view.hpp>

#include <cmath>

namespace hc = halocline;

namespace jacobi {

/// The five-point operator, computed in `Real`.
template <class Real>
struct Stencil {
  hc::Box<2> unknowns;
  Real weight_y;
  Real weight_x;

  // Differences of neighbours first, because they are exact where the field is smooth.
  template <class T>
  HALOCLINE_HOST_DEVICE Real operator()(const hc::View<const T, 2>& u, std::int64_t y, std::int64_t x) const {
    const Real middle = u(y, x);
    return weight_x * ((middle - u(y, x - 1)) + (middle - u(y, x + 1))) +
           weight_y * ((middle - u(y - 1, x)) + (middle - u(y + 1, x)));
  }
};

/// keep * u + step * (b - A u): a sweep of Jacobi's method, or the residual.
template <class T>
struct Sweep {
  Stencil<T> a;
  hc::View<const T, 2> u;
  hc::View<const T, 2> b;
  T keep;
  T step;

  HALOCLINE_HOST_DEVICE T operator()(std::int64_t y, std::int64_t x) const {
    return a.unknowns.contains({y, x}) ? keep * u(y, x) + step * (b(y, x) - a(u, y, x)) : 0;
  }
};

/// Linear interpolation between two meshes along one axis. It has no padding, whose stray bytes update()
/// could take for the address of a field.
struct Interpolation {
  std::int64_t fine_begin;  ///< the global index of the block's first point
  std::int64_t coarse_begin;
  double ratio;        ///< the fine spacing over the coarse one
  std::int64_t shift;  ///< 1 if the axis is halved, else 0

  /// The coarse point at or before a fine one. The other one with a weight is the next.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t coarse_before(std::int64_t fine) const {
    return ((fine_begin + fine) >> shift) - coarse_begin;
  }
  /// The first of the four fine points that may have a weight for a coarse one.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t first_fine(std::int64_t coarse) const {
    return ((coarse_begin + coarse) << shift) - 2 - fine_begin;
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE double weight(std::int64_t fine, std::int64_t coarse) const {
    const double rest =
        1 - fabs(static_cast<double>(fine_begin + fine) * ratio - static_cast<double>(coarse_begin + coarse));
    return rest > 0 ? rest : 0;
  }
};

/// The transpose of Correct's interpolation, which keeps the cycle symmetric, as conjugate gradients need.
template <class T>
struct Restrict {
  hc::Box<2> unknowns;
  Interpolation down;
  Interpolation across;
  hc::View<const T, 2> fine;
  double scale;

  HALOCLINE_HOST_DEVICE T operator()(std::int64_t y, std::int64_t x) const {
    if (!unknowns.contains({y, x})) return 0;
    const std::int64_t top = down.first_fine(y);
    const std::int64_t left = across.first_fine(x);
    double sum = 0;
    for (int j = 0; j < 4; ++j) {
      double column = 0;
      for (int i = 0; i < 4; ++i) column += down.weight(top + i, y) * fine(top + i, left + j);
      sum += across.weight(left + j, x) * column;
    }
    return static_cast<T>(scale * sum);
  }
};

/// u plus the interpolated correction.
template <class T>
struct Correct {
  hc::Box<2> unknowns;
  Interpolation down;
  Interpolation across;
  hc::View<const T, 2> coarse;

  HALOCLINE_HOST_DEVICE T operator()(std::int64_t y, std::int64_t x, T u) const {
    if (!unknowns.contains({y, x})) return 0;
    const std::int64_t top = down.coarse_before(y);
    const std::int64_t left = across.coarse_before(x);
    const double right = across.weight(x, left + 1);
    const double upper = coarse(top, left) + right * (coarse(top, left + 1) - coarse(top, left));
    const double lower = coarse(top + 1, left) + right * (coarse(top + 1, left + 1) - coarse(top + 1, left));
    return static_cast<T>(u + upper + down.weight(y, top + 1) * (lower - upper));
  }
};

}  // namespace jacobi
