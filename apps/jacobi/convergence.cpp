#include "jacobi/convergence.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/text.hpp"
#include "jacobi/rounding.hpp"

namespace hc = halocline;

namespace jacobi {
namespace {

// Well above the rounding of a norm whose partial sums were floats.
constexpr double rough_margin = 1 + 1e-3;

}  // namespace

// The last iteration whose norm is known, or expected, to be above `limit`.
std::int64_t Convergence::last_above(double limit) const {
  const double distance = std::log(state_.latest.norm) - std::log(limit * rough_margin);
  if (bound_failed_ || state_.older.iteration == 0 || !(distance > 0))
    return std::max(proven_, state_.latest.iteration);
  const double slope = std::log(state_.older.norm / state_.latest.norm) /
                       static_cast<double>(state_.latest.iteration - state_.older.iteration);
  // Half of what the bound allows, which leaves room for rounding.
  const double steps = slope > 0 ? distance / slope / 2 : HUGE_VAL;
  return state_.latest.iteration + static_cast<std::int64_t>(std::min(steps, 1e15));
}

std::int64_t Convergence::first_check_from(std::int64_t iteration) const {
  return round_up(iteration, rule_.check_every);
}

std::int64_t Convergence::safe_until() const {
  std::int64_t last = rule_.iterations;
  if (rule_.tolerance > 0) last = std::min(last, first_check_from(last_above(stopping_norm()) + 1));
  if (rule_.relative_tolerance > 0) {
    // Every prediction depends on the first norm, so that one must be decisive.
    if (state_.latest.iteration == 0) return 0;
    last = std::min(last, state_.next_measurement > 0 ? state_.next_measurement
                                                      : first_check_from(last_above(predicting_norm())));
  }
  return last - 1;
}

bool Convergence::norm_meets_tolerance(double margin) const {
  return rule_.tolerance > 0 && rule_.may_stop_at(state_.latest.iteration) &&
         state_.latest.norm <= stopping_norm() * margin;
}

bool Convergence::previous_is_worth_measuring(double margin) const {
  const std::int64_t previous = state_.latest.iteration - 1;
  if (rule_.relative_tolerance == 0 || previous == 0 || previous % rule_.check_every != 0) return false;
  return state_.next_measurement > 0 ? previous == state_.next_measurement
                                     : state_.latest.norm <= predicting_norm() * margin;
}

// By no more than half: a field that is far from the solution may have nothing like its range yet.
void Convergence::lower_ceiling(const Quality& quality) {
  state_.norm_ceiling =
      state_.latest.norm * std::max(0.95 * quality.wanted_distance() / quality.distance, 0.5);
  state_.next_measurement = 0;
  state_.measurement_gap = 1;
}

Convergence::Verdict Convergence::decide(const RunState& before) {
  if (!std::isfinite(state_.latest.norm))
    throw hc::Error(common::cat("the norm is not finite after iteration ", state_.latest.iteration));
  if (!previous_is_worth_measuring(exact_margin)) return stop_or_go_on();
  const Quality quality = measure_(Field::previous);
  const bool met = quality.residual <= rule_.relative_tolerance;
  if ((met && quality.is_close_enough()) || (state_.latest.norm == 0 && rule_.tolerance == 0)) {
    state_ = before;
    quality_ = quality;
    return Verdict::stop_at_previous;
  }
  if (met) {
    lower_ceiling(quality);
  } else {
    state_.missed_tolerance = rule_.relative_tolerance;
    state_.next_measurement = first_check_from(before.latest.iteration + state_.measurement_gap);
    state_.measurement_gap *= 2;
  }
  return stop_or_go_on();
}

Convergence::Verdict Convergence::stop_or_go_on() {
  // Without a measurement, which would leave a ceiling that a longer run does not have here.
  if (state_.latest.iteration == rule_.iterations) return Verdict::stop;
  if (state_.latest.iteration == 0 || !norm_meets_tolerance(exact_margin)) return Verdict::go_on;
  const Quality quality = measure_(Field::latest);
  if (!quality.is_close_enough() && state_.latest.norm > 0) {
    lower_ceiling(quality);
    return Verdict::go_on;
  }
  quality_ = quality;
  return Verdict::stop;
}

Convergence::Verdict Convergence::resume(const RunState& state) {
  // A run that starts again skips the measurements that it has made, and keeps what they found.
  const double ceiling = std::min(state.norm_ceiling, state_.norm_ceiling);
  state_ = state;
  state_.norm_ceiling = ceiling;
  if (state.missed_tolerance == rule_.relative_tolerance) {
    state_.next_measurement = first_check_from(state.next_measurement);
  } else {
    state_.next_measurement = 0;
    state_.measurement_gap = 1;
  }
  return stop_or_go_on();
}

Convergence::Verdict Convergence::record(double norm, bool decisive) {
  const RunState before = state_;
  state_.latest = {before.latest.iteration + 1, norm};
  if (state_.latest.iteration == 1 && state_.reference_norm == 0) state_.reference_norm = norm;
  if (std::has_single_bit(static_cast<std::uint64_t>(state_.latest.iteration))) {
    state_.older = state_.recent;
    state_.recent = state_.latest;
  }
  if (decisive) return decide(before);
  const bool too_far = norm_meets_tolerance(rough_margin) || previous_is_worth_measuring(rough_margin);
  if (state_.latest.iteration <= proven_ || !too_far) return Verdict::go_on;
  proven_ = before.latest.iteration;
  bound_failed_ = true;
  return Verdict::start_again;
}

}  // namespace jacobi
