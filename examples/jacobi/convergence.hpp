// Decides how far the solver may run without looking at the norm, and where it stops.
//
// Jacobi's iteration matrix is symmetric, so the logarithm of the norm is convex: it never falls faster
// than it has so far. That bounds from below the iteration where a tolerance is met. Up to there the
// solver runs in batches, whose norms arrive late. From there on it takes one iteration at a time, with a
// norm summed in double precision, so the last iteration does not depend on the depth or on the ranks.
//
// Rounding can break the bound, where float values stop changing. The solver has then run too far, and
// repeats the run up to that iteration: keeping a copy to go back to would take another grid.
//
// The residual is slow to measure, but the norms predict it: but for rounding, the residual after iteration
// k is norm(k + 1) / norm(1). When that meets the relative tolerance, the residual is measured on the field
// of iteration k, which the other array still holds. Only a measured residual ends the run. If rounding has
// made the prediction too low, the next measurements come after 1, 2, 4, ... more iterations.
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
};

class Convergence {
 public:
  /// With stop_at_previous the last iteration recorded is dropped: the result is the field before it.
  enum class Verdict : std::uint8_t { go_on, stop, stop_at_previous, start_again };

  /// During record(), `previous_residual` measures the field from before the iteration being recorded.
  Convergence(const StopRule& rule, std::function<double()> previous_residual)
      : rule_(rule), previous_residual_(std::move(previous_residual)) {}

  /// The iterations up to this one are expected not to be the last.
  [[nodiscard]] std::int64_t safe_until() const;

  /// Takes the norm of the next iteration. It is `decisive` if it was summed in double precision and no
  /// later iteration has been started. After start_again, the next iteration is the first.
  Verdict record(double norm, bool decisive);

  [[nodiscard]] std::int64_t iterations() const { return latest_.iteration; }
  [[nodiscard]] double norm() const { return latest_.norm; }
  /// Whether the run was stopped by the tolerance of the norm.
  [[nodiscard]] bool norm_is_met() const { return norm_is_met_; }
  /// Whether the values have stopped changing, so that more iterations would not help.
  [[nodiscard]] bool stalled() const { return stalled_; }

 private:
  struct Sample {
    std::int64_t iteration = 0;
    double norm = 0;
  };

  [[nodiscard]] std::int64_t last_above(double limit) const;
  [[nodiscard]] std::int64_t first_check_from(std::int64_t iteration) const;
  [[nodiscard]] bool norm_meets_tolerance(double margin) const;
  [[nodiscard]] bool previous_is_worth_measuring(double margin) const;
  Verdict decide(const Sample& previous);

  StopRule rule_;
  std::function<double()> previous_residual_;
  Sample latest_;
  Sample recent_;               // at the last power of two
  Sample older_;                // at the one before: far enough back for rounding not to hide the slope
  double predicting_norm_ = 0;  // a norm this small predicts that the relative tolerance is met
  std::int64_t proven_ = 0;     // no norm up to this iteration is small enough for either tolerance
  std::int64_t next_measurement_ = 0;  // 0 until a measured residual has been too large
  std::int64_t measurement_gap_ = 1;
  bool bound_failed_ = false;
  bool norm_is_met_ = false;
  bool stalled_ = false;
};

}  // namespace halocline::jacobi
