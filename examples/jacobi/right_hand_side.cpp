#include "jacobi/right_hand_side.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "common/text.hpp"
#include "jacobi/slabs.hpp"

namespace halocline::jacobi {
namespace {

using examples::cat;
using std::numbers::pi;

constexpr double sine_amplitude = 2 * pi * pi;

}  // namespace

RightHandSide::RightHandSide(const Problem& problem, const std::string& path)
    : problem_(problem), path_(path) {
  if (!path.empty()) file_.emplace(path);
}

double RightHandSide::largest_in(const Box<2>& box) const {
  if (!file_) return problem_.has_source() ? sine_amplitude : 0;
  double largest = 0;
  for (const Box<2>& slab : slabs_of(box)) {
    for (const double value : read(slab)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

std::vector<double> RightHandSide::source(const Box<2>& box, double unit) const {
  if (!problem_.has_source()) return std::vector<double>(static_cast<std::size_t>(box.size()));
  if (!file_) return sine_source(box, unit);
  std::vector<double> values = read(box);
  const double diagonal = problem_.diagonal();
  for (double& value : values) value = value / unit / diagonal;
  return values;
}

// Checks every value, and puts zero for those on the boundary.
std::vector<double> RightHandSide::read(const Box<2>& box) const {
  const double limit = problem_.item_bytes == sizeof(float) ? std::numeric_limits<float>::max()
                                                            : std::numeric_limits<double>::max();
  const Box<2> interior = problem_.interior();
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): called only with a file
  std::vector<double> values = file_->read({box.begin[0], box.begin[1], box.extent(0), box.extent(1)});
  auto value = values.begin();
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y) {
    for (std::int64_t x = box.begin[1]; x < box.end[1]; ++x, ++value) {
      if (!(std::abs(*value) <= limit)) {
        throw Error(cat(path_, " holds ", std::isnan(*value) ? "NaN" : cat(*value), " at [", y, ", ", x, "]",
                        std::isfinite(*value) ? ", which is too large for --precision float"
                                              : "; every value must be finite"));
      }
      if (!interior.contains({y, x})) *value = 0;
    }
  }
  return values;
}

std::vector<double> RightHandSide::sine_source(const Box<2>& box, double unit) const {
  const auto sine = [](std::int64_t point, std::int64_t points) {
    return point == points - 1 ? 0 : wave(pi, point, points);
  };
  std::vector<double> along_x;
  for (std::int64_t x = box.begin[1]; x < box.end[1]; ++x) along_x.push_back(sine(x, problem_.nx));
  std::vector<double> values(static_cast<std::size_t>(box.size()));
  auto next = values.begin();
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y) {
    const double factor = sine_amplitude * sine(y, problem_.ny) / problem_.diagonal() / unit;
    next = std::ranges::transform(along_x, next, [=](double value) { return factor * value; }).out;
  }
  return values;
}

double unit_for(const Problem& problem, double largest) {
  if (largest == 0) return 1;
  // No cell changes by more than largest / diagonal in one iteration. Within these bounds the type holds
  // the sum of many such squares, and also the square of a change in the last digit.
  const int bound = problem.item_bytes == sizeof(float) ? 36 : 400;
  const int exponent = std::ilogb(largest) - std::ilogb(problem.diagonal());
  if (std::abs(exponent) <= bound) return 1;
  return std::ldexp(1.0, std::max(exponent, std::numeric_limits<double>::min_exponent));
}

}  // namespace halocline::jacobi
