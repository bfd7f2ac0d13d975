// How far a field is from solving the equation.
//
// The change that an iteration makes is the residual too, but only before rounding: float values stop
// changing long before they are right. So this starts again from f and the field, in double precision.
#pragma once

#include "jacobi/block.hpp"
#include "jacobi/inputs.hpp"

namespace halocline::jacobi {

/// Sums of (f - Au)^2, in a unit that cancels in their ratio.
struct ResidualSums {
  double field = 0;
  double zero_interior = 0;  ///< for a u that has the same boundary, and is zero inside
};

/// Adds the block's interior cells to `sums`. The ghost cells of `array` must be up to date.
template <class T>
void add_residual(const Problem& problem, const Inputs& inputs, Block<T>& block, Stream stream, int array,
                  ResidualSums& sums);

}  // namespace halocline::jacobi
