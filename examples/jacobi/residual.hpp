// How far a field is from solving the equation.
//
// The change that an iteration makes is the residual too, but only before rounding: float values stop
// changing long before they are right. So this starts again from f and the field, in double precision.
#pragma once

#include "jacobi/block.hpp"
#include "jacobi/inputs.hpp"

namespace halocline::jacobi {

/// Sums of (f - Au)^2, over the diagonal and in the block's unit.
struct ResidualSums {
  double field = 0;
  double zero_interior = 0;  ///< for a u that has the same boundary, and is zero inside
  double solution = 0;       ///< of u^2
  double shifted = 0;        ///< of u - shift
  double shifted_squares = 0;
};

struct Quality {
  double residual = 0;   ///< relative. A field that solves the equation exactly has 0, also if f is zero
  double error = 0;      ///< a bound on the error over `size`, which is close for Jacobi's method
  double size = 0;       ///< the 2-norm of the interior, in the block's unit
  double variation = 0;  ///< that of the interior less its mean
};

/// Adds the block's interior cells to `sums`. The ghost cells of `array` must be up to date.
/// A `shift` near the field's values, in the block's unit, keeps an offset from cancelling the variation.
template <class T>
void add_residual(const Problem& problem, const Inputs& inputs, Block<T>& block, Stream stream, int array,
                  double shift, ResidualSums& sums);

}  // namespace halocline::jacobi
