// Conjugate gradients with multigrid, from a state to its end.
//
// Conjugate gradients carry the residual along, and that one goes on falling after rounding has stopped the
// true one. So the true one is computed when the carried one meets the tolerance, or has fallen by all the
// digits of the type. The method starts afresh from it, and has stalled if it has not even halved.
//
// A field that meets a tolerance is measured. While its error is too large the method goes on, until that
// stops falling.
#pragma once

#include <limits>

#include "common/termination.hpp"
#include "jacobi/ending.hpp"
#include "jacobi/history.hpp"
#include "jacobi/multigrid/conjugate_gradients.hpp"
#include "jacobi/progress.hpp"

namespace jacobi {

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

  /// Collective. The method has to restart after it.
  Quality measure(int array) {
    const double start = MPI_Wtime();
    Quality quality = system_.measure(array, 1 - array);
    // A cycle finds nearly all of the error. The bound is far too large for the rough residual that it
    // leaves.
    quality.distance = std::min(quality.distance, 2 * method_.largest_correction(system_.field(1 - array)));
    seconds_measuring_ += MPI_Wtime() - start;
    return quality;
  }

  /// Collective. The field of `state` is in array 0.
  Ending run(const RunState& state, common::Termination& termination, Progress& progress) {
    Ending ending{.state = state, .quality = {}};
    Sample& latest = ending.state.latest;
    const double wanted = rule_.relative_tolerance > 0 ? rule_.relative_tolerance * system_.reference() : -1;
    double verified = restart();
    double residual = verified;
    double last_distance = HUGE_VAL;
    while (latest.iteration < rule_.iterations) {
      if (latest.iteration > 0 && rule_.may_stop_at(latest.iteration) &&
          (rule_.norm_is_met(latest) || residual <= wanted)) {
        const Quality quality = measure(0);
        if (quality.is_close_enough() || quality.distance > 0.9 * last_distance) {
          ending.quality = quality;
          break;
        }
        last_distance = quality.distance;
        verified = restart();
      }
      const auto [stop, save] = termination.poll(history_.checkpoint_is_old());
      ending.interrupted = stop;
      if (stop) break;
      if (save || latest.iteration == history_.next_checkpoint()) history_.save_checkpoint(0, ending.state);

      const auto [carried, change] = method_.iterate();
      latest = {latest.iteration + 1, change * system_.unit()};
      if (!std::isfinite(carried))
        throw hc::Error(common::cat("the residual is not finite after iteration ", latest.iteration));
      history_.add_norm(latest.norm);
      progress.show(latest);
      residual = carried;
      if (carried > std::max(wanted, std::numeric_limits<T>::epsilon() * verified)) continue;
      residual = restart();
      if (rule_.has_tolerance() && residual > std::max(wanted, verified / 2)) break;
      verified = residual;
    }
    ending.seconds_measuring = seconds_measuring_;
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
  double seconds_measuring_ = 0;
};

}  // namespace jacobi
