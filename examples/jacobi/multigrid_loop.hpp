// Conjugate gradients with multigrid, from a state to its end.
//
// Conjugate gradients carry the residual along, and that one goes on falling after rounding has stopped the
// true one. So the true one is computed when the carried one meets the tolerance, or has fallen by all the
// digits of the type. The method starts afresh from it, and has stalled if it has not even halved.
#pragma once

#include <limits>

#include "common/termination.hpp"
#include "jacobi/ending.hpp"
#include "jacobi/history.hpp"
#include "jacobi/multigrid/conjugate_gradients.hpp"
#include "jacobi/progress.hpp"

namespace halocline::jacobi {

template <class T>
class MultigridLoop {
 public:
  /// Collective.
  MultigridLoop(System<T>& system, History<T>& history, const StopRule& rule)
      : system_(system),
        history_(history),
        rule_(rule),
        method_(system.problem(), system.grid(), system.streams(), system.field(0),
                system.problem().has_source() ? &system.field(source_array) : nullptr,
                has_one_gpu(system.comm())) {}

  [[nodiscard]] bool uses_graphs() const { return method_.uses_graph(); }

  /// Collective. The field of `state` is in array 0.
  Ending run(const RunState& state, examples::Termination& termination, Progress& progress) {
    Ending ending{.state = state, .quality = {}};
    Sample& latest = ending.state.latest;
    const double wanted = rule_.relative_tolerance > 0 ? rule_.relative_tolerance * system_.reference() : -1;
    double verified = restart();
    double residual = verified;
    for (;;) {
      const bool checked = latest.iteration > 0 && rule_.may_stop_at(latest.iteration);
      ending.norm_is_met = checked && rule_.tolerance > 0 && latest.norm <= rule_.tolerance;
      if (ending.norm_is_met || (checked && residual <= wanted) || ending.stalled ||
          latest.iteration == rule_.iterations)
        break;
      ending.interrupted = termination.requested();
      if (ending.interrupted) break;
      if (latest.iteration == history_.next_checkpoint()) history_.save_checkpoint(0, ending.state);

      const auto [carried, change] = method_.iterate();
      latest = {latest.iteration + 1, change * system_.unit()};
      if (!std::isfinite(carried))
        throw Error(examples::cat("the residual is not finite after iteration ", latest.iteration));
      history_.add_norm(latest.norm);
      progress.show(latest);
      residual = carried;
      if (carried > std::max(wanted, std::numeric_limits<T>::epsilon() * verified)) continue;
      residual = restart();
      ending.stalled = rule_.has_tolerance() && residual > std::max(wanted, verified / 2);
      verified = residual;
    }
    return ending;
  }

 private:
  double restart() {
    system_.fill_ghosts(0);
    return method_.restart();
  }

  System<T>& system_;
  History<T>& history_;
  StopRule rule_;
  ConjugateGradients<T> method_;
};

}  // namespace halocline::jacobi
