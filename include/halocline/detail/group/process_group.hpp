// Host-side collectives for set-up, on a private duplicate of the user's communicator and under the
// watchdog. They run between processes, whatever the number of ranks that each owns.
#pragma once

#include <halocline/core/per_rank.hpp>
#include <halocline/detail/mpi/setup_message.hpp>
#include <halocline/detail/watchdog/watchdog.hpp>

#include <algorithm>
#include <climits>

namespace halocline::detail {

class OwnedMpiComm {
 public:
  OwnedMpiComm() = default;
  ~OwnedMpiComm() {
    if (comm_ != MPI_COMM_NULL && !job_failed && mpi_running()) MPI_Comm_free(&comm_);
  }
  OwnedMpiComm(const OwnedMpiComm&) = delete;
  OwnedMpiComm& operator=(const OwnedMpiComm&) = delete;

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  MPI_Comm* out() { return &comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

class Control {
 public:
  // Tags below this carry messages; the rest belong to plans.
  static constexpr int first_plan_tag = 2;
  static constexpr int last_tag = 32767;  // the least that MPI promises

  Control(MPI_Comm user, double timeout)
      : watch_(make_group(user, timeout), 1, "the set-up of a communicator") {
    blocking([&] { HALOCLINE_MPI(MPI_Comm_dup(user, comm_.out())); });
    HALOCLINE_MPI(MPI_Comm_set_errhandler(mpi(), MPI_ERRORS_RETURN));
    HALOCLINE_MPI(MPI_Comm_rank(mpi(), &process_));
    HALOCLINE_MPI(MPI_Comm_size(mpi(), &processes_));
  }

  // Numbers the ranks process by process.
  void number_ranks(int local_ranks) {
    const auto [most, minus_least] = max(std::array<std::int64_t, 2>{local_ranks, -local_ranks});
    if (most == -minus_least) {
      each_ = local_ranks;
    } else {
      firsts_.assign(1, 0);
      for (const int ranks : all_gather(local_ranks)) firsts_.push_back(firsts_.back() + ranks);
    }
  }

  [[nodiscard]] MPI_Comm mpi() const { return comm_.get(); }
  [[nodiscard]] int process() const { return process_; }
  [[nodiscard]] int processes() const { return processes_; }
  [[nodiscard]] int ranks() const { return first_rank_of(processes_); }
  [[nodiscard]] int first_rank() const { return first_rank_of(process_); }
  [[nodiscard]] int first_rank_of(int process) const {
    return firsts_.empty() ? process * each_ : firsts_[static_cast<std::size_t>(process)];
  }
  [[nodiscard]] int process_of(int rank) const {
    if (firsts_.empty()) return rank / each_;
    return static_cast<int>(std::upper_bound(firsts_.begin(), firsts_.end(), rank) - firsts_.begin()) - 1;
  }
  [[nodiscard]] Watch& watch() const { return *watch_; }

  static bool finished(MPI_Request& request) {
    int done = 0;
    HALOCLINE_MPI(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    return done != 0;
  }

  // Runs a collective call that cannot be polled. If it hangs, the watchdog aborts the job.
  void blocking(const std::function<void()>& call) const {
    Watchdog::throw_if_failed();
    Watch::bump(watch_->begun);
    const HostWait wait(*watch_);
    call();
  }

  // Runs the non-blocking collective that `begin` starts.
  void complete(const std::function<int(MPI_Request*)>& begin) const {
    blocking([&] {
      MPI_Request request = MPI_REQUEST_NULL;
      HALOCLINE_MPI(begin(&request));
      spin_until([&] { return finished(request); });
    });
  }

  // Waits for this process's own GPU work. MPI is kept moving, since another rank may depend on it.
  template <class Done>
  void await_gpu(Done done) const {
    constexpr unsigned polls_between_progress = 64;
    unsigned polls = 0;
    spin_until([&] {
      int waiting = 0;
      if (++polls % polls_between_progress == 0)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, mpi(), &waiting, MPI_STATUS_IGNORE);
      return done();
    });
  }

  void await(Device device, Stream stream) const {
    if (!device.is_gpu()) return;
    const DeviceGuard guard(device);
    await_gpu([&] { return gpu::idle(stream); });
  }

  void barrier() const {
    complete([&](MPI_Request* request) { return MPI_Ibarrier(mpi(), request); });
  }

  void all_reduce(void* values, int count, MPI_Datatype type, MPI_Op op) const {
    complete([&](MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, values, count, type, op, mpi(), request);
    });
  }

  template <std::size_t N>
  [[nodiscard]] std::array<std::int64_t, N> max(std::array<std::int64_t, N> values) const {
    all_reduce(values.data(), N, MPI_INT64_T, MPI_MAX);
    return values;
  }

  [[nodiscard]] double max(double value) const {
    all_reduce(&value, 1, MPI_DOUBLE, MPI_MAX);
    return value;
  }

  [[nodiscard]] std::int64_t sum(std::int64_t value) const {
    all_reduce(&value, 1, MPI_INT64_T, MPI_SUM);
    return value;
  }

  void broadcast(void* data, std::size_t bytes, int root_process) const {
    complete([&](MPI_Request* request) {
      return MPI_Ibcast(data, static_cast<int>(bytes), MPI_BYTE, root_process, mpi(), request);
    });
  }

  [[nodiscard]] std::string broadcast(std::string text, int root_process) const {
    std::size_t size = text.size();
    broadcast(&size, sizeof size, root_process);
    text.resize(size);
    broadcast(text.data(), size, root_process);
    return text;
  }

  // One value from each process.
  template <class T>
  [[nodiscard]] std::vector<T> all_gather(const T& value) const {
    std::vector<T> all(static_cast<std::size_t>(processes_));
    complete([&](MPI_Request* request) {
      return MPI_Iallgather(&value, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, mpi(), request);
    });
    return all;
  }

  // `each` bytes from each rank; `mine` has those of this process.
  void gather_from_ranks(const void* mine, void* all, int each) const {
    std::vector<int> counts;
    std::vector<int> offsets;
    for (int process = 0; process < processes_; ++process) {
      offsets.push_back(first_rank_of(process) * each);
      counts.push_back(first_rank_of(process + 1) * each - offsets.back());
    }
    complete([&](MPI_Request* request) {
      return MPI_Iallgatherv(mine, counts[static_cast<std::size_t>(process_)], MPI_BYTE, all, counts.data(),
                             offsets.data(), MPI_BYTE, mpi(), request);
    });
  }

  // The text of the lowest process that has one.
  [[nodiscard]] std::string first(const std::string& text) const {
    const std::int64_t lowest = -max(std::array<std::int64_t, 1>{text.empty() ? -INT_MAX : -process_})[0];
    return lowest == INT_MAX ? std::string() : broadcast(text, static_cast<int>(lowest));
  }

  void agree(const std::string& error) const {
    const std::string text = first(error);
    if (!text.empty()) throw SetupError(text);
  }

  // Runs local work, and turns an exception on any process into a SetupError on all.
  void collectively(const std::function<void()>& work) const {
    std::string error;
    try {
      work();
    } catch (const TimeoutError&) {
      throw;
    } catch (const std::exception& failure) {
      const bool names_no_rank = dynamic_cast<const Error*>(&failure) != nullptr &&
                                 dynamic_cast<const SetupError*>(&failure) == nullptr &&
                                 std::strstr(failure.what(), "rank ") == nullptr;
      error = names_no_rank ? cat("rank ", first_rank(), ": ", failure.what()) : failure.what();
      if (error.empty()) error = cat("rank ", first_rank(), " failed");
    }
    agree(error);
  }

  // Throws on all ranks unless all pass the same text.
  void require_same(std::string_view what, const std::string& value) const {
    const auto hash = static_cast<std::int64_t>(hash_text(value) >> 1U);
    const auto [most, minus_least] = max(std::array{hash, -hash});
    if (most == -minus_least) return;
    const std::string theirs = broadcast(value, 0);
    agree(theirs == value ? ""
                          : cat("ranks disagree on ", what, ": rank 0 has ", theirs, ", but rank ",
                                first_rank(), " has ", value));
  }

  // Delivers messages whose receivers do not know of them, at a cost that grows with the neighbours alone:
  // a process joins a barrier once its synchronous sends are matched, and receives until all have joined.
  // The result is sorted by receiver, then sender.
  [[nodiscard]] std::vector<SetupMessage> exchange(std::vector<SetupMessage> messages) {
    // A fast process may begin the next round before a slow one has left this one.
    const int tag = parcel_rounds_++ % 2;
    std::vector<SetupMessage> arrived;
    std::vector<MPI_Request> sends(messages.size());
    for (std::size_t i = 0; i < messages.size(); ++i) {
      SetupMessage& message = messages[i];
      message.put(std::array{message.from, message.to});
      if (message.bytes.size() > INT_MAX)
        misuse("rank ", message.from, " has over 2 GiB of set-up data for rank ", message.to);
      HALOCLINE_MPI(MPI_Issend(message.bytes.data(), static_cast<int>(message.bytes.size()), MPI_BYTE,
                               process_of(message.to), tag, mpi(), &sends[i]));
    }
    blocking([&] {
      MPI_Request everyone = MPI_REQUEST_NULL;
      spin_until([&] {
        receive_waiting(tag, arrived);
        if (everyone != MPI_REQUEST_NULL) return finished(everyone);
        while (!sends.empty() && finished(sends.back())) sends.pop_back();
        if (sends.empty()) HALOCLINE_MPI(MPI_Ibarrier(mpi(), &everyone));
        return false;
      });
    });
    std::multimap<std::pair<int, int>, SetupMessage*> order;
    for (SetupMessage& message : arrived) order.emplace(std::pair(message.to, message.from), &message);
    messages.clear();
    for (const auto& [route, message] : order) messages.push_back(std::move(*message));
    return messages;
  }

 private:
  static std::shared_ptr<WatchGroup> make_group(MPI_Comm user, double timeout) {
    auto group = std::make_shared<WatchGroup>();
    int process = 0;
    HALOCLINE_MPI(MPI_Comm_rank(user, &process));
    group->timeout = timeout;
    group->who = cat("rank ", process, " on ", host_name());
    return group;
  }

  void receive_waiting(int tag, std::vector<SetupMessage>& arrived) const {
    for (;;) {
      int waiting = 0;
      int size = 0;
      MPI_Status status;
      HALOCLINE_MPI(MPI_Iprobe(MPI_ANY_SOURCE, tag, mpi(), &waiting, &status));
      if (waiting == 0) return;
      HALOCLINE_MPI(MPI_Get_count(&status, MPI_BYTE, &size));
      SetupMessage& message = arrived.emplace_back();
      message.bytes.resize(static_cast<std::size_t>(size));
      HALOCLINE_MPI(
          MPI_Recv(message.bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, tag, mpi(), MPI_STATUS_IGNORE));
      const std::size_t payload = message.bytes.size() - 2 * sizeof(int);
      message.taken = payload;
      message.from = message.take<int>();
      message.to = message.take<int>();
      message.bytes.resize(payload);
      message.taken = 0;
    }
  }

  Watched watch_;
  OwnedMpiComm comm_;
  int process_ = 0;
  int processes_ = 1;
  int each_ = 1;
  std::vector<int> firsts_;  // only where processes own different numbers of ranks
  int parcel_rounds_ = 0;
};

}  // namespace halocline::detail
