#include "jacobi/convergence.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/text.hpp"
#include "jacobi/rounding.hpp"

namespace halocline::jacobi {
namespace {

// Well above the rounding of a norm whose partial sums were floats, and of one summed in double precision.
constexpr double rough_margin = 1 + 1e-3;
constexpr double exact_margin = 1 + 1e-12;

}  // namespace

// The last iteration whose norm is known, or expected, to be above `limit`.
std::int64_t Convergence::last_above(double limit) const {
  const double distance = std::log(latest_.norm) - std::log(limit * rough_margin);
  if (bound_failed_ || older_.iteration == 0 || !(distance > 0)) return std::max(proven_, latest_.iteration);
  const double slope =
      std::log(older_.norm / latest_.norm) / static_cast<double>(latest_.iteration - older_.iteration);
  // Half of what the bound allows, which leaves room for rounding.
  const double steps = slope > 0 ? distance / slope / 2 : HUGE_VAL;
  return latest_.iteration + static_cast<std::int64_t>(std::min(steps, 1e15));
}

std::int64_t Convergence::first_check_from(std::int64_t iteration) const {
  return round_up(iteration, rule_.check_every);
}

std::int64_t Convergence::safe_until() const {
  std::int64_t last = rule_.iterations;
  if (rule_.tolerance > 0) last = std::min(last, first_check_from(last_above(rule_.tolerance) + 1));
  if (rule_.relative_tolerance > 0) {
    // Every prediction depends on the first norm, so that one must be decisive.
    if (latest_.iteration == 0) return 0;
    last = std::min(
        last, next_measurement_ > 0 ? next_measurement_ : first_check_from(last_above(predicting_norm_)));
  }
  return last - 1;
}

bool Convergence::norm_meets_tolerance(double margin) const {
  const bool checked = latest_.iteration == rule_.iterations || latest_.iteration % rule_.check_every == 0;
  return rule_.tolerance > 0 && checked && latest_.norm <= rule_.tolerance * margin;
}

bool Convergence::previous_is_worth_measuring(double margin) const {
  const std::int64_t previous = latest_.iteration - 1;
  if (rule_.relative_tolerance == 0 || previous == 0 || previous % rule_.check_every != 0) return false;
  return next_measurement_ > 0 ? previous == next_measurement_ : latest_.norm <= predicting_norm_ * margin;
}

Convergence::Verdict Convergence::decide(const Sample& previous) {
  if (!std::isfinite(latest_.norm))
    throw Error(examples::cat("the norm is not finite after iteration ", latest_.iteration));
  stalled_ = latest_.norm == 0;
  if (previous_is_worth_measuring(exact_margin)) {
    if (previous_residual_() <= rule_.relative_tolerance || (stalled_ && rule_.tolerance == 0)) {
      latest_ = previous;
      return Verdict::stop_at_previous;
    }
    next_measurement_ = first_check_from(previous.iteration + measurement_gap_);
    measurement_gap_ *= 2;
  }
  norm_is_met_ = norm_meets_tolerance(exact_margin);
  return norm_is_met_ || latest_.iteration == rule_.iterations ? Verdict::stop : Verdict::go_on;
}

Convergence::Verdict Convergence::record(double norm, bool decisive) {
  const Sample previous = latest_;
  latest_ = {previous.iteration + 1, norm};
  if (latest_.iteration == 1) predicting_norm_ = rule_.relative_tolerance * norm;
  if (std::has_single_bit(static_cast<std::uint64_t>(latest_.iteration))) {
    older_ = recent_;
    recent_ = latest_;
  }
  if (decisive) return decide(previous);
  const bool too_far = norm_meets_tolerance(rough_margin) || previous_is_worth_measuring(rough_margin);
  if (latest_.iteration <= proven_ || !too_far) return Verdict::go_on;
  proven_ = previous.iteration;
  bound_failed_ = true;
  latest_ = recent_ = older_ = {};
  return Verdict::start_again;
}

}  // namespace halocline::jacobi
