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
  /// Collective. Makes a communicator of the processes of `comm`.
  /// @param comm An MPI communicator. The library works on a duplicate, so the application's messages and
  ///   error handler are left alone.
  /// @throws SetupError if an option or a `HALOCLINE_` variable is wrong, or if the ranks differ in a setting
  ///   that they must share.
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
  /// @throws UsageError if there is no such rank.
  [[nodiscard]] int process_of(int rank) const;
  /// The duplicate MPI communicator, for collectives. Its tags belong to the library.
  [[nodiscard]] MPI_Comm mpi() const;

  /// Collective. The `ncclComm_t` of a rank, which is made on first use. It is null for a rank on the CPU.
  /// @throws SetupError where NCCL cannot run.
  [[nodiscard]] detail::NcclHandle nccl(int local = only_rank) const;

  /// Collective. Why `transport` cannot run between these ranks, or an empty text if it can. `auto` may pass
  /// it over all the same, and PlanInfo::reason then says why.
  [[nodiscard]] std::string why_not(Transport transport) const;
  /// Collective. Whether MPI takes GPU pointers, and the evidence.
  [[nodiscard]] const MpiProbe& mpi_probe() const;

  /// Collective. Where every rank runs.
  [[nodiscard]] std::vector<RankInfo> gather_rank_info() const;

  /// Collective. Divides the ranks into groups, as `MPI_Comm_split` does.
  /// @param colors The group of each rank of this process. A negative number leaves a rank out. The other
  ///   ranks of a process must all have the same number.
  /// @param key Orders the processes of a group. Those with equal keys keep their order.
  /// @return The group's communicator, or nothing in a process whose ranks are all left out.
  [[nodiscard]] std::optional<Communicator> split(const PerRank<int>& colors, int key = 0) const;

  /// Collective. A communicator whose ranks are these ones, but run on the CPU. Use it for plans over host
  /// memory.
  [[nodiscard]] Communicator on_host() const;

  /// Collective. Returns when every process has called it. It does not wait for streams.
  /// @throws SetupError if neighbours have made different calls, and one of them has not yet been told.
  ///   Afterwards all ranks may go on.
  void barrier() const;

  /// Blocks until the streams are empty. It is not collective.
  /// @throws UsageError if a neighbour has met an exchange with a different call, such as one with another
  ///   Op.
  /// @throws TimeoutError if the watchdog has given up on a rank.
  void synchronize(const Streams& streams) const;

  /// Collective. Turns an error of some processes into an error of all.
  /// @param error The text of this process's error, or an empty one.
  /// @throws SetupError on all processes, with the first text that is not empty.
  void agree(const std::string& error) const;
  /// Collective. Runs `work`, a function without arguments that must not communicate.
  /// @throws SetupError on all processes if `work` has thrown on any.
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
