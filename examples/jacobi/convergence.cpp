#include "jacobi/convergence.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/text.hpp"

namespace halocline::jacobi {
namespace {

// Well above the rounding of a norm whose partial sums were floats, and of one summed in double precision.
constexpr double rough_margin = 1 + 1e-3;
constexpr double exact_margin = 1 + 1e-12;

}  // namespace

std::int64_t Convergence::iterations_above_tolerance() const {
  const double distance = std::log(latest_.norm / (rule_.tolerance * rough_margin));
  if (bound_failed_ || older_.iteration == 0 || !(distance > 0)) return 0;
  const double slope =
      std::log(older_.norm / latest_.norm) / static_cast<double>(latest_.iteration - older_.iteration);
  // Half of what the bound allows, which leaves room for rounding.
  const double steps = slope > 0 ? distance / slope / 2 : HUGE_VAL;
  return static_cast<std::int64_t>(std::min(steps, 1e15));
}

std::int64_t Convergence::safe_until() const {
  if (rule_.tolerance == 0) return rule_.iterations - 1;
  const std::int64_t above = std::max(proven_, latest_.iteration + iterations_above_tolerance());
  const std::int64_t next_check = (above / rule_.check_every + 1) * rule_.check_every;
  return std::min(next_check, rule_.iterations) - 1;
}

Convergence::Verdict Convergence::record(double norm, bool decisive) {
  latest_ = {latest_.iteration + 1, norm};
  if (std::has_single_bit(static_cast<std::uint64_t>(latest_.iteration))) {
    older_ = recent_;
    recent_ = latest_;
  }
  const bool last = latest_.iteration == rule_.iterations;
  const bool checked = rule_.tolerance > 0 && (last || latest_.iteration % rule_.check_every == 0);
  if (decisive) {
    if (!std::isfinite(norm)) {
      throw Error(examples::cat("the norm has overflowed by iteration ", latest_.iteration,
                                ": scale the right-hand side down"));
    }
    converged_ = checked && norm <= rule_.tolerance * exact_margin;
    return converged_ || last ? Verdict::stop : Verdict::go_on;
  }
  if (!checked || latest_.iteration <= proven_ || norm > rule_.tolerance * rough_margin)
    return Verdict::go_on;
  proven_ = latest_.iteration - 1;
  bound_failed_ = true;
  latest_ = recent_ = older_ = {};
  return Verdict::start_again;
}

}  // namespace halocline::jacobi
