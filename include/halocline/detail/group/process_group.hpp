// The one way for processes to agree: host-side collectives for set-up, on a private MPI communicator and
// under the watchdog. They run between processes, whatever the number of ranks that each owns.
//
// Every public collective begins with a *step*: an all-reduce of one fixed shape that carries the step's
// name. So processes that are in different calls find out, where MPI would abort or hang.
#pragma once

#include <halocline/core/per_rank.hpp>
#include <halocline/detail/group/call_ledger.hpp>
#include <halocline/detail/group/neighbourhood.hpp>
#include <halocline/detail/watchdog/watchdog.hpp>

namespace halocline::detail {

class ProcessGroup {
 public:
  static constexpr int first_free_tag = 3;  // those below it carry set-up messages
  static constexpr std::string_view inner_step = "in the middle of a set-up";

  // Collective. Works on a duplicate of `comm`. Reports call the wait for that `what`.
  ProcessGroup(MPI_Comm comm, double timeout, std::string what);

  // Collective. The processes of one colour, by `key` and then as they are here; or those of this host.
  [[nodiscard]] ProcessGroup split(int color, int key = 0) const;
  [[nodiscard]] ProcessGroup host() const;
  [[nodiscard]] ProcessGroup duplicate() const { return split(0); }

  // Collective. Numbers the ranks process by process; until then each process counts as one rank.
  void number_ranks(int local_ranks);
  // Collective. Lets the watchdogs of each host, `on_host`, see each other's progress.
  void share_status(const ProcessGroup& on_host) const;

  [[nodiscard]] MPI_Comm mpi() const { return comm_.get(); }
  [[nodiscard]] int process() const { return process_; }
  [[nodiscard]] int processes() const { return processes_; }
  [[nodiscard]] int ranks() const { return first_rank_of(processes_); }
  [[nodiscard]] int first_rank() const { return first_rank_of(process_); }
  [[nodiscard]] int first_rank_of(int process) const {
    return firsts_.empty() ? process * each_ : firsts_[process];
  }
  [[nodiscard]] int process_of(int rank) const {
    if (firsts_.empty()) return rank / each_;
    return static_cast<int>(std::upper_bound(firsts_.begin(), firsts_.end(), rank) - firsts_.begin()) - 1;
  }
  [[nodiscard]] Watch& watch() const { return **watch_; }

  // --- Steps. Each throws SetupError on all processes, or on none. `name` completes "rank 0 is ...".

  void step(std::string_view name) const { agree({}, name); }
  // Throws the error of the lowest process that has one.
  void agree(const std::string& error, std::string_view name = inner_step) const;
  // Runs local work, and agrees on whether it threw.
  void collectively(FunctionRef<void()> work, std::string_view name = inner_step) const;
  // The same for a collective call into another library. If that fails on some processes only, the others
  // stay inside it and cannot be told, so those that failed give up on the job after a few seconds.
  void call_collective(FunctionRef<void()> call) const;
  // Throws unless all pass the same `value`.
  void require_same(std::string_view what, const std::string& value,
                    std::string_view name = inner_step) const;
  // Both in one step: runs local work, which must return the same value on all.
  void agree_on(std::string_view what, FunctionRef<std::string()> work, std::string_view name) const;
  // Like collectively(), and returns the sum of what `work` returns, modulo 2^64.
  [[nodiscard]] std::uint64_t add_up(FunctionRef<std::uint64_t()> work, std::string_view name) const;
  // Throws if neighbours have made different calls, and some have not been told. Afterwards they may go on.
  void compare_calls() const;

  // A term for add_up(). If those of all processes cancel, the calls agree, and compare_calls() is not
  // needed.
  [[nodiscard]] std::uint64_t unsettled_calls() const;

  // --- A set-up that involves only neighbours, at a cost that does not grow with the job.

  // Collective, with one all-reduce at its end. Inside `work` a step waits for nobody, and exchange() only
  // for the sorted `processes`, each of which lists this one too. Any error, and any call that needs more,
  // makes all processes return false. They can then do the same work in the usual way, which reports what is
  // wrong.
  [[nodiscard]] bool among_neighbours(Vector<int> processes, FunctionRef<void()> work);
  [[nodiscard]] bool is_among_neighbours() const { return neighbourhood_ != nullptr; }
  // After a step that the neighbours must have come to.
  void await_neighbours() {
    if (is_among_neighbours()) static_cast<void>(exchange({}));
  }
  // Before a collective of another group. Those of this one call it themselves.
  void expect_all_processes() const {
    if (is_among_neighbours()) throw Retreat{};
  }

  // --- The check of calls. See call_ledger.hpp.

  // Collective. From now on MPI_Finalize begins with a barrier of these processes.
  void join_at_finalize() const;
  // Collective. Gives the group a ledger, unless it has one.
  void open_ledger();
  [[nodiscard]] CallLedger* ledger() const { return ledger_.get(); }
  // For when `streams` are empty. Throws UsageError if a neighbour has sent the data of another call.
  void confirm_calls(const Vector<Device>& devices, const Streams& streams) const;

  // --- Collectives for use after a step.

  // Runs a collective call that cannot be polled. If it hangs, the watchdog aborts the job.
  void blocking(FunctionRef<void()> call) const;
  // Runs the non-blocking collective that `begin` starts.
  void complete(FunctionRef<int(MPI_Request*)> begin) const;
  void barrier() const;
  void all_reduce(void* values, int count, MPI_Datatype type, MPI_Op op) const;

