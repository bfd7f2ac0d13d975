// What the watchdog looks at: one Watch for each plan, and one for a communicator's set-up steps.
#pragma once

#include <halocline/core/stream.hpp>
#include <halocline/detail/core/map.hpp>
#include <halocline/detail/watchdog/node_status.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <thread>

namespace halocline::detail {

// Work that has not finished. It is the same wait for as long as the token stays the same.
struct Stall {
  std::uint64_t token = 0;
  Vector<int> peers{};  // empty where any rank may be the cause
  std::string error{};  // set when waiting longer cannot help
  bool owed = false;    // each of `peers` has yet to act; otherwise some of them may have done their part
  bool on_host = false;
};

// A stream as a number other than 0.
inline std::uintptr_t number_of(Stream stream) { return ~reinterpret_cast<std::uintptr_t>(stream.get()); }

// Work on the GPU that depends on other ranks. The watchdog's thread calls both functions.
class ProgressSource : Immovable {
 public:
  virtual ~ProgressSource() = default;

  virtual std::optional<Stall> poll() = 0;
  // Makes the stuck work end, with its results undefined.
  virtual void cancel() = 0;
};

// How many calls a process has begun in one watch of one communicator.
struct CallCount {
  std::uint64_t communicator = 0;
  std::uint64_t watch = 0;
  std::uint64_t begun = 0;
};

// What the watches of one communicator share.
struct WatchGroup {
  double timeout = 0;                          // 0 if nothing is watched
  std::atomic<std::uint64_t> communicator{0};  // a number that all its processes share, and no other has
  NodeStatus node;

  std::atomic<std::thread::id> thread{};          // that made the last call
  std::atomic<std::uintptr_t> awaited_stream{0};  // while that thread waits for one
  std::uint64_t calls = 0;                        // of all plans; only for that thread
  std::atomic<bool> wants_poll{false};            // the next call is to read the CallLedger's notices

  std::mutex mutex;   // guards the rest
  std::string who;    // "rank 3 on node17"
  int next_rank = 0;  // the first rank of the next process, round the ring
  // The watchdog may not call MPI. It lists the ranks that it misses, and the caller's thread, while it
  // waits, fills in the counts of those that have reached MPI_Finalize.
  Map<int, std::optional<Vector<CallCount>>> missed;
  std::string mismatch;  // what the CallLedger has found, until the application has been told

  void note_thread() { thread.store(std::this_thread::get_id(), std::memory_order_relaxed); }

  [[nodiscard]] std::string name() {
    const std::lock_guard lock(mutex);
    return who;
  }
};

struct Watch {
  std::shared_ptr<WatchGroup> group;
  std::uint64_t number = 0;             // the same on every rank, from 1; 0 for a wait of this process alone
  std::atomic<bool> collective{false};  // every rank takes part in every call
  std::atomic<bool> sends_in_finish{false};  // nothing leaves before the host waits, once in each call

  // The caller's thread writes these without a lock or a clock, so that watching costs an exchange nothing.
  std::atomic<std::uint64_t> begun{0};            // calls
  std::atomic<std::uint64_t> host_waits{0};       // odd during a wait
  std::atomic<bool> accumulates{false};           // the last call
  std::atomic<std::uintptr_t> stream{0};          // on which the last call was completed
  std::atomic<bool> precedes_later_calls{false};  // on that stream: no other plan began in the middle of it

  std::mutex mutex;             // guards the rest
  std::string what;             // "plan 'halo 1' (nccl)"
  Map<int, std::string> hosts;  // by rank
  Vector<int> awaited;          // the ranks that a wait of the host is known to be for
  Vector<std::shared_ptr<ProgressSource>> sources;

  static void bump(std::atomic<std::uint64_t>& counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  void describe(std::string text) {
    const std::lock_guard lock(mutex);
    what = std::move(text);
  }

  void add(std::shared_ptr<ProgressSource> source) {
    const std::lock_guard lock(mutex);
    sources.push_back(std::move(source));
  }

  void remove(const std::shared_ptr<ProgressSource>& source) {
    const std::lock_guard lock(mutex);
    if (job_has_failed()) source->cancel();
    sources.erase(source);
  }

  void cancel() {
    const std::lock_guard lock(mutex);
    for (const auto& source : sources) source->cancel();
  }

  std::optional<Stall> poll() {
    const std::lock_guard lock(mutex);
    for (const auto& source : sources) {
      if (auto stall = source->poll()) return stall;
    }
    const std::uint64_t waits = host_waits.load(std::memory_order_relaxed);
    if (waits % 2 == 1) return Stall{.token = ~waits, .peers = awaited, .on_host = true};
    awaited.clear();
    return std::nullopt;
  }
};

// Marks a scope in which the host waits for other ranks.
class HostWait : Immovable {
 public:
  explicit HostWait(Watch& watch) : watch_(watch) { Watch::bump(watch_.host_waits); }
  ~HostWait() { Watch::bump(watch_.host_waits); }

 private:
  Watch& watch_;
};

}  // namespace halocline::detail
