#include "jacobi/modes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace jacobi {
namespace {

using std::numbers::pi;

// The modes of one axis, by rising eigenvalue. Between walls they are sines. A periodic axis has a constant,
// and then a cosine and a sine for each number of waves.
class Axis {
 public:
  Axis(const Problem& problem, int axis)
      : periodic_(axis == 0 && problem.periodic()),
        modes_(problem.interior().extent(axis)),
        intervals_(static_cast<double>(periodic_ ? modes_ : modes_ + 1)),
        weight_(problem.weight(axis)) {}

  [[nodiscard]] int slots() const { return static_cast<int>(std::min<std::int64_t>(modes_, measured_modes)); }
  // The mode that is measured at this place of AxisModes.
  [[nodiscard]] std::int64_t mode_in(int slot) const {
    return slot < smooth_modes ? slot : modes_ - slots() + slot;
  }

  [[nodiscard]] double eigenvalue(std::int64_t mode) const {
    return 4 * weight_ * std::pow(std::sin(angle(mode) / 2), 2);
  }

  // No value of the mode is larger. The first and the last cosine have that magnitude everywhere.
  [[nodiscard]] double peak(std::int64_t mode) const {
    const bool flat = is_cosine(mode) && (mode == 0 || mode + 1 == modes_);
    return std::sqrt((flat ? 1 : 2) / intervals_);
  }

  [[nodiscard]] double value(std::int64_t mode, std::int64_t point) const {
    const double phase = angle(mode) * static_cast<double>(point);
    return peak(mode) * (is_cosine(mode) ? std::cos(phase) : std::sin(phase));
  }

  // By the maximum principle, a residual of at most 1 leaves no larger error than this parabola's top.
  [[nodiscard]] double parabola() const {
    return periodic_ ? HUGE_VAL : intervals_ * intervals_ / 8 / weight_;
  }

 private:
  [[nodiscard]] bool is_cosine(std::int64_t mode) const { return periodic_ && (mode == 0 || mode % 2 == 1); }

  // From one point to the next.
  [[nodiscard]] double angle(std::int64_t mode) const {
    const std::int64_t half_waves = periodic_ ? (mode + 1) / 2 * 2 : mode + 1;
    return pi * static_cast<double>(half_waves) / intervals_;
  }

  bool periodic_;
  std::int64_t modes_;
  double intervals_;
  double weight_;
};

// Modes that are all given the eigenvalue of the first, which keeps the sum over all of them short.
struct Band {
  double eigenvalue;
  double squared_peaks;
};

// First the measured modes, each in a band of its own.
std::vector<Band> bands_of(const Axis& axis) {
  std::vector<Band> bands;
  const auto add = [&](std::int64_t first, std::int64_t count) {
    bands.push_back({axis.eigenvalue(first), static_cast<double>(count) * std::pow(axis.peak(first), 2)});
  };
  for (int slot = 0; slot < axis.slots(); ++slot) add(axis.mode_in(slot), 1);
  const std::int64_t end = axis.mode_in(smooth_modes);
  for (std::int64_t first = smooth_modes; first < end; first += first / smooth_modes)
    add(first, std::min(first / smooth_modes, end - first));
  return bands;
}

}  // namespace

AxisModes modes_at(const Problem& problem, int axis, std::int64_t point) {
  const Axis along(problem, axis);
  AxisModes values{};
  for (int slot = 0; slot < along.slots(); ++slot) values[slot] = along.value(along.mode_in(slot), point);
  return values;
}

double error_bound(const Problem& problem, const Amplitudes& amplitudes, double squares, double largest) {
  const Axis down(problem, 0);
  const Axis across(problem, 1);
  const std::vector<Band> rows = bands_of(down);
  const std::vector<Band> columns = bands_of(across);
  double measured = 0;
  double gain_of_rest = 0;  // squared, for the inequality of Cauchy and Schwarz
  for (std::size_t y = 0; y < rows.size(); ++y) {
    for (std::size_t x = 0; x < columns.size(); ++x) {
      const double gain = std::sqrt(rows[y].squared_peaks * columns[x].squared_peaks) /
                          (rows[y].eigenvalue + columns[x].eigenvalue);
      if (y < measured_modes && x < measured_modes) {
        const double amplitude = amplitudes[y][x];
        measured += gain * std::abs(amplitude);
        squares -= amplitude * amplitude;
      } else {
        gain_of_rest += gain * gain;
      }
    }
  }
  // The second is the closer one on a long and narrow domain.
  return std::min(measured + std::sqrt(gain_of_rest) * std::sqrt(std::max(squares, 0.0)),
                  largest * std::min(down.parabola(), across.parabola()));
}

}  // namespace jacobi
