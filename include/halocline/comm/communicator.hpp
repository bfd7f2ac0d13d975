// A group of ranks that can make plans together.
#pragma once

#include <halocline/comm/communicator_options.hpp>
#include <halocline/core/per_rank.hpp>

#include <mpi.h>

namespace halocline {

class Communicator;

namespace detail {

class Context;
struct Settings;
inline const std::shared_ptr<Context>& context_of(const Communicator& comm);

// One name for both, since one may meet the other.
inline constexpr std::string_view agreeing_step = "in Communicator::agree or collectively";

// The set-up steps that patterns need. All are collective; detail/group/process_group.hpp describes them.
void collectively(const Communicator& comm, std::string_view step, FunctionRef<void()> work);
void require_same(const Communicator& comm, std::string_view step, std::string_view what,
                  const std::string& value);

}  // namespace detail

/// The ranks of an MPI communicator's processes. A rank is a GPU, or the CPU; a process may own several,
/// numbered one after the other. Copies are cheap and share their state. Use it from one thread at a time.
///
/// A function marked collective must be called by every process, in the same order.
class Communicator {
 public:
  /// Collective. Works on a duplicate of `comm`, so the application's messages and error handler are left
  /// alone.
  explicit Communicator(MPI_Comm comm, const CommunicatorOptions& options = {});

  /// The number of ranks in all processes.
  [[nodiscard]] int size() const;
  /// The number of ranks that this process owns.
  [[nodiscard]] int local_size() const;
  /// The number, across the job, of one of this process's ranks.
  [[nodiscard]] int rank(int local = only_rank) const;
  /// The device of one of this process's ranks.
  [[nodiscard]] Device device(int local = only_rank) const;
  /// This process's rank in the MPI communicator.
  [[nodiscard]] int process() const;
  /// The size of the MPI communicator.
  [[nodiscard]] int processes() const;
  /// The process that owns `rank`.
  [[nodiscard]] int process_of(int rank) const;
  /// The duplicate MPI communicator, for collectives. Its tags belong to the library.
  [[nodiscard]] MPI_Comm mpi() const;

  /// Collective. The `ncclComm_t` of a rank, made on first use; null for a rank on the CPU. Throws SetupError
  /// where NCCL cannot run.
  [[nodiscard]] detail::NcclHandle nccl(int local = only_rank) const;

  /// Collective. Why `transport` cannot run between these ranks; empty if it can. `auto` may pass it over all
  /// the same, and PlanInfo::reason then says why.
  [[nodiscard]] std::string why_not(Transport transport) const;
  /// Collective. Whether MPI takes GPU pointers, and the evidence.
  [[nodiscard]] const MpiProbe& mpi_probe() const;

  /// Collective. Where every rank runs.
  [[nodiscard]] std::vector<RankInfo> gather_rank_info() const;

  /// Collective. Ranks of one colour form a Communicator, ordered by `key` and then as they are here. The
  /// ranks of one process stay together, and must have the same colour or a negative one, which leaves a rank
  /// out. A process with no rank left gets nothing.
  [[nodiscard]] std::optional<Communicator> split(const PerRank<int>& colors, int key = 0) const;

  /// Collective. The same ranks on the CPU, for plans over host memory.
  [[nodiscard]] Communicator on_host() const;

  /// Collective. Returns when every process has called it. It does not wait for streams. Throws SetupError if
  /// neighbours have made different calls and one of them has not yet been told. Afterwards all may go on.
  void barrier() const;

  /// Blocks until the streams are empty; it is not collective. Throws UsageError if a neighbour has met an
  /// exchange with another call, such as another Op, and TimeoutError when the watchdog has given up on a
  /// rank.
  void synchronize(const Streams& streams) const;

  /// Collective. If any process passes a text that is not empty, all throw SetupError with the first such
  /// text.
  void agree(const std::string& error) const;
  /// Collective. Runs `work`, which must not communicate. If it throws on any process, all throw SetupError.
  template <class Work>
  void collectively(Work&& work) const {
    detail::collectively(*this, detail::agreeing_step, [&] { work(); });
  }

 private:
  friend const std::shared_ptr<detail::Context>& detail::context_of(const Communicator& comm);

  Communicator() = default;

  static Communicator of(MPI_Comm comm, detail::Settings settings, const std::string& error = {});

  [[nodiscard]] detail::Settings inherited() const;

  [[nodiscard]] detail::Context& context() const { return *detail::context_of(*this); }

  [[nodiscard]] int checked(int local) const;

  std::shared_ptr<detail::Context> context_;
};

inline const std::shared_ptr<detail::Context>& detail::context_of(const Communicator& comm) {
  if (!comm.context_) misuse("this Communicator has been moved from");
  return comm.context_;
}

}  // namespace halocline
