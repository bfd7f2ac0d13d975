// The solver from set-up to files.
#pragma once

#include "common/text.hpp"
#include "jacobi/batches.hpp"
#include "jacobi/options.hpp"
#include "jacobi/outcome.hpp"
#include "jacobi/progress.hpp"
#include "jacobi/save.hpp"
#include "jacobi/timing.hpp"

namespace halocline::jacobi {

template <class T>
class Solver {
 public:
  /// Collective.
  Solver(const Communicator& comm, const Options& options, const Grid<2>& grid, const Index<2>& ghosts,
         int depth)
      : comm_(comm),
        options_(options),
        problem_(options.flags.problem()),
        stepper_(comm, problem_, grid, ghosts, depth),
        batches_(comm, stepper_, options.stop.iterations),
        convergence_(options.stop) {
    if (!problem_.has_source()) return;
    on_blocks([&](Block<T>& block, Stream stream) { set_source(problem_, options.rhs, block, stream); });
    stepper_.share_source();
  }

  /// Collective. Completes `outcome`.
  void run(Outcome& outcome) {
    outcome.transport = to_string(stepper_.plan().transport());
    outcome.graphs = batches_.uses_graphs();
    outcome.memory_bytes += static_cast<std::int64_t>(stepper_.plan().info().buffer_bytes);
    if (comm_.process() == 0) print_set_up(options_, outcome, stepper_.plan().info().reason);

    set_to_start();
    outcome.copy_seconds = time_repeated(comm_, stepper_.streams(), [&] {
      for (int local = 0; local < comm_.local_size(); ++local)
        stepper_.block(local).copy_values(stepper_.streams()[local]);
    });
    outcome.seconds = time_on_all(comm_, stepper_.streams(), [&] { iterate(); });
    outcome.iterations = convergence_.iterations();
    outcome.norm = convergence_.norm();
    outcome.converged = convergence_.converged();
    save();
  }

 private:
  using Verdict = Convergence::Verdict;

  template <class Work>
  void on_blocks(Work work) {
    comm_.collectively([&] {
      for (int local = 0; local < comm_.local_size(); ++local)
        work(stepper_.block(local), stepper_.streams()[local]);
    });
  }

  void set_to_start() {
    batches_.reset();
    on_blocks([&](Block<T>& block, Stream stream) { set_start(problem_, block, stream); });
    started_ = 0;
    norms_.clear();
  }

  void iterate() {
    Progress progress(comm_.process() == 0, options_.stop.iterations);
    for (Verdict verdict = Verdict::go_on; verdict != Verdict::stop;) {
      if (verdict == Verdict::start_again) set_to_start();
      while (!batches_.full() && started_ < convergence_.safe_until()) {
        start(std::min<std::int64_t>(convergence_.safe_until() - started_, batches_.size()));
      }
      const bool decisive = batches_.idle();
      if (decisive) start(1);
      verdict = record(batches_.finish(), decisive);
      progress.show(convergence_.iterations(), convergence_.norm());
    }
    progress.finish(convergence_.iterations(), convergence_.norm());
  }

  void start(std::int64_t iterations) {
    batches_.start(static_cast<int>(iterations));
    started_ += iterations;
  }

  Verdict record(const std::vector<double>& norms, bool decisive) {
    for (const double norm : norms) {
      if (comm_.process() == 0 && !options_.norms.empty()) norms_.push_back(norm);
      if (const Verdict verdict = convergence_.record(norm, decisive); verdict != Verdict::go_on)
        return verdict;
    }
    return Verdict::go_on;
  }

  void save() {
    if (!options_.output.empty()) save_solution(comm_, problem_, stepper_, batches_.array(), options_.output);
    if (!options_.plot.empty()) {
      const std::string title =
          examples::cat(options_.flags.equation, " after ", convergence_.iterations(), " iterations");
      save_plot(comm_, problem_, stepper_, batches_.array(), title, options_.plot);
    }
    comm_.collectively([&] {
      if (!norms_.empty()) examples::write_npy(options_.norms, {std::ssize(norms_)}, norms_);
    });
  }

  const Communicator& comm_;
  const Options& options_;
  Problem problem_;
  Stepper<T> stepper_;
  Batches<T> batches_;
  Convergence convergence_;
  std::int64_t started_ = 0;
  std::vector<double> norms_;
};

}  // namespace halocline::jacobi
