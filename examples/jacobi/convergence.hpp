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
// k is norm(k + 1) over the norm of an iteration from a zero interior. When that meets the relative
// tolerance, the residual is measured on the field of iteration k, which the other array still holds. Only a
// measured residual ends the run. If rounding has made the prediction too low, the next measurements come
// after 1, 2, 4, ... more iterations.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

namespace halocline::jacobi {

/// The run stops when either tolerance is met. A tolerance of 0 is never met.
struct StopRule {
  std::int64_t iterations = 1000;
  double tolerance = 0;           ///< of the norm
  double relative_tolerance = 0;  ///< of the residual
  std::int64_t check_every = 1;

  [[nodiscard]] bool has_tolerance() const { return tolerance > 0 || relative_tolerance > 0; }
  [[nodiscard]] bool may_stop_at(std::int64_t iteration) const {
    return iteration == iterations || iteration % check_every == 0;
  }
};

struct Sample {
  std::int64_t iteration = 0;
  double norm = 0;
};

/// How far a run has come. With the field, it is all that the run needs to go on as if it had never stopped.
/// Checkpoints hold it as it is.
struct RunState {
  Sample latest;
  Sample recent;                ///< at the last power of two
  Sample older;                 ///< at the one before: far enough back for rounding not to hide the slope
  double reference_norm = 0;    ///< of an iteration from a zero interior; if 0, the first is that
  double missed_tolerance = 0;  ///< the one that a measured residual has been too large for
  std::int64_t next_measurement = 0;  ///< 0 until that has happened
  std::int64_t measurement_gap = 1;
};

class Convergence {
 public:
  /// With stop_at_previous the last iteration recorded is dropped: the result is the field before it.
  enum class Verdict : std::uint8_t { go_on, stop, stop_at_previous, start_again };

  /// During record(), `previous_residual` measures the field from before the iteration being recorded.
  Convergence(const StopRule& rule, std::function<double()> previous_residual)
      : rule_(rule), previous_residual_(std::move(previous_residual)) {}

  /// Goes on from `state`, which may come from a run under another rule. Returns go_on or stop.
  Verdict resume(const RunState& state);

  /// The iterations up to this one are expected not to be the last.
  [[nodiscard]] std::int64_t safe_until() const;

  /// Takes the norm of the next iteration. It is `decisive` if it was summed in double precision and no
  /// later iteration has been started. After start_again, call resume() with an earlier state.
  Verdict record(double norm, bool decisive);

  [[nodiscard]] const RunState& state() const { return state_; }
  /// Whether the run was stopped by the tolerance of the norm.
  [[nodiscard]] bool norm_is_met() const { return norm_is_met_; }
  /// Whether the values have stopped changing, so that more iterations would not help.
  [[nodiscard]] bool stalled() const { return stalled_; }

 private:
  // A norm this small predicts that the relative tolerance is met.
  [[nodiscard]] double predicting_norm() const { return rule_.relative_tolerance * state_.reference_norm; }
  [[nodiscard]] std::int64_t last_above(double limit) const;
  [[nodiscard]] std::int64_t first_check_from(std::int64_t iteration) const;
  [[nodiscard]] bool norm_meets_tolerance(double margin) const;
  [[nodiscard]] bool previous_is_worth_measuring(double margin) const;
  Verdict decide(const RunState& before);
  Verdict stop_or_go_on();

  StopRule rule_;
  std::function<double()> previous_residual_;
  RunState state_;
  std::int64_t proven_ = 0;  // no norm up to this iteration is small enough for either tolerance
  bool bound_failed_ = false;
  bool norm_is_met_ = false;
  bool stalled_ = false;
};

}  // namespace halocline::jacobi
