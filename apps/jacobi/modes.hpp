// The eigenvectors of the stencil, and the bound on the error that they give.
//
// The error is the residual with each mode divided by its eigenvalue, so the smoothest modes weigh up to n^2
// times as much as the roughest. Jacobi's method damps both of these slowly, and leaves little else. So a few
// at either end are measured one by one, and only the rest is bounded by its norm.
#pragma once

#include <array>
#include <cstdint>

#include "jacobi/problem.hpp"

namespace jacobi {

/// Of each axis: the smoothest, and then the roughest.
inline constexpr int smooth_modes = 8;
inline constexpr int measured_modes = smooth_modes + 4;

using AxisModes = std::array<double, measured_modes>;
/// The residual's products with the measured modes: those along y first, and then those along x.
using Amplitudes = std::array<AxisModes, measured_modes>;

/// The values at `point` of the measured modes along y (0) or x (1), which have the norm 1. Those that a
/// short axis lacks are zero.
AxisModes modes_at(const Problem& problem, int axis, std::int64_t point);

/// No cell's error exceeds this, for a residual with these amplitudes, sum of squares and largest magnitude.
double error_bound(const Problem& problem, const Amplitudes& amplitudes, double squares, double largest);

}  // namespace jacobi
