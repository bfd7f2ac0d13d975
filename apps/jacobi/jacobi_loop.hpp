// Jacobi's method, from a state to its end.
#pragma once

#include "common/termination.hpp"
#include "jacobi/batches.hpp"
#include "jacobi/ending.hpp"
#include "jacobi/history.hpp"
#include "jacobi/progress.hpp"

namespace jacobi {

template <class T>
class JacobiLoop {
 public:
  /// Collective.
  JacobiLoop(System<T>& system, History<T>& history, const StopRule& rule, int depth)
      : system_(system),
        history_(history),
        stepper_(system, depth),
        batches_(system.comm(), system.problem(), stepper_, rule.iterations),
        convergence_(rule, [this](Convergence::Field field) {
          return measure(field == Convergence::Field::latest ? batches_.array() : 1 - batches_.array());
        }) {}

  [[nodiscard]] bool uses_graphs() const { return batches_.uses_graphs(); }

  /// Collective.
  Quality measure(int array) {
    const double start = MPI_Wtime();
    const Quality quality = system_.measure(array);
    seconds_measuring_ += MPI_Wtime() - start;
    return quality;
  }

  /// Collective. The field of `state` is in array 0.
  Ending run(const RunState& state, common::Termination& termination, Progress& progress) {
    Verdict verdict = resume(state);
    common::Termination::Requests asked;
    std::int64_t unasked = 0;  // iterations since the ranks last agreed on that
    while (verdict == Verdict::go_on && !(asked.stop && batches_.idle())) {
      if (batches_.idle() && (asked.save || started_ == history_.next_checkpoint())) {
        history_.save_checkpoint(batches_.array(), convergence_.state());
        asked.save = false;
      }
      const std::int64_t until =
          asked.stop || asked.save ? 0 : std::min(convergence_.safe_until(), history_.next_checkpoint());
      while (!batches_.full() && started_ < until)
        start(std::min<std::int64_t>(until - started_, batches_.size()));
      const bool decisive = batches_.idle();
      if (decisive) start(1);
      const std::vector<double> norms = batches_.finish();
      verdict = record(norms, decisive);
      if (verdict == Verdict::start_again) {
        batches_.reset();
        verdict = resume(history_.restore());
      }
      progress.show(convergence_.state().latest);
      unasked += std::ssize(norms);
      // Before a checkpoint too, which may take longer than a batch.
      if (unasked >= batches_.size() || started_ == history_.next_checkpoint()) {
        asked = termination.poll(history_.checkpoint_is_old());
        unasked = 0;
      }
    }
    const bool previous = verdict == Verdict::stop_at_previous;
    return {.state = convergence_.state(),
            .array = previous ? 1 - batches_.array() : batches_.array(),
            .quality = convergence_.quality(),
            .interrupted = verdict == Verdict::go_on,
            .seconds_measuring = seconds_measuring_};
  }

 private:
  using Verdict = Convergence::Verdict;

  Verdict resume(const RunState& state) {
    started_ = state.latest.iteration;
    return convergence_.resume(state);
  }

  void start(std::int64_t iterations) {
    batches_.start(static_cast<int>(iterations));
    started_ += iterations;
  }

  Verdict record(const std::vector<double>& norms, bool decisive) {
    for (const double scaled : norms) {
      const double norm = scaled * system_.unit();
      const Verdict verdict = convergence_.record(norm, decisive);
      if (verdict != Verdict::stop_at_previous) history_.add_norm(norm);
      if (verdict != Verdict::go_on) return verdict;
    }
    return Verdict::go_on;
  }

  System<T>& system_;
  History<T>& history_;
  Stepper<T> stepper_;
  Batches<T> batches_;
  Convergence convergence_;
  std::int64_t started_ = 0;
  double seconds_measuring_ = 0;
};

}  // namespace jacobi
