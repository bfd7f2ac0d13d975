// The f of the equation, in double precision.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/npy.hpp"
#include "jacobi/problem.hpp"

namespace halocline::jacobi {

/// For `poisson`, the file `path`, or 2 pi^2 sin(pi x) sin(pi y) if that is empty. For `laplace-strip`, zero.
class RightHandSide {
 public:
  RightHandSide(const Problem& problem, const std::string& path);

  /// A bound on |f| in the interior cells of `box`. Throws if a value does not fit the problem's precision.
  [[nodiscard]] double largest_in(const Box<2>& box) const;

  /// f / (diagonal * unit) in the cells of `box`, row by row, and zero on the boundary.
  [[nodiscard]] std::vector<double> source(const Box<2>& box, double unit) const;

 private:
  [[nodiscard]] std::vector<double> read(const Box<2>& box) const;
  [[nodiscard]] std::vector<double> sine_source(const Box<2>& box, double unit) const;

  Problem problem_;
  std::string path_;
  std::optional<examples::NpyReader> file_;
};

/// The power of two that one stands for in the arrays, if |f| is at most `largest`. It is 1 unless the
/// squares in the norm could overflow or underflow. Dividing by a power of two changes no digit.
double unit_for(const Problem& problem, double largest);

}  // namespace halocline::jacobi