  void take_maxima(Span<std::int64_t> values) const {
    all_reduce(values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MAX);
  }
  template <std::size_t N>
  [[nodiscard]] std::array<std::int64_t, N> max(std::array<std::int64_t, N> values) const {
    take_maxima(values);
    return values;
  }
  [[nodiscard]] int reduce(int value, MPI_Op op) const {
    all_reduce(&value, 1, MPI_INT, op);
    return value;
  }
  [[nodiscard]] double max(double value) const {
    all_reduce(&value, 1, MPI_DOUBLE, MPI_MAX);
    return value;
  }

  [[nodiscard]] std::string broadcast(std::string text, int root_process) const;
  // The text of the lowest process that has one.
  [[nodiscard]] std::string first(const std::string& text) const;

  // One value from each process.
  template <class T>
  [[nodiscard]] Vector<T> all_gather(const T& value) const {
    Vector<T> all(static_cast<std::size_t>(processes_));
    all_gather_bytes(&value, all.data(), sizeof(T));
    return all;
  }
  [[nodiscard]] Vector<std::string> all_gather(const std::string& text) const;
  // An item of `each` bytes from each rank; `mine` has those of this process. With `firsts`, rank r has the
  // items from firsts[r] up to firsts[r + 1].
  void gather_from_ranks(const void* mine, void* all, int each, const Vector<int>& firsts = {}) const;

  // Delivers messages whose receivers do not know of them, at a cost that grows with the neighbours alone.
  // The result is sorted by receiver, then sender.
  [[nodiscard]] Vector<SetupMessage> exchange(Vector<SetupMessage> messages);

  // For a group on one host: zeroed memory that all its processes see, or null where it cannot be had.
  [[nodiscard]] std::shared_ptr<void> share_memory(std::size_t bytes) const;

  // --- Waiting.

  static bool finished(MPI_Request& request) {
    int done = 0;
    HALOCLINE_MPI(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    return done != 0;
  }

  // For a `done` that polls MPI.
  template <class Done>
  void wait_until(Done done) const {
    spin_until([&] { return done() || (give_way_to_proxy(), false); }, [this] { while_idle(); });
  }

  // Waits for this process's own GPU work. MPI is kept moving, since another rank may depend on it.
  template <class Done>
  void await_gpu(Done done) const {
    constexpr unsigned polls_between_progress = 64;
    unsigned polls = 0;
    const auto poll = [&] {
      int waiting = 0;
      if (++polls % polls_between_progress == 0 && mpi_still_running())
        MPI_Iprobe(MPI_ANY_SOURCE, 0, mpi(), &waiting, MPI_STATUS_IGNORE);
      return done();
    };
    spin_until(poll, [this] { while_idle(); });
  }

  void await(Device device, Stream stream) const {
    if (!device.is_gpu()) return;
    const DeviceGuard guard(device);
    WatchGroup& group = *watch().group;
    group.note_thread();
    group.awaited_stream.store(number_of(stream), std::memory_order_relaxed);
    await_gpu([&] { return gpu::idle(stream); });
    group.awaited_stream.store(0, std::memory_order_relaxed);
    for (const ProcessStatus& process : group.node) {
      if (!process.has_given_up) continue;
      Failure::declare(
          cat("rank ", process.rank.load(),
              " has given up on the job, so the last data from it may be wrong: see its report"));
      Failure::raise();
    }
  }

  // While this lives, waits that take longer than `seconds` in all print `report`, and may give up on the
  // job.
  class Deadline : Immovable {
   public:
    enum class Then { go_on, give_up };

    Deadline(const ProcessGroup& group, double seconds, Then then, std::string report)
        : group_(group), seconds_(seconds), then_(then), report_(std::move(report)) {
      group_.deadline_ = this;
    }
    ~Deadline() { group_.deadline_ = nullptr; }

    void check();

   private:
    const ProcessGroup& group_;
    double seconds_;
    Then then_;
    std::string report_;
    RunningClock clock_;
  };

 private:
  static constexpr int neighbours_tag = first_free_tag - 1;

  ProcessGroup(const ProcessGroup& parent, FunctionRef<int(MPI_Comm*)> make);

  void take_communicator(MPI_Comm comm);
  void while_idle() const;
  static void give_way_to_proxy();
  void all_gather_bytes(const void* mine, void* all, int bytes) const;
  [[nodiscard]] std::string error_of(FunctionRef<void()> work) const;
  // Returns whether `value` is the same on all processes, and the sum of the terms.
  std::pair<bool, std::uint64_t> run_step(std::string_view name, const std::string& error,
                                          std::string_view value = {}, std::uint64_t term = 0) const;
  std::uint64_t agree_and_add(const std::string& error, std::string_view name, std::uint64_t term) const;
  void exchange_with_all(Vector<SetupMessage>& messages, Vector<SetupMessage>& arrived);
  void exchange_with_neighbours(Vector<SetupMessage>& messages, Vector<SetupMessage>& arrived) const;
  void receive_waiting(int tag, Vector<SetupMessage>& arrived) const;

  std::shared_ptr<Watched> watch_;
  bool is_part_ =
      false;  // made by split(); its calls are not counted, since other parts may make more or fewer
  OwnedMpiComm comm_;
  std::shared_ptr<CallLedger> ledger_;
  int process_ = 0;
  int processes_ = 1;
  int each_ = 1;
  Vector<int> firsts_;  // only where processes own different numbers of ranks
  int exchanges_ = 0;
  Neighbourhood* neighbourhood_ = nullptr;
  mutable Deadline* deadline_ = nullptr;
  mutable double next_question_ = 0;
};

}  // namespace halocline::detail
