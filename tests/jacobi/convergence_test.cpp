// The stopping logic, on sequences of norms whose last iteration a plain search finds.
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cmath>
#include <functional>

#include "jacobi/convergence.hpp"

namespace jacobi {
namespace {

using Sequence = std::function<double(double)>;

struct Run {
  std::int64_t last = 0;
  int single_steps = 0;
  int restarts = 0;
  int measurements = 0;
  RunState state;
};

// Always runs as far ahead as is allowed, with norms that are a little off. Rounding is played by `excess`,
// the factor by which the residual is larger than the norms predict. The error is `gain` times the norm.
Run drive(const StopRule& rule, const Sequence& norm, double excess = 1, const RunState& start = {},
          double gain = 0) {
  Run run{.last = start.latest.iteration, .state = start};
  Convergence convergence(rule, [&](Convergence::Field field) {
    ++run.measurements;
    const double next = norm(static_cast<double>(run.last + (field == Convergence::Field::latest ? 1 : 0)));
    return Quality{.residual = excess * next / norm(1), .distance = gain * next, .range = 1};
  });
  if (convergence.resume(start) == Convergence::Verdict::stop) return run;
  for (;;) {
    const bool decisive = convergence.safe_until() <= run.last;
    const std::int64_t end = decisive ? run.last + 1 : convergence.safe_until();
    run.single_steps += decisive ? 1 : 0;
    while (run.last < end) {
      ++run.last;
      const double noise = decisive ? 1 : 1 + 1e-6 * static_cast<double>(run.last % 3 - 1);
      const Convergence::Verdict verdict =
          convergence.record(noise * norm(static_cast<double>(run.last)), decisive);
      run.state = convergence.state();
      if (verdict == Convergence::Verdict::stop_at_previous) {
        --run.last;
        return run;
      }
      if (verdict == Convergence::Verdict::stop) return run;
      if (verdict == Convergence::Verdict::start_again) {
        convergence.resume(start);
        run.last = start.latest.iteration;
        ++run.restarts;
        break;
      }
    }
  }
}

std::int64_t search(const StopRule& rule, const Sequence& norm) {
  for (std::int64_t i = rule.check_every; i < rule.iterations; i += rule.check_every) {
    if (norm(static_cast<double>(i)) <= rule.tolerance) return i;
    if (norm(static_cast<double>(i + 1)) / norm(1) <= rule.relative_tolerance) return i;
  }
  return rule.iterations;
}

TEST_CASE("a sum of decaying modes stops at the first checked iteration, with few single steps") {
  const Sequence norm = [](double i) { return std::hypot(5 * std::pow(0.9, i), 0.01 * std::pow(0.9995, i)); };
  for (const double tolerance : {10.0, 4.0, 0.1, 1e-3, 1e-8, 1e-30}) {
    for (const std::int64_t every : {1, 7, 1000}) {
      const StopRule rule{.iterations = 50001, .tolerance = tolerance, .check_every = every};
      const Run run = drive(rule, norm);
      CAPTURE(tolerance, every);
      CHECK(run.last == search(rule, norm));
      CHECK(run.restarts == 0);
      CHECK(run.single_steps <= 12);
    }
  }
}

TEST_CASE("the first of the two tolerances stops the run, and the field is measured at most once") {
  const Sequence norm = [](double i) { return std::hypot(5 * std::pow(0.9, i), 0.01 * std::pow(0.9995, i)); };
  for (const double tolerance : {0.0, 1e-5}) {
    for (const double relative : {1.0, 0.5, 1e-3, 1e-8, 1e-30}) {
      for (const std::int64_t every : {1, 7, 1000}) {
        const StopRule rule{.iterations = 50001,
                            .tolerance = tolerance,
                            .relative_tolerance = relative,
                            .check_every = every};
        const Run run = drive(rule, norm);
        CAPTURE(tolerance, relative, every);
        CHECK(run.last == search(rule, norm));
        CHECK(run.restarts == 0);
        CHECK(run.single_steps <= 16);
        CHECK(run.measurements <= 1);
      }
    }
  }
}

TEST_CASE("a residual above its prediction is measured again at doubling distances") {
  // The prediction is met at iteration 1000, and the residual at 2000.
  const Sequence norm = [](double i) { return std::exp2(-i / 1000); };
  const Run run = drive({.iterations = 9000, .relative_tolerance = 0.5001}, norm, 2);
  CHECK(run.last == 1000 + 1023);
  CHECK(run.measurements == 11);
  CHECK(run.single_steps <= 40);
}

TEST_CASE("a norm that collapses costs one restart, and still stops at the right iteration") {
  const Sequence norm = [](double i) { return i < 777 ? std::pow(0.999, i) : 0.0; };
  const Run run = drive({.iterations = 5000, .tolerance = 1e-8}, norm);
  CHECK(run.last == 777);
  CHECK(run.restarts == 1);
}

TEST_CASE("a run that is resumed anywhere ends where an unbroken one does, and stays there") {
  const Sequence norm = [](double i) { return i < 700 ? std::exp2(-i / 100) : 0.0; };
  for (const StopRule& rule :
       {StopRule{.tolerance = 0.1}, StopRule{.tolerance = 1e-8}, StopRule{.relative_tolerance = 0.3},
        StopRule{.relative_tolerance = 0.3, .check_every = 7}}) {
    for (const double excess : {1.0, 2.0}) {
      const Run whole = drive(rule, norm, excess);
      CHECK(drive(rule, norm, excess, whole.state).last == whole.last);
      for (std::int64_t pause = rule.check_every; pause <= whole.last; pause += rule.check_every) {
        StopRule shorter = rule;
        shorter.iterations = pause;
        CAPTURE(rule.tolerance, rule.check_every, excess, pause);
        REQUIRE(drive(rule, norm, excess, drive(shorter, norm, excess).state).last == whole.last);
      }
    }
  }
}

TEST_CASE("a tolerance that is met early is followed until the error is small, resumed or not") {
  // The error reaches its limit at iteration 500. The second sequence then collapses before it is measured.
  const double gain = 32 * error_limit;
  for (const double collapse : {HUGE_VAL, 470.0}) {
    const Sequence norm = [=](double i) { return i < collapse ? std::exp2(-i / 100) : 0.0; };
    for (const StopRule& rule : {StopRule{.tolerance = 2}, StopRule{.relative_tolerance = 0.9},
                                 StopRule{.tolerance = 0.5, .relative_tolerance = 0.4, .check_every = 7}}) {
      const Run whole = drive(rule, norm, 1, {}, gain);
      CAPTURE(collapse, rule.tolerance, whole.last);
      CHECK(gain * norm(static_cast<double>(whole.last + 1)) <= error_limit);
      CHECK(whole.last <= 520);
      CHECK(whole.measurements <= 7);
      for (std::int64_t pause = 1; pause < whole.last; ++pause) {
        StopRule shorter = rule;
        shorter.iterations = pause;
        CAPTURE(pause);
        REQUIRE(drive(rule, norm, 1, drive(shorter, norm, 1, {}, gain).state, gain).last == whole.last);
      }
    }
  }
}

TEST_CASE("a tolerance of zero runs all iterations, even at a norm of zero") {
  const Run run = drive({.iterations = 300, .tolerance = 0}, [](double) { return 0.0; });
  CHECK(run.last == 300);
  CHECK(run.single_steps == 1);
}

TEST_CASE("a norm that is not finite is an error") {
  CHECK_THROWS(drive({.iterations = 10, .tolerance = 1e-8}, [](double) { return HUGE_VAL; }));
}

}  // namespace
}  // namespace jacobi
