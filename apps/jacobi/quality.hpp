// How good a field is.
#pragma once

#include <algorithm>

namespace jacobi {

/// A run has converged only if no value is further from the solution than this part of the field's range.
inline constexpr double error_limit = 0.005;

/// All but the residual are in the arrays' unit.
struct Quality {
  double residual = 0;  ///< relative. A field that solves the equation exactly has 0, also if f is zero
  double distance = 0;  ///< estimates the largest difference between the array and the solution, from above
  double rounding = 0;  ///< the most that rounding the boundary, and adding the level, can add to that
  double range = 0;     ///< the highest value less the lowest, boundary included
  double size = 0;      ///< the 2-norm of the interior

  /// The largest error of the values that the user gets, over their range. A constant that solves the
  /// equation has none.
  [[nodiscard]] double error() const {
    return distance == 0 && range == 0 ? 0 : (distance + rounding) / range;
  }
  [[nodiscard]] bool is_accurate() const { return error() <= error_limit; }

  /// The distance at which the field is accurate, or else as good as its rounding lets it be.
  [[nodiscard]] double wanted_distance() const {
    return std::max(error_limit * range - rounding, error_limit * range / 10);
  }
  [[nodiscard]] bool is_close_enough() const { return distance <= wanted_distance(); }
};

}  // namespace jacobi
