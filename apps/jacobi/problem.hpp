// The two equations, and how their arrays map to the grid that the ranks share.
#pragma once

#include <halocline/core/box.hpp>

#include <array>
#include <cmath>
#include <cstdint>

namespace hc = halocline;

namespace jacobi {

enum class Equation : std::uint8_t { poisson, laplace_strip };

/// Arrays have the shape (ny, nx), boundary included. The grid of `poisson` is that array. The grid of
/// `laplace-strip` lacks its first and last row, which are periodic images.
struct Problem {
  Equation equation = Equation::poisson;
  std::int64_t nx = 0;
  std::int64_t ny = 0;
  int item_bytes = 0;
  std::array<double, 2> sides{1, 1};  ///< of the domain of `poisson`, along y and x

  [[nodiscard]] bool is_float() const { return item_bytes == sizeof(float); }
  [[nodiscard]] bool periodic() const { return equation == Equation::laplace_strip; }
  [[nodiscard]] bool has_source() const { return equation == Equation::poisson; }
  /// The old values, the new ones, and the right-hand side if there is one.
  [[nodiscard]] int arrays() const { return has_source() ? 3 : 2; }
  /// The array's row for row 0 of the grid.
  [[nodiscard]] std::int64_t first_row() const { return periodic() ? 1 : 0; }
  [[nodiscard]] hc::Index<2> cells() const { return {ny - 2 * first_row(), nx}; }
  /// The cells of the grid whose values are unknown.
  [[nodiscard]] hc::Box<2> interior() const { return {{1 - first_row(), 1}, {ny - 1 - first_row(), nx - 1}}; }

  /// 1 / h^2 along y (0) or x (1).
  [[nodiscard]] double inverse_square_spacing(int axis) const {
    const double inverse = static_cast<double>((axis == 0 ? ny : nx) - 1) / sides[axis];
    return inverse * inverse;
  }
  /// The coefficient of the middle cell in the five-point stencil.
  [[nodiscard]] double diagonal() const {
    return 2 * (inverse_square_spacing(0) + inverse_square_spacing(1));
  }
  /// The coefficient of a neighbour along y (0) or x (1), over that of the middle cell.
  [[nodiscard]] double weight(int axis) const {
    return periodic() ? 0.25 : inverse_square_spacing(axis) / diagonal();
  }
};

/// The sine at one of `points` evenly spaced angles, from 0 to `angle`.
inline double wave(double angle, std::int64_t point, std::int64_t points) {
  return std::sin(angle * static_cast<double>(point) / static_cast<double>(points - 1));
}

/// The most points along one axis. The kernels index rows and columns with 32 bits.
inline constexpr std::int64_t max_points = std::int64_t{1} << 29;

/// The most iterations between two exchanges.
inline constexpr int max_depth = 64;

/// The norms of up to this many iterations are summed between the ranks at once.
inline constexpr int batch_iterations = 128;

/// Whether blocks have ghost cells along `axis`, with `ranks` blocks along each.
inline bool has_ghosts(const Problem& problem, const hc::Index<2>& ranks, int axis) {
  return ranks[axis] > 1 || (axis == 0 && problem.periodic());
}

}  // namespace jacobi
