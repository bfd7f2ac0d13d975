// The linear system on all ranks: its arrays, their halo, and the inputs that fill them.
#pragma once

#include <halocline/halocline.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "common/mpi_calls.hpp"
#include "jacobi/block_io.hpp"
#include "jacobi/options.hpp"
#include "jacobi/quality.hpp"
#include "jacobi/residual.hpp"

namespace jacobi {

/// Whether one graph can hold this process's work. With several ranks it would have to span their GPUs.
inline bool has_one_gpu(const hc::Communicator& comm) {
  return comm.device(0).is_gpu() && comm.size() == comm.processes();
}

/// Every function that does work is collective.
template <class T>
class System {
 public:
  System(const Options& options, const hc::Grid<2>& grid) : problem_(options.problem()), grid_(grid) {
    comm().collectively([&] {
      inputs_ = std::make_unique<Inputs>(problem_, options.inputs);
      for (int local = 0; local < comm().local_size(); ++local) {
        blocks_.emplace_back(problem_, comm().device(local), grid.owned(local), grid.options().halo.lower);
        streams_.push_back(owned_streams_.emplace_back(comm().device(local)));
      }
    });
    for (int array = 0; array < problem_.arrays(); ++array) {
      hc::PerRank<hc::FieldMemory<T, 2>> memory;
      for (Block<T>& block : blocks_)
        memory.push_back({block.view(array).data(), block.view(array).strides()});
      fields_.emplace_back(grid, memory);
    }
    halo_ = std::make_unique<hc::Halo>(grid, fields_[0], hc::PlanOptions{.name = "jacobi"});
    load();
    solved_ = options.stop_rule().has_tolerance() && survey_.solution_is_constant();
    if (options.multigrid() || inputs_->has_file(initial_input) || scale().level != 0) {
      set_to_guess();
      const ResidualTally::Sums sums = tally(0, std::nullopt).sums;
      reference_ = std::sqrt(sums.level_squares > 0 ? sums.level_squares : sums.squares);
    }
  }

  [[nodiscard]] const hc::Communicator& comm() const { return grid_.comm(); }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const hc::Grid<2>& grid() const { return grid_; }
  [[nodiscard]] const hc::Streams& streams() const { return streams_; }
  [[nodiscard]] const Survey& survey() const { return survey_; }
  [[nodiscard]] const Scale& scale() const { return blocks_[0].scale(); }
  [[nodiscard]] double unit() const { return scale().unit; }
  [[nodiscard]] const Originals& originals(const Block<T>& block) const {
    return originals_[&block - blocks_.data()];
  }
  [[nodiscard]] Block<T>& block(int local) { return blocks_[local]; }
  [[nodiscard]] hc::Field<T, 2>& field(int array) { return fields_[array]; }
  [[nodiscard]] hc::Halo& halo() { return *halo_; }

  /// What residuals are divided by, in the arrays' unit: that of an interior at the level, or of the first
  /// guess if that is the solution. It may be 0 for Jacobi's method, whose first norm is then the same.
  [[nodiscard]] double reference() const { return reference_; }

  /// Calls `work(block, stream)`, which must not communicate, for each rank of this process.
  template <class Work>
  void on_blocks(Work work) {
    comm().collectively([&] {
      for (int local = 0; local < comm().local_size(); ++local) work(blocks_[local], streams_[local]);
    });
  }

  void fill_ghosts(int array) { halo_->exchange(streams_, fields_[array]); }

  /// Sets array 0.
  void set_to_guess() {
    on_blocks([&](Block<T>& block, hc::Stream stream) {
      block.clear_values(stream);
      if (inputs_->has_file(initial_input)) set_guess(problem_, *inputs_, block, stream);
    });
    set_known_values();
  }

  /// Sets the boundary of array 0. A run with a tolerance also gets its interior if the solution is constant:
  /// that has no range, so no iteration would make the error small against it.
  void set_known_values() {
    on_blocks([&](Block<T>& block, hc::Stream stream) {
      if (solved_) block.clear_values(stream);
      set_boundary(originals(block), survey_.extent[boundary_input], block, stream);
    });
  }

  /// The array `keep_residual_in`, if there is one, gets the residual of the interior.
  Quality measure(int array, std::optional<int> keep_residual_in = std::nullopt) {
    const auto [sums, maxima] = tally(array, keep_residual_in);
    const Extent& rim = survey_.extent[boundary_input];
    const double rim_rounding =
        std::numeric_limits<T>::epsilon() / 2 * rim.reach_from(scale().level) / unit();
    const double divisor = reference_ > 0 ? reference_ : std::sqrt(sums.level_squares);
    return {.residual = sums.squares == 0 ? 0 : std::sqrt(sums.squares) / divisor,
            .distance = error_bound(problem_, sums.amplitudes, sums.squares, maxima.residual),
            .rounding = maxima.rounding + rim_rounding,
            .range = std::max(maxima.u, scale().to_array(rim.highest)) +
                     std::max(maxima.minus_u, -scale().to_array(rim.lowest)),
            .size = std::sqrt(sums.u_squares)};
  }

 private:
  // Over all processes, for a `value` that consists of doubles.
  template <class Doubles>
  void combine(Doubles& value, MPI_Op op) const {
    constexpr std::size_t bytes = sizeof value;
    constexpr std::size_t count = bytes / sizeof(double);
    auto numbers = std::bit_cast<std::array<double, count>>(value);
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, numbers.data(), count, MPI_DOUBLE, op, comm().mpi()));
    value = std::bit_cast<Doubles>(numbers);
  }

  void load() {
    on_blocks([&](Block<T>& block, hc::Stream) { inputs_->add_to(survey_, block.owned()); });
    for (Extent& extent : survey_.extent) {
      combine(extent.lowest, MPI_MIN);
      combine(extent.highest, MPI_MAX);
    }
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, survey_.checksum.data(), input_count, MPI_UINT64_T, MPI_SUM,
                            comm().mpi()));
    on_blocks([&](Block<T>& block, hc::Stream stream) {
      block.set_scale(scale_for(problem_, survey_));
      originals_.push_back(load_inputs(problem_, *inputs_, block, stream));
    });
    // Iterations in the ghost cells need the source there.
    if (problem_.has_source()) fill_ghosts(source_array);
  }

  ResidualTally tally(int array, std::optional<int> keep_residual_in) {
    fill_ghosts(array);
    comm().synchronize(streams_);
    ResidualTally total;
    on_blocks([&](Block<T>& block, hc::Stream stream) {
      add_residual(problem_, originals(block), block, stream, array, keep_residual_in, total);
    });
    combine(total.sums, MPI_SUM);
    combine(total.maxima, MPI_MAX);
    return total;
  }

  Problem problem_;
  const hc::Grid<2>& grid_;
  std::unique_ptr<Inputs> inputs_;
  Survey survey_;
  bool solved_ = false;  // without an iteration
  double reference_ = 0;
  std::vector<Block<T>> blocks_;
  std::vector<Originals> originals_;
  std::vector<hc::OwnedStream> owned_streams_;
  hc::Streams streams_;
  std::vector<hc::Field<T, 2>> fields_;
  std::unique_ptr<hc::Halo> halo_;
};

}  // namespace jacobi
