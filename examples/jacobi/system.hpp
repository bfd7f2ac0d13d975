// The linear system on all ranks: its arrays, their halo, and the inputs that fill them.
#pragma once

#include <halocline/halocline.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "common/mpi_calls.hpp"
#include "jacobi/block_io.hpp"
#include "jacobi/options.hpp"
#include "jacobi/residual.hpp"

namespace halocline::jacobi {

/// Whether one graph can hold this process's work. With several ranks it would have to span their GPUs.
inline bool has_one_gpu(const Communicator& comm) {
  return comm.device(0).is_gpu() && comm.size() == comm.processes();
}

/// Every function that does work is collective.
template <class T>
class System {
 public:
  System(const Options& options, const Grid<2>& grid) : problem_(options.problem()), grid_(grid) {
    comm().collectively([&] {
      inputs_ = std::make_unique<Inputs>(problem_, options.inputs);
      for (int local = 0; local < comm().local_size(); ++local) {
        blocks_.emplace_back(problem_, comm().device(local), grid.owned(local), grid.options().halo.lower);
        streams_.push_back(owned_streams_.emplace_back(comm().device(local)));
      }
    });
    for (int array = 0; array < problem_.arrays(); ++array) {
      PerRank<FieldMemory<T, 2>> memory;
      for (Block<T>& block : blocks_)
        memory.push_back({block.view(array).data(), block.view(array).strides()});
      fields_.emplace_back(grid, memory);
    }
    halo_ = std::make_unique<Halo>(grid, fields_[0], PlanOptions{.name = "jacobi"});
    load_source();
    if (options.multigrid() || inputs_->has_file(initial_input)) {
      set_to_guess();
      const ResidualSums sums = sum_residual(0);
      reference_ = std::sqrt(sums.zero_interior > 0 ? sums.zero_interior : sums.field);
    }
  }

  [[nodiscard]] const Communicator& comm() const { return grid_.comm(); }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Grid<2>& grid() const { return grid_; }
  [[nodiscard]] const Streams& streams() const { return streams_; }
  [[nodiscard]] const Survey& survey() const { return survey_; }
  [[nodiscard]] double unit() const { return blocks_[0].unit(); }
  [[nodiscard]] Block<T>& block(int local) { return blocks_[local]; }
  [[nodiscard]] Field<T, 2>& field(int array) { return fields_[array]; }
  [[nodiscard]] Halo& halo() { return *halo_; }

  /// What residuals are divided by, in the arrays' unit: that of a zero interior, or of the first guess if
  /// zero is the solution. It is 0 for Jacobi's method without a guess, whose first norm is the same.
  [[nodiscard]] double reference() const { return reference_; }

  /// Calls `work(block, stream)`, which must not communicate, for each rank of this process.
  template <class Work>
  void on_blocks(Work work) {
    comm().collectively([&] {
      for (int local = 0; local < comm().local_size(); ++local) work(blocks_[local], streams_[local]);
    });
  }

  void fill_ghosts(int array) { halo_->exchange(streams_, fields_[array]); }

  void set_to_guess() {
    on_blocks([&](Block<T>& block, Stream stream) { set_start(problem_, *inputs_, block, stream); });
  }

  Quality measure(int array) {
    const ResidualSums sums = sum_residual(array);
    const double size = std::sqrt(sums.solution);
    const double mean = sums.shifted / static_cast<double>(problem_.interior().size());
    const double variation = std::sqrt(std::max(0.0, sums.shifted_squares - mean * sums.shifted));
    if (sums.field == 0) return {.size = size, .variation = variation};
    const double residual = std::sqrt(sums.field);
    return {.residual = residual / (reference_ > 0 ? reference_ : std::sqrt(sums.zero_interior)),
            .error = sums.zero_interior > 0 ? residual / problem_.least_eigenvalue() / size : 0,
            .size = size,
            .variation = variation};
  }

 private:
  void load_source() {
    on_blocks([&](Block<T>& block, Stream) { inputs_->add_to(survey_, block.owned()); });
    CHECK_MPI(
        MPI_Allreduce(MPI_IN_PLACE, survey_.largest.data(), input_count, MPI_DOUBLE, MPI_MAX, comm().mpi()));
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, survey_.checksum.data(), input_count, MPI_UINT64_T, MPI_SUM,
                            comm().mpi()));
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &survey_.rim_lowest, 1, MPI_DOUBLE, MPI_MIN, comm().mpi()));
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &survey_.rim_highest, 1, MPI_DOUBLE, MPI_MAX, comm().mpi()));
    on_blocks([&](Block<T>& block, Stream stream) {
      block.set_unit(unit_for(problem_, survey_));
      if (problem_.has_source()) set_source(*inputs_, block, stream);
    });
    // Iterations in the ghost cells need the source there.
    if (problem_.has_source()) fill_ghosts(source_array);
  }

  ResidualSums sum_residual(int array) {
    fill_ghosts(array);
    comm().synchronize(streams_);
    const double shift = inputs_->has_file(boundary_input) ? survey_.rim_lowest / unit() : 0;
    ResidualSums own;
    on_blocks([&](Block<T>& block, Stream stream) {
      add_residual(problem_, *inputs_, block, stream, array, shift, own);
    });
    std::array sums{own.field, own.zero_interior, own.solution, own.shifted, own.shifted_squares};
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, sums.data(), 5, MPI_DOUBLE, MPI_SUM, comm().mpi()));
    return {sums[0], sums[1], sums[2], sums[3], sums[4]};
  }

  Problem problem_;
  const Grid<2>& grid_;
  std::unique_ptr<Inputs> inputs_;
  Survey survey_;
  double reference_ = 0;
  std::vector<Block<T>> blocks_;
  std::vector<OwnedStream> owned_streams_;
  Streams streams_;
  std::vector<Field<T, 2>> fields_;
  std::unique_ptr<Halo> halo_;
};

}  // namespace halocline::jacobi
