// How far a field is from solving the equation.
//
// The change that an iteration makes is the residual too, but only before rounding: float values stop
// changing long before they are right. So this starts again from f and the field, in double precision.
#pragma once

#include <optional>

#include "jacobi/block_io.hpp"
#include "jacobi/modes.hpp"

namespace jacobi {

/// Of the residual f - Au over the diagonal, and of u, in the block's scale. The ranks combine each of the
/// two parts as an array of doubles.
struct ResidualTally {
  struct Sums {
    double squares = 0;
    double level_squares = 0;  ///< for a u that has the same boundary, and is at the level inside
    double u_squares = 0;
    Amplitudes amplitudes{};
  } sums;

  struct Maxima {
    double residual = 0;
    double u = -HUGE_VAL;
    double minus_u = -HUGE_VAL;
    double rounding = 0;  ///< as in Quality
  } maxima;
};

/// Adds the block's interior cells to `tally`. The ghost cells of `array` must be up to date.
/// The array `keep_in`, if there is one, gets the residual of these cells.
template <class T>
void add_residual(const Problem& problem, const Originals& originals, Block<T>& block, hc::Stream stream,
                  int array, std::optional<int> keep_in, ResidualTally& tally);

}  // namespace jacobi
