// What the watchdog looks at: one Watch for each plan, and one for a communicator's set-up steps.
#pragma once

#include <halocline/detail/core/gpu.hpp>
#include <halocline/detail/watchdog/node_status.hpp>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace halocline::detail {

// Work that has not finished. It is the same wait for as long as the token stays the same.
struct Stall {
  std::uint64_t token = 0;
  std::vector<int> peers{};  // empty where any rank may be the cause
  std::string error{};       // set when waiting longer cannot help
};

// Work on the GPU that depends on other ranks. The watchdog's thread calls both functions.
class ProgressSource {
 public:
  ProgressSource() = default;
  virtual ~ProgressSource() = default;
  ProgressSource(const ProgressSource&) = delete;
  ProgressSource& operator=(const ProgressSource&) = delete;

  virtual std::optional<Stall> poll() = 0;
  // Makes the stuck work end, with its results undefined.
  virtual void cancel() = 0;
};

// What the watches of one communicator share.
struct WatchGroup {
  double timeout = 0;
  std::string who;  // "rank 3 on node17"
  NodeStatus board;
};

struct Watch {
  std::shared_ptr<WatchGroup> group;
  std::uint64_t number = 0;  // the same on every rank, from 1

  // The caller's thread writes these without a lock or a clock, so that watching costs an exchange nothing.
  std::atomic<std::uint64_t> begun{0};
  std::atomic<std::uint64_t> host_waits{0};  // odd during a wait

  std::mutex mutex;  // guards the rest
  std::string what;  // "plan 'halo 1' (nccl)"
  std::map<int, std::string> hosts;
  std::vector<int> awaited;
  std::vector<std::shared_ptr<ProgressSource>> probes;

  static void bump(std::atomic<std::uint64_t>& counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  void describe(std::string text) {
    const std::lock_guard lock(mutex);
    what = std::move(text);
  }

  void add(std::shared_ptr<ProgressSource> probe) {
    const std::lock_guard lock(mutex);
    probes.push_back(std::move(probe));
  }

  void remove(const std::shared_ptr<ProgressSource>& probe) {
    const std::lock_guard lock(mutex);
    if (job_failed) probe->cancel();
    std::erase(probes, probe);
  }

  void cancel() {
    const std::lock_guard lock(mutex);
    for (const auto& probe : probes) probe->cancel();
  }

  std::optional<Stall> poll() {
    const std::lock_guard lock(mutex);
    for (const auto& probe : probes) {
      if (auto stall = probe->poll()) return stall;
    }
    const std::uint64_t waits = host_waits.load(std::memory_order_relaxed);
    if (waits % 2 == 1) return Stall{.token = ~waits, .peers = awaited};
    awaited.clear();
    return std::nullopt;
  }
};

// Marks a scope in which the host waits for other ranks.
class HostWait {
 public:
  explicit HostWait(Watch& watch) : watch_(watch) { Watch::bump(watch_.host_waits); }
  ~HostWait() { Watch::bump(watch_.host_waits); }
  HostWait(const HostWait&) = delete;
  HostWait& operator=(const HostWait&) = delete;

 private:
  Watch& watch_;
};

// Says what the board knows of ranks on this node that may be holding `watch` up.
inline std::string suspects(const Watch& watch, const std::vector<std::shared_ptr<Watch>>& all, double now) {
  constexpr double most_silence = 2;
  const NodeStatus& board = watch.group->board;
  const double silence = watch.group->timeout / 2 < most_silence ? watch.group->timeout / 2 : most_silence;
  std::string text;
  for (const ProcessStatus& post : board) {
    if (&post == &board.mine() || post.heartbeat == ProcessStatus::unwatched) continue;
    const int rank = post.rank;
    const ProcessStatus::Count& count = post.counts[watch.number % ProcessStatus::slots];
    if (post.heartbeat == ProcessStatus::left) {
      text += cat("\n  rank ", rank, " has left: it no longer holds this communicator");
    } else if (now - post.heartbeat > silence) {
      text += cat("\n  rank ", rank, " has not responded for ", now - post.heartbeat,
                  " s: it was killed or stopped");
    } else if (post.stalled_in == 0 && count.watch == watch.number && count.begun < watch.begun) {
      text += cat("\n  rank ", rank, " is running, but has begun only ", count.begun.load(), " of these ",
                  watch.begun.load(), " calls: it skipped one, or is busy elsewhere");
    }
    for (const auto& other : all) {
      const ProcessStatus::Count& theirs = post.counts[other->number % ProcessStatus::slots];
      if (other->group != watch.group || other->number != post.stalled_in || other.get() == &watch) continue;
      const std::lock_guard lock(other->mutex);
      text += cat("\n  rank ", rank, " waits elsewhere, in call ", theirs.begun.load(), " of ", other->what,
                  ", of which rank ", board.mine().rank.load(), " has begun ", other->begun.load());
    }
  }
  return text;
}

inline std::string report(Watch& watch, const Stall& stall, double waited) {
  const std::lock_guard lock(watch.mutex);
  std::string text = stall.error.empty() ? cat(watch.group->who, " has waited ", waited, " s in ", watch.what)
                                         : cat(watch.group->who, " got '", stall.error, "' in ", watch.what);
  std::vector<std::string> peers;
  for (const int peer : stall.peers) {
    const auto host = watch.hosts.find(peer);
    peers.push_back(host == watch.hosts.end() ? cat("rank ", peer)
                                              : cat("rank ", peer, " on ", host->second));
  }
  return text + cat(", call ", watch.begun.load(), ", waiting for ",
                    peers.empty() ? "all other ranks" : join(peers));
}

}  // namespace halocline::detail
