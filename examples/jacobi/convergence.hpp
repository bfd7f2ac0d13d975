// Decides how far the solver may run without looking at the norm, and where it stops.
//
// Jacobi's iteration matrix is symmetric, so the logarithm of the norm is convex: it never falls faster
// than it has so far. That bounds from below the iteration where the tolerance is met. Up to there the
// solver runs in batches, whose norms arrive late. From there on it takes one iteration at a time, with a
// norm summed in double precision, so the last iteration does not depend on the depth or on the ranks.
//
// Rounding can break the bound, where float values stop changing. The solver has then run too far, and
// repeats the run up to that iteration: keeping a copy to go back to would take another grid.
#pragma once

#include <cstdint>

namespace halocline::jacobi {

struct StopRule {
  std::int64_t iterations = 1000;
  double tolerance = 1e-8;  ///< 0 runs all iterations
  std::int64_t check_every = 1;
};

class Convergence {
 public:
  enum class Verdict : std::uint8_t { go_on, stop, start_again };

  explicit Convergence(const StopRule& rule) : rule_(rule) {}

  /// The iterations up to this one are expected not to be the last.
  [[nodiscard]] std::int64_t safe_until() const;

  /// Takes the norm of the next iteration. It is `decisive` if it was summed in double precision and no
  /// later iteration has been started. After start_again, the next iteration is the first.
  Verdict record(double norm, bool decisive);

  [[nodiscard]] std::int64_t iterations() const { return latest_.iteration; }
  [[nodiscard]] double norm() const { return latest_.norm; }
  [[nodiscard]] bool converged() const { return converged_; }

 private:
  struct Sample {
    std::int64_t iteration = 0;
    double norm = 0;
  };

  [[nodiscard]] std::int64_t iterations_above_tolerance() const;

  StopRule rule_;
  Sample latest_;
  Sample recent_;  // at the last power of two
  Sample older_;   // at the one before: far enough back for rounding not to hide the slope
  std::int64_t proven_ = 0;
  bool bound_failed_ = false;
  bool converged_ = false;
};

}  // namespace halocline::jacobi
