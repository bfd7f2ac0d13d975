// The solver from set-up to files.
#pragma once

#include <array>
#include <memory>

#include "common/mpi_calls.hpp"
#include "common/text.hpp"
#include "jacobi/batches.hpp"
#include "jacobi/options.hpp"
#include "jacobi/outcome.hpp"
#include "jacobi/progress.hpp"
#include "jacobi/residual.hpp"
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
        rule_(options.stop_rule()),
        stepper_(comm, problem_, grid, ghosts, depth),
        batches_(comm, stepper_, rule_.iterations),
        convergence_(rule_, [this] { return residual_ = measure_residual(1 - batches_.array()); }) {
    comm.collectively([&] { rhs_ = std::make_unique<RightHandSide>(problem_, options.rhs); });
    if (problem_.has_source()) load_source();
  }

  /// Collective. Completes `outcome`.
  void run(Outcome& outcome) {
    outcome.plan = stepper_.plan().info();
    outcome.graphs = batches_.uses_graphs();
    outcome.memory_bytes += static_cast<std::int64_t>(outcome.plan.buffer_bytes);
    if (comm_.process() == 0) print_set_up(options_, outcome);

    set_to_start();
    outcome.copy_seconds = time_repeated(comm_, stepper_.streams(), [&] {
      for (int local = 0; local < comm_.local_size(); ++local)
        stepper_.block(local).copy_values(stepper_.streams()[local]);
    });
    Verdict ending = Verdict::stop;
    outcome.seconds = time_on_all(comm_, stepper_.streams(), [&] { ending = iterate(); });
    const bool previous = ending == Verdict::stop_at_previous;
    const int array = previous ? 1 - batches_.array() : batches_.array();
    if (previous && !norms_.empty()) norms_.pop_back();
    save(array);

    outcome.iterations = convergence_.iterations();
    outcome.norm = convergence_.norm();
    outcome.residual = previous ? residual_ : measure_residual(array);
    outcome.converged = convergence_.norm_is_met() ||
                        (rule_.relative_tolerance > 0 && outcome.residual <= rule_.relative_tolerance);
    outcome.stalled = convergence_.stalled();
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

  void load_source() {
    double largest = 0;
    on_blocks([&](Block<T>& block, Stream) { largest = std::max(largest, rhs_->largest_in(block.owned())); });
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, comm_.mpi()));
    on_blocks([&](Block<T>& block, Stream stream) {
      block.set_unit(unit_for(problem_, largest));
      set_source(*rhs_, block, stream);
    });
    // Iterations in the ghost cells need the source there.
    stepper_.fill_ghosts(source_array);
  }

  double measure_residual(int array) {
    stepper_.fill_ghosts(array);
    comm_.synchronize(stepper_.streams());
    ResidualSums own;
    on_blocks(
        [&](Block<T>& block, Stream stream) { add_residual(problem_, *rhs_, block, stream, array, own); });
    std::array sums{own.field, own.zero_interior};
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, sums.data(), 2, MPI_DOUBLE, MPI_SUM, comm_.mpi()));
    return ResidualSums{sums[0], sums[1]}.relative();
  }

  void set_to_start() {
    batches_.reset();
    on_blocks([&](Block<T>& block, Stream stream) { set_start(problem_, block, stream); });
    started_ = 0;
    norms_.clear();
  }

  Verdict iterate() {
    Progress progress(comm_.process() == 0, rule_.iterations);
    Verdict verdict = Verdict::go_on;
    while (verdict == Verdict::go_on || verdict == Verdict::start_again) {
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
    return verdict;
  }

  void start(std::int64_t iterations) {
    batches_.start(static_cast<int>(iterations));
    started_ += iterations;
  }

  Verdict record(const std::vector<double>& norms, bool decisive) {
    for (const double scaled : norms) {
      const double norm = scaled * stepper_.block(0).unit();
      if (comm_.process() == 0 && !options_.norms.empty()) norms_.push_back(norm);
      if (const Verdict verdict = convergence_.record(norm, decisive); verdict != Verdict::go_on)
        return verdict;
    }
    return Verdict::go_on;
  }

  void save(int array) {
    if (!options_.output.empty()) save_solution(comm_, problem_, stepper_, array, options_.output);
    if (!options_.plot.empty()) {
      const std::string title =
          examples::cat(options_.flags.equation, " after ", convergence_.iterations(), " iterations");
      save_plot(comm_, problem_, stepper_, array, title, options_.plot);
    }
    comm_.collectively([&] {
      if (!norms_.empty()) examples::write_npy(options_.norms, {std::ssize(norms_)}, norms_);
    });
  }

  const Communicator& comm_;
  const Options& options_;
  Problem problem_;
  StopRule rule_;
  std::unique_ptr<RightHandSide> rhs_;
  Stepper<T> stepper_;
  Batches<T> batches_;
  Convergence convergence_;
  double residual_ = 0;  // the last that convergence_ has asked for
  std::int64_t started_ = 0;
  std::vector<double> norms_;
};

}  // namespace halocline::jacobi
