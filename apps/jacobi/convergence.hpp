// Decides how far the solver may run without looking at the norm, and where it stops.
//
// Jacobi's iteration matrix is symmetric, so the logarithm of the norm is convex: it never falls faster
// than it has so far. That bounds from below the iteration where a tolerance is met. Up to there the
// solver runs in batches, whose norms arrive late. From there on it takes one iteration at a time, with a
// norm summed in double precision, so the last iteration does not depend on the depth or on the ranks.
//
// Rounding can break the bound, where float values stop changing. The solver has then run too far, and
// repeats the run from its start or its last checkpoint: keeping a copy to go back to would take another
// grid.
//
// The residual is slow to measure, but the norms predict it: but for rounding, the residual after iteration
// k is norm(k + 1) over the norm of an iteration from a level interior. When that meets the relative
// tolerance, the residual is measured on the field of iteration k, which the other array still holds. Only a
// measured residual ends the run. If rounding has made the prediction too low, the next measurements come
// after 1, 2, 4, ... more iterations.
//
// A field that meets a tolerance may still have a large error. The run then goes on, with a ceiling on the
// norm: it measures again when the norm has fallen by as much as the error has to.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "jacobi/quality.hpp"

namespace jacobi {

struct Sample {
  std::int64_t iteration = 0;
  double norm = 0;
};

/// Well above the rounding of a norm that was summed in double precision.
inline constexpr double exact_margin = 1 + 1e-12;

/// The run stops when either tolerance is met and the error is small. A tolerance of 0 is never met.
struct StopRule {
  std::int64_t iterations = 1000;
  double tolerance = 0;           ///< of the norm
  double relative_tolerance = 0;  ///< of the residual
  std::int64_t check_every = 1;

  [[nodiscard]] bool has_tolerance() const { return tolerance > 0 || relative_tolerance > 0; }
  [[nodiscard]] bool may_stop_at(std::int64_t iteration) const {
    return iteration == iterations || iteration % check_every == 0;
  }
  [[nodiscard]] bool norm_is_met(const Sample& sample) const {
    return tolerance > 0 && sample.iteration > 0 && sample.norm <= tolerance * exact_margin;
  }
};

/// How far a run has come. With the field, it is all that the run needs to go on as if it had never stopped.
/// Checkpoints hold it as it is.
struct RunState {
  Sample latest;
  Sample recent;                ///< at the last power of two
  Sample older;                 ///< at the one before: far enough back for rounding not to hide the slope
  double reference_norm = 0;    ///< of an iteration from a level interior; if 0, the first is that
  double missed_tolerance = 0;  ///< the one that a measured residual has been too large for
  std::int64_t next_measurement = 0;  ///< 0 until that has happened
  std::int64_t measurement_gap = 1;
  double norm_ceiling = HUGE_VAL;  ///< above it the error is expected to be too large
};

class Convergence {
 public:
  /// With stop_at_previous the last iteration recorded is dropped: the result is the field before it.
  enum class Verdict : std::uint8_t { go_on, stop, stop_at_previous, start_again };

  /// The field after the last iteration, or the one before it.
  enum class Field : std::uint8_t { latest, previous };

  /// `measure` is called from resume() and record(), while no iteration is running.
  Convergence(const StopRule& rule, std::function<Quality(Field)> measure)
      : rule_(rule), measure_(std::move(measure)) {}

  /// Goes on from `state`, which may come from a run under another rule. Returns go_on or stop.
  Verdict resume(const RunState& state);

  /// The iterations up to this one are expected not to be the last.
  [[nodiscard]] std::int64_t safe_until() const;

  /// Takes the norm of the next iteration. It is `decisive` if it was summed in double precision and no
  /// later iteration has been started. After start_again, call resume() with an earlier state.
  Verdict record(double norm, bool decisive);

  [[nodiscard]] const RunState& state() const { return state_; }
  /// Of the result, if the run has stopped on a measurement.
  [[nodiscard]] const std::optional<Quality>& quality() const { return quality_; }

 private:
  // Norms this small predict that the one or the other tolerance is met, with a small error.
  [[nodiscard]] double stopping_norm() const { return std::min(rule_.tolerance, state_.norm_ceiling); }
  [[nodiscard]] double predicting_norm() const {
    return std::min(rule_.relative_tolerance * state_.reference_norm, state_.norm_ceiling);
  }
  [[nodiscard]] std::int64_t last_above(double limit) const;
  [[nodiscard]] std::int64_t first_check_from(std::int64_t iteration) const;
  [[nodiscard]] bool norm_meets_tolerance(double margin) const;
  [[nodiscard]] bool previous_is_worth_measuring(double margin) const;
  void lower_ceiling(const Quality& quality);
  Verdict decide(const RunState& before);
  Verdict stop_or_go_on();

  StopRule rule_;
  std::function<Quality(Field)> measure_;
  RunState state_;
  std::int64_t proven_ = 0;  // no norm up to this iteration is small enough for either tolerance
  bool bound_failed_ = false;
  std::optional<Quality> quality_;
};

}  // namespace jacobi
