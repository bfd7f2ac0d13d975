// The solver from set-up to files.
#pragma once

#include "jacobi/jacobi_loop.hpp"
#include "jacobi/multigrid_loop.hpp"
#include "jacobi/outcome.hpp"
#include "jacobi/timing.hpp"

namespace halocline::jacobi {

template <class T>
class Solver {
 public:
  /// Collective.
  Solver(const Options& options, const Grid<2>& grid)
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
    const Ending ending = options_.multigrid()
                              ? iterate(MultigridLoop<T>(system_, history_, rule_), outcome)
                              : iterate(JacobiLoop<T>(system_, history_, rule_, outcome.depth), outcome);
    save(ending);

    outcome.iterations = ending.state.latest.iteration;
    outcome.norm = ending.state.latest.norm;
    const Quality quality = ending.quality ? *ending.quality : system_.measure(ending.array);
    outcome.residual = quality.residual;
    outcome.error = quality.error;
    if (has_offset(quality)) compare_with_variation(quality, outcome);
    outcome.converged =
        ending.norm_is_met || (rule_.relative_tolerance > 0 && outcome.residual <= rule_.relative_tolerance);
    outcome.interrupted = ending.interrupted;
    outcome.stalled =
        ending.stalled || (!outcome.converged && !ending.interrupted && has_stalled(ending.state, quality));
  }

 private:
  // Where the solution is constant, all of the field's variation is error, however small.
  [[nodiscard]] bool has_offset(const Quality& quality) const {
    const Survey& survey = system_.survey();
    const bool constant = survey.largest[rhs_input] == 0 && survey.rim_lowest == survey.rim_highest;
    return survey.largest[boundary_input] > 0 && !constant && quality.size > 3 * quality.variation;
  }

  void compare_with_variation(const Quality& quality, Outcome& outcome) const {
    const double to_rms = system_.unit() / std::sqrt(system_.problem().interior().size());
    double error = quality.error * quality.size;
    // For multigrid that bound is far too large, and the last change is the closer estimate.
    if (options_.multigrid()) error = std::min(error, outcome.norm / system_.unit());
    outcome.rms_error = error * to_rms;
    outcome.deviation = quality.variation * to_rms;
  }

  // Multigrid ends before --iters if it has met the tolerance in the arrays' unit, which the values that it
  // returns need not. Jacobi's values can flip in their last digits for ever.
  [[nodiscard]] bool has_stalled(const RunState& state, const Quality& quality) const {
    return state.latest.iteration < rule_.iterations ||
           (state.older.iteration > 0 && state.latest.norm > 0.999 * state.older.norm &&
            state.latest.norm / system_.unit() <= 16 * std::numeric_limits<T>::epsilon() * quality.size);
  }

  template <class Loop>
  Ending iterate(Loop loop, Outcome& outcome) {
    const RunState start = history_.restore();
    outcome.resumed_at = start.latest.iteration;
    outcome.graphs = loop.uses_graphs();
    if (comm_.process() == 0) print_set_up(options_, outcome);
    Progress progress(comm_.process() == 0, rule_.iterations);
    Ending ending;
    outcome.seconds =
        time_on_all(comm_, system_.streams(), [&] { ending = loop.run(start, termination_, progress); });
    outcome.seconds -= history_.seconds_saving();
    progress.finish(ending.state.latest);
    return ending;
  }

  // The checkpoint first: after SIGTERM there may be no time for the rest.
  void save(const Ending& ending) {
    const auto checkpoint = [&] { history_.save_checkpoint(ending.array, ending.state); };
    const auto output = [&] {
      if (!options_.output.empty()) save_solution(system_, ending.array, options_.output);
    };
    const auto plot = [&] {
      const std::string title =
          examples::cat(options_.flags.equation, " after ", ending.state.latest.iteration, " iterations");
      if (!options_.plot.empty()) save_plot(system_, ending.array, title, options_.plot);
    };
    examples::write_each({checkpoint, output, plot, [&] { history_.save_norms(); }});
  }

  const Communicator& comm_;
  const Options& options_;
  StopRule rule_;
  examples::Termination termination_;
  System<T> system_;
  History<T> history_;
};

}  // namespace halocline::jacobi
