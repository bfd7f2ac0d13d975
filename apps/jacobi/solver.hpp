// The solver from set-up to files.
#pragma once

#include "jacobi/jacobi_loop.hpp"
#include "jacobi/multigrid_loop.hpp"
#include "jacobi/outcome.hpp"
#include "jacobi/timing.hpp"

namespace jacobi {

template <class T>
class Solver {
 public:
  /// Collective.
  Solver(const Options& options, const hc::Grid<2>& grid)
      : comm_(grid.comm()),
        options_(options),
        rule_(options.stop_rule()),
        termination_(comm_),
        system_(options, grid),
        history_(system_, options) {}

  /// Collective. Completes `outcome`.
  void run(Outcome& outcome) {
    outcome.plan = system_.halo().info();
    outcome.memory_bytes += static_cast<std::int64_t>(outcome.plan.buffer_bytes);
    outcome.copy_seconds = time_repeated(comm_, system_.streams(), [&] {
      for (int local = 0; local < comm_.local_size(); ++local)
        system_.block(local).copy_values(system_.streams()[local]);
    });
    if (options_.multigrid()) {
      solve(MultigridLoop<T>(system_, history_, rule_), outcome);
    } else {
      solve(JacobiLoop<T>(system_, history_, rule_, outcome.depth), outcome);
    }
  }

 private:
  template <class Loop>
  void solve(Loop loop, Outcome& outcome) {
    const RunState start = history_.restore();
    outcome.resumed_at = start.latest.iteration;
    outcome.graphs = loop.uses_graphs();
    if (comm_.process() == 0) print_set_up(options_, outcome);
    Progress progress(comm_.process() == 0, rule_.iterations);
    Ending ending;
    outcome.seconds =
        time_on_all(comm_, system_.streams(), [&] { ending = loop.run(start, termination_, progress); });
    outcome.seconds -= history_.seconds_saving() + ending.seconds_measuring;
    progress.finish(ending.state.latest);
    save(ending);

    outcome.iterations = ending.state.latest.iteration;
    outcome.norm = ending.state.latest.norm;
    outcome.quality = ending.quality ? *ending.quality : loop.measure(ending.array);
    outcome.reason = reason_for(ending, outcome.quality);
    outcome.signal = termination_.signal();
  }

  [[nodiscard]] Reason reason_for(const Ending& ending, const Quality& quality) const {
    if (ending.interrupted) return Reason::interrupted;
    if (!rule_.has_tolerance()) return Reason::done;
    const bool met = rule_.norm_is_met(ending.state.latest) ||
                     (rule_.relative_tolerance > 0 && quality.residual <= rule_.relative_tolerance);
    if (met && quality.is_accurate()) return Reason::converged;
    const bool gave_up = ending.state.latest.iteration < rule_.iterations;
    return gave_up || only_flips(ending.state, quality) ? Reason::stalled : Reason::iterations;
  }

  // Jacobi's values can change in their last digits for ever.
  [[nodiscard]] bool only_flips(const RunState& state, const Quality& quality) const {
    return state.older.iteration > 0 && state.latest.norm >= 0.999 * state.older.norm &&
           state.latest.norm / system_.unit() <= 16 * std::numeric_limits<T>::epsilon() * quality.size;
  }

  // The checkpoint first: after a signal there may be no time for the rest.
  void save(const Ending& ending) {
    const auto checkpoint = [&] {
      history_.save_checkpoint(ending.array, ending.state, !options_.output.empty());
    };
    const auto output = [&] {
      if (!options_.output.empty()) save_solution(system_, ending.array, options_.output);
    };
    const auto plot = [&] {
      const std::string title =
          common::cat(options_.flags.equation, " after ", ending.state.latest.iteration, " iterations");
      if (!options_.plot.empty()) save_plot(system_, ending.array, title, options_.plot);
    };
    common::write_each({checkpoint, output, plot, [&] { history_.save_norms(); }});
  }

  const hc::Communicator& comm_;
  const Options& options_;
  StopRule rule_;
  common::Termination termination_;
  System<T> system_;
  History<T> history_;
};

}  // namespace jacobi
