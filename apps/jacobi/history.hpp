// What a run keeps of its course: the norms, and the checkpoint that it can go on from.
#pragma once

#include <algorithm>
#include <filesystem>
#include <limits>
#include <vector>

#include "common/text.hpp"
#include "jacobi/checkpoint_file.hpp"
#include "jacobi/rounding.hpp"
#include "jacobi/save.hpp"

namespace jacobi {

/// Process 0 holds the lists. restore() and the functions that save are collective.
template <class T>
class History {
 public:
  History(System<T>& system, const Options& options)
      : system_(system), comm_(system.comm()), options_(options) {
    const Problem& problem = system.problem();
    identity_ = {.periodic = problem.periodic() ? 1 : 0,
                 .multigrid = options.multigrid() ? 1 : 0,
                 .item_bytes = problem.item_bytes,
                 .points = {problem.ny, problem.nx},
                 .sides = problem.sides,
                 .inputs = system.survey().checksum};
  }

  /// Sets array 0 to the checkpoint if there is one, and otherwise to the first guess.
  RunState restore() {
    lists_ = {};
    CheckpointHeader header;
    int exists = 0;
    on_first_process([&] {
      if (options_.checkpoint.empty() || !std::filesystem::exists(options_.checkpoint)) return;
      exists = 1;
      header = read_summary(common::File(options_.checkpoint, common::File::Mode::read), identity_, lists_);
    });
    CHECK_MPI(MPI_Bcast(&exists, 1, MPI_INT, 0, comm_.mpi()));
    if (exists == 0) {
      system_.set_to_guess();
      header.state.reference_norm = system_.reference() * system_.unit();
      return header.state;
    }
    CHECK_MPI(MPI_Bcast(&header, sizeof header, MPI_BYTE, 0, comm_.mpi()));
    identity_ = header.identity;  // with the first guess, for which --initial may now be an output
    saved_at_ = header.state.latest.iteration;
    if (saved_at_ > options_.iterations) {
      common::misuse("the checkpoint ", options_.checkpoint, " is at iteration ", saved_at_,
                     ", which is past --iters ", options_.iterations, "; give at least --iters ", saved_at_);
    }
    const std::uint64_t checksum = sum_over_blocks([&](Block<T>& block, hc::Stream stream) {
      return read_values(common::File(options_.checkpoint, common::File::Mode::read), header,
                         system_.problem(), block, stream);
    });
    if (checksum != header.values_checksum) throw hc::Error(damage_to(options_.checkpoint, "values"));
    system_.set_known_values();
    if (header.level != system_.scale().level)
      header.state.reference_norm = system_.reference() * system_.unit();
    if (keeps_norms()) lists_.norms.resize(saved_at_, std::numeric_limits<double>::quiet_NaN());
    return header.state;
  }

  void add_norm(double norm) {
    if (keeps_norms()) lists_.norms.push_back(norm);
  }

  /// The iteration after which the next checkpoint is due.
  [[nodiscard]] std::int64_t next_checkpoint() const {
    return options_.checkpoint_every > 0 ? round_up(saved_at_ + 1, options_.checkpoint_every) : INT64_MAX;
  }

  /// Whether the time between two checkpoints has passed, by this process's clock.
  [[nodiscard]] bool checkpoint_is_old() const {
    return !options_.checkpoint.empty() && MPI_Wtime() - saved_when_ >= options_.checkpoint_seconds;
  }

  /// The field of `state` is in `array`, and no iteration is running. An output that is to follow is
  /// recorded beforehand, so that the checkpoint knows the file of --output wherever a kill comes.
  void save_checkpoint(int array, const RunState& state, bool output_follows = false) {
    if (options_.checkpoint.empty()) return;
    const double start = MPI_Wtime();
    CheckpointHeader header{
        .identity = identity_, .unit = system_.unit(), .state = state, .level = system_.scale().level};
    const auto values = [&](const common::File& file) {
      std::uint64_t output = 0;
      header.values_checksum = sum_over_blocks([&](Block<T>& block, hc::Stream stream) {
        return write_values(file, system_.problem(), block, stream, array,
                            output_follows ? &output : nullptr);
      });
      if (!output_follows) return;
      CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &output, 1, MPI_UINT64_T, MPI_SUM, comm_.mpi()));
      if (std::ranges::count(lists_.outputs, output) == 0) lists_.outputs.push_back(output);
    };
    write_together(comm_, options_.checkpoint, values,
                   [&](const common::File& file) { write_summary(file, header, lists_); });
    saved_at_ = state.latest.iteration;
    saved_when_ = MPI_Wtime();
    seconds_saving_ += saved_when_ - start;
  }

  void save_norms() {
    on_first_process([&] {
      if (!options_.norms.empty())
        common::write_npy(options_.norms, {std::ssize(lists_.norms)}, lists_.norms);
    });
  }

  [[nodiscard]] double seconds_saving() const { return seconds_saving_; }

 private:
  // Those of a checkpoint are carried on, also by a run without --norms.
  [[nodiscard]] bool keeps_norms() const {
    return comm_.process() == 0 && (!options_.norms.empty() || !lists_.norms.empty());
  }

  template <class Work>
  void on_first_process(Work work) {
    comm_.collectively([&] {
      if (comm_.process() == 0) work();
    });
  }

  template <class Term>
  std::uint64_t sum_over_blocks(Term term) {
    std::uint64_t sum = 0;
    system_.on_blocks([&](Block<T>& block, hc::Stream stream) { sum += term(block, stream); });
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, comm_.mpi()));
    return sum;
  }

  System<T>& system_;
  const hc::Communicator& comm_;
  const Options& options_;
  Identity identity_;
  CheckpointLists lists_;
  std::int64_t saved_at_ = 0;
  double saved_when_ = MPI_Wtime();
  double seconds_saving_ = 0;
};

}  // namespace jacobi
