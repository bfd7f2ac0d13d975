// What is given: f, the boundary values and the first guess, in double precision.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "common/npy.hpp"
#include "jacobi/problem.hpp"
#include "jacobi/scale.hpp"

namespace jacobi {

/// The inputs, as indices of the arrays below.
enum Input : std::uint8_t { rhs_input, boundary_input, initial_input, input_count };

inline constexpr std::array<const char*, input_count> input_flags{"--rhs", "--boundary", "--initial"};

/// The lowest and the highest of some values. It is empty at first.
struct Extent {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();

  void add(double value) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  /// How far the values are from `level` at most; 0 if there are none.
  [[nodiscard]] double reach_from(double level) const {
    return std::max({level - lowest, highest - level, 0.0});
  }
};

struct Survey {
  std::array<Extent, input_count> extent{};  ///< of the cells that the equation uses: not the corners
  std::array<std::uint64_t, input_count> checksum{};  ///< 0 without a file

  [[nodiscard]] bool solution_is_constant() const {
    return extent[rhs_input].reach_from(0) == 0 &&
           extent[boundary_input].lowest == extent[boundary_input].highest;
  }
};

/// Without files, f is a product of sines for `poisson`, the sides are a sine for `laplace-strip`, and all
/// else is zero. Boxes are in the grid's indices, and values come row by row.
class Inputs {
 public:
  Inputs(const Problem& problem, const std::array<std::string, input_count>& paths);

  /// Adds the cells of `box` to `survey`. Throws if a value does not fit the problem's precision.
  void add_to(Survey& survey, const hc::Box<2>& box) const;

  /// f / (diagonal * unit), and zero on the boundary.
  [[nodiscard]] std::vector<double> source(const hc::Box<2>& box, double unit) const;
  /// For a box outside the interior.
  [[nodiscard]] std::vector<double> boundary(const hc::Box<2>& box) const;
  /// For a box inside it.
  [[nodiscard]] std::vector<double> guess(const hc::Box<2>& box) const { return read(initial_input, box); }
  [[nodiscard]] bool has_file(Input input) const { return files_[input].has_value(); }

 private:
  [[nodiscard]] std::vector<double> read(Input input, const hc::Box<2>& box) const;
  [[nodiscard]] std::vector<double> sine_source(const hc::Box<2>& box, double unit) const;

  Problem problem_;
  std::array<std::string, input_count> paths_;
  std::array<std::optional<common::NpyReader>, input_count> files_;
};

/// The value in the first and the last column of `laplace-strip`, in a row of its array.
double side_value(const Problem& problem, std::int64_t row);

/// The level is the lowest boundary value, or 0 if that lies among them. Throws if no unit serves.
Scale scale_for(const Problem& problem, const Survey& survey);

}  // namespace jacobi
