// What is given: f, the boundary values and the first guess, in double precision.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "common/npy.hpp"
#include "jacobi/problem.hpp"

namespace halocline::jacobi {

/// The inputs, as indices of the arrays below.
enum Input : std::uint8_t { rhs_input, boundary_input, initial_input, input_count };

inline constexpr std::array<const char*, input_count> input_flags{"--rhs", "--boundary", "--initial"};

/// Of the cells that are used, for each input.
struct Survey {
  std::array<double, input_count> largest{};                    ///< a bound on the magnitudes
  std::array<std::uint64_t, input_count> checksum{};            ///< 0 without a file
  double rim_lowest = std::numeric_limits<double>::infinity();  ///< of --boundary, without its corners
  double rim_highest = -std::numeric_limits<double>::infinity();
};

/// Without files, f is a product of sines for `poisson`, the sides are a sine for `laplace-strip`, and all
/// else is zero. Boxes are in the grid's indices, and values come row by row.
class Inputs {
 public:
  Inputs(const Problem& problem, const std::array<std::string, input_count>& paths);

  /// Adds the cells of `box` to `survey`. Throws if a value does not fit the problem's precision.
  void add_to(Survey& survey, const Box<2>& box) const;

  /// f / (diagonal * unit), and zero on the boundary.
  [[nodiscard]] std::vector<double> source(const Box<2>& box, double unit) const;
  /// The boundary values and the first guess, over `unit`.
  [[nodiscard]] std::vector<double> start(const Box<2>& box, double unit) const;
  [[nodiscard]] bool has_file(Input input) const { return files_[input].has_value(); }

 private:
  [[nodiscard]] std::vector<double> read(Input input, const Box<2>& box) const;
  [[nodiscard]] std::vector<double> sine_source(const Box<2>& box, double unit) const;

  Problem problem_;
  std::array<std::string, input_count> paths_;
  std::array<std::optional<examples::NpyReader>, input_count> files_;
};

/// The value in the first and the last column of `laplace-strip`, in a row of its array.
double side_value(const Problem& problem, std::int64_t row);

/// The power of two that one stands for in the arrays. It is 1 unless the squares in the norm could overflow
/// or underflow. Dividing by a power of two changes no digit. Throws if no unit serves.
double unit_for(const Problem& problem, const Survey& survey);

}  // namespace halocline::jacobi
