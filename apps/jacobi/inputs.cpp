#include "jacobi/inputs.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "common/text.hpp"
#include "jacobi/checksum.hpp"
#include "jacobi/slabs.hpp"

namespace jacobi {
namespace {

using common::cat;
using std::numbers::pi;

// With it the solution of the differential equation has the amplitude 1.
double sine_amplitude(const Problem& problem) {
  return pi * pi * (1 / (problem.sides[0] * problem.sides[0]) + 1 / (problem.sides[1] * problem.sides[1]));
}

double largest_value(const Problem& problem) {
  return problem.is_float() ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

// Very negative for zero, but far enough from the limits to add to.
int exponent_of(double value) { return value == 0 ? -100000 : std::ilogb(value); }

void add_used(Extent& extent, Input input, const hc::Box<2>& interior, const hc::Box<2>& box,
              const std::vector<double>& values) {
  auto value = values.begin();
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y) {
    const bool inner_row = y >= interior.begin[0] && y < interior.end[0];
    for (std::int64_t x = box.begin[1]; x < box.end[1]; ++x, ++value) {
      const bool inner_column = x >= interior.begin[1] && x < interior.end[1];
      if (input == boundary_input ? inner_row != inner_column : inner_row && inner_column) extent.add(*value);
    }
  }
}

}  // namespace

Inputs::Inputs(const Problem& problem, const std::array<std::string, input_count>& paths)
    : problem_(problem), paths_(paths) {
  for (std::size_t input = 0; input < input_count; ++input) {
    if (!paths[input].empty()) files_[input].emplace(paths[input]);
  }
}

void Inputs::add_to(Survey& survey, const hc::Box<2>& box) const {
  if (problem_.periodic()) {
    survey.extent[boundary_input] = {-1, 1};
  } else {
    if (!has_file(rhs_input)) survey.extent[rhs_input] = {0, sine_amplitude(problem_)};
    if (!has_file(boundary_input)) survey.extent[boundary_input] = {0, 0};
  }
  for (const Input input : {rhs_input, boundary_input, initial_input}) {
    if (!has_file(input)) continue;
    for (const hc::Box<2>& slab : slabs_of(box)) {
      const std::vector<double> values = read(input, slab);
      add_used(survey.extent[input], input, problem_.interior(), slab, values);
      survey.checksum[input] += checksum_of(values, slab, problem_.nx);
    }
  }
}

std::vector<double> Inputs::source(const hc::Box<2>& box, double unit) const {
  if (problem_.has_source() && !has_file(rhs_input)) return sine_source(box, unit);
  std::vector<double> values = read(rhs_input, box);
  const double diagonal = problem_.diagonal();
  for (double& value : values) value = value / unit / diagonal;
  return values;
}

std::vector<double> Inputs::boundary(const hc::Box<2>& box) const {
  if (!problem_.periodic()) return read(boundary_input, box);
  std::vector<double> values;
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y)
    values.insert(values.end(), box.extent(1), side_value(problem_, y + problem_.first_row()));
  return values;
}

// Checks every value, and puts zero for those that the input is not used for.
std::vector<double> Inputs::read(Input input, const hc::Box<2>& box) const {
  const std::optional<common::NpyReader>& file = files_[input];
  if (!file) return std::vector<double>(static_cast<std::size_t>(box.size()));
  const double limit = largest_value(problem_);
  const hc::Box<2> interior = problem_.interior();
  const std::int64_t shift = problem_.first_row();
  std::vector<double> values = file->read({box.begin[0] + shift, box.begin[1], box.extent(0), box.extent(1)});
  auto value = values.begin();
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y) {
    for (std::int64_t x = box.begin[1]; x < box.end[1]; ++x, ++value) {
      if (!(std::abs(*value) <= limit)) {
        throw hc::Error(cat(paths_[input], " holds ", std::isnan(*value) ? "NaN" : cat(*value), " at [",
                            y + shift, ", ", x, "]",
                            std::isfinite(*value) ? ", which is too large for --precision float"
                                                  : "; every value must be finite"));
      }
      if (interior.contains({y, x}) == (input == boundary_input)) *value = 0;
    }
  }
  return values;
}

std::vector<double> Inputs::sine_source(const hc::Box<2>& box, double unit) const {
  const auto sine = [](std::int64_t point, std::int64_t points) {
    return point == points - 1 ? 0 : wave(pi, point, points);
  };
  std::vector<double> along_x;
  for (std::int64_t x = box.begin[1]; x < box.end[1]; ++x) along_x.push_back(sine(x, problem_.nx));
  std::vector<double> values(static_cast<std::size_t>(box.size()));
  auto next = values.begin();
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y) {
    const double factor = sine_amplitude(problem_) * sine(y, problem_.ny) / problem_.diagonal() / unit;
    next = std::ranges::transform(along_x, next, [=](double value) { return factor * value; }).out;
  }
  return values;
}

double side_value(const Problem& problem, std::int64_t row) { return wave(2 * pi, row, problem.ny); }

Scale scale_for(const Problem& problem, const Survey& survey) {
  const Extent& rim = survey.extent[boundary_input];
  const double level = rim.lowest <= 0 && rim.highest >= 0 ? 0 : rim.lowest;
  const double f = survey.extent[rhs_input].reach_from(0);
  const double boundary = rim.reach_from(level);
  const double guess = survey.extent[initial_input].reach_from(level);
  // The maximum principle bounds the solution by that of the narrower way across.
  const double across = std::min(problem.sides[0], problem.sides[1]);
  const double bulge = f * (across * across / 8);
  const double reach = bulge + boundary;
  if (bulge + rim.reach_from(0) > largest_value(problem))
    throw hc::Error(
        "the solution may be too large for this --precision: scale f, the boundary or --size down");
  // The residual is measured against that of a level interior, whose squares must not vanish beside the
  // guess.
  const double ratio = problem.is_float() ? 1e12 : 1e30;
  if ((f > 0 || boundary > 0) && guess / ratio > reach) {
    throw hc::Error(cat("--initial is up to ", guess, " away from ", level, ", but the solution at most ",
                        reach, ": leave the guess out, or scale it"));
  }
  if (std::max({f, boundary, guess}) == 0) return {.level = level};
  // About so much can a cell change in one iteration. Within the bound the type holds the sum of many such
  // squares, and also the square of a change in the last digit.
  const int exponent =
      std::max(exponent_of(f) - exponent_of(problem.diagonal()), exponent_of(std::max(boundary, guess)));
  if (std::abs(exponent) <= (problem.is_float() ? 36 : 400)) return {.level = level};
  using Double = std::numeric_limits<double>;
  return {.unit = std::ldexp(1.0, std::clamp(exponent, Double::min_exponent, Double::max_exponent - 1)),
          .level = level};
}

}  // namespace jacobi
