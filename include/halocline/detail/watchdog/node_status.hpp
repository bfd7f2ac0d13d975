// Shared memory in which the watchdogs of one node write how far their processes have come. It needs no MPI
// call, so it still tells who is late when the job hangs.
#pragma once

#include <halocline/core/config.hpp>
#include <halocline/detail/core/clock.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>

namespace halocline::detail {

// The default timeout. The watchdog then gives up only on a wait that it knows to be endless.
inline constexpr double no_timeout = std::numeric_limits<double>::infinity();

struct ProcessStatus {
  static constexpr std::uint64_t slots = 251;
  static constexpr double unwatched = 0;
  static constexpr double left = -1;  // the process no longer holds the communicator

  // Copies of the members of a Watch.
  struct Count {
    std::atomic<std::uint64_t> watch;
    std::atomic<std::uint64_t> begun;
    std::atomic<std::uint64_t> host_waits;
    std::atomic<std::uintptr_t> stream;
    std::atomic<bool> accumulates;
    std::atomic<bool> is_stalled;
  };

  // See wait_cycle.hpp. It covers the waits in all communicators of the process.
  struct Awaited {
    std::atomic<std::uint64_t> id;
    std::atomic<bool> is_certain;
  };
  struct Waiting {
    std::atomic<bool> holds_thread;  // the one that uses this communicator
    std::atomic<std::uintptr_t> held_stream;
    Awaited awaited[32];
  };

  std::atomic<double> heartbeat;  // the time of the watchdog's last round, or `unwatched`, or `left`
  std::atomic<int> rank;          // the process owns the ranks from this one up to `end_rank`
  std::atomic<int> end_rank;
  std::atomic<int> pid;
  std::atomic<std::uint64_t> pid_namespace;  // 0 if it is unknown
  std::atomic<std::uint64_t> id;             // differs also between processes in different containers
  std::atomic<bool> is_finalizing;
  std::atomic<bool> has_given_up;   // its kernels no longer wait, so what they send may be wrong
  std::atomic<bool> holds_notices;  // its MPI may not have sent all those of its CallLedger
  Waiting waiting;
  Count counts[slots];  // by the number of the watch, modulo `slots`

  // Seconds since the last heartbeat; 0 for a process that sends none.
  [[nodiscard]] double silence(double now) const {
    const double last = heartbeat;
    return last > 0 ? now - last : 0;
  }
};

// A ProcessStatus for each process of a communicator on this node.
class NodeStatus : Immovable {
 public:
  ~NodeStatus() { leave(); }

  // Without `memory` the table stays empty, and reports say less.
  void open(std::shared_ptr<void> memory, int processes, int me, int rank, int end_rank, bool watched) {
    if (!memory) return;
    memory_ = std::move(memory);
    size_ = processes;
    me_ = me;
    auto* const all = static_cast<ProcessStatus*>(memory_.get());
    all[me].rank = rank;
    all[me].end_rank = end_rank;
    struct stat space{};
    all[me].pid = getpid();
    all[me].pid_namespace = stat("/proc/self/ns/pid", &space) == 0 ? space.st_ino : 0;
    all[me].id = all[me].pid_namespace << 32U | static_cast<std::uint64_t>(getpid());
    all[me].heartbeat = watched ? seconds_now() : ProcessStatus::unwatched;
    all_ = all;
  }

  void leave() const {
    if (is_open()) mine().heartbeat = ProcessStatus::left;
  }

  // Unless this process has left.
  void beat(double now) const {
    double last = mine().heartbeat;
    if (last != ProcessStatus::left) mine().heartbeat.compare_exchange_strong(last, now);
  }

  [[nodiscard]] bool is_open() const { return all_ != nullptr; }
  [[nodiscard]] ProcessStatus& mine() const { return all_.load()[me_]; }
  [[nodiscard]] const ProcessStatus* begin() const { return all_; }
  [[nodiscard]] const ProcessStatus* end() const { return is_open() ? begin() + size_ : nullptr; }

 private:
  std::shared_ptr<void> memory_;
  std::atomic<ProcessStatus*> all_{nullptr};  // set last, because the watchdog is already running
  int size_ = 0;
  int me_ = 0;
};

}  // namespace halocline::detail
