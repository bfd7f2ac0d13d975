// Finds processes of one node that wait for each other in different calls.
//
// Each watchdog writes into the status tables whom its process has long been waiting for, and what that wait
// holds up: the calling thread, or a stream. A wait for another process is *certain* if that one cannot do
// its part before its own wait is over. A cycle of certain waits can never end.
#pragma once

#include <halocline/detail/watchdog/watch.hpp>

#include <algorithm>

namespace halocline::detail {

struct LongWait {
  Watch* watch = nullptr;
  Stall stall;
};

// Whether `process` is among the peers of `stall`.
inline bool is_named(const Stall& stall, const ProcessStatus& process) {
  return any_of(stall.peers, [&](int rank) { return rank >= process.rank && rank < process.end_rank; });
}

class WaitCycle {
 public:
  enum class Finding { none, likely, certain };

  // `groups` are all those of this process, and `waits` its long waits.
  WaitCycle(Vector<WatchGroup*> groups, const Vector<LongWait>& waits) : groups_(std::move(groups)) {
    groups_.erase_if([](const WatchGroup* group) { return !group->node.is_open(); });
    for (const LongWait& wait : waits) {
      const std::thread::id thread = thread_held_by(*wait.watch);
      if (thread == std::thread::id() || (!causes_.empty() && thread != thread_)) continue;
      thread_ = thread;
      causes_.push_back(wait);
    }
    for (const LongWait& wait : waits) {
      if (causes_.empty() && holds_its_stream(wait)) causes_.push_back(wait);
    }
    if (!causes_.empty() && std::all_of(causes_.begin(), causes_.end(), [&](const LongWait& wait) {
          return holds_its_stream(wait) && wait.watch->stream == causes_.front().watch->stream;
        }))
      stream_ = causes_.front().watch->stream;
    if (causes_.empty()) causes_ = waits;
  }

  // Writes this process's part into the tables, and then follows the waits from here.
  Finding publish_and_search() {
    Map<std::uint64_t, bool> awaited;  // whether it is certain, by the id of the process
    for (const LongWait& wait : causes_) list_awaited(wait, awaited);
    for (const WatchGroup* group : groups_) {
      ProcessStatus::Waiting& own = group->node.mine().waiting;
      own.holds_thread = thread_ != std::thread::id() && group->thread.load() == thread_;
      own.held_stream = stream_;
      auto next = awaited.begin();
      for (ProcessStatus::Awaited& place : own.awaited) {
        const bool is_used = next != awaited.end();
        place.is_certain = is_used && (*next).value;
        place.id = is_used ? (*next).key : 0;
        if (is_used) ++next;
      }
    }
    if (awaited.size() == 0) return Finding::none;
    return leads_back(true) ? Finding::certain : leads_back(false) ? Finding::likely : Finding::none;
  }

  // Whether `watch` is one of the waits that were followed.
  [[nodiscard]] bool includes(const Watch& watch) const {
    return any_of(causes_, [&](const LongWait& wait) { return wait.watch == &watch; });
  }

 private:
  // A kernel that waits, and behind which all later work on its stream is queued.
  static bool holds_its_stream(const LongWait& wait) {
    return wait.stall.owed && wait.watch->precedes_later_calls && wait.watch->stream != 0;
  }

  // The thread that is inside a wait of the library's until this watch's is over, if there is one.
  [[nodiscard]] std::thread::id thread_held_by(const Watch& watch) const {
    if (watch.host_waits % 2 == 1) return watch.group->thread;
    for (const WatchGroup* group : groups_) {
      if (watch.stream != 0 && group->awaited_stream == watch.stream) return group->thread;
    }
    return {};
  }

  void list_awaited(const LongWait& wait, Map<std::uint64_t, bool>& awaited) const {
    const Watch& watch = *wait.watch;
    const NodeStatus& node = watch.group->node;
    const bool holds_something = thread_ != std::thread::id() || stream_ != 0;
    for (const ProcessStatus& other : node) {
      const ProcessStatus::Count& count = other.counts[watch.number % ProcessStatus::slots];
      if (&other == &node.mine() || count.watch != watch.number) continue;
      const bool named = is_named(wait.stall, other);
      const bool owes = named && wait.stall.owed;
      const bool is_behind = count.begun < watch.begun || (wait.stall.on_host && watch.sends_in_finish &&
                                                           count.host_waits < watch.host_waits);
      const bool is_opposed =
          named && count.is_stalled && count.begun == watch.begun && count.accumulates != watch.accumulates;
      if (!is_opposed && !owes && !(is_behind && (named || watch.collective))) continue;
      const bool is_queued =
          owes && !count.is_stalled && count.stream != 0 && count.stream == other.waiting.held_stream;
      awaited[other.id] |=
          is_opposed || (holds_something && (is_queued || (is_behind && other.waiting.holds_thread)));
    }
  }

  [[nodiscard]] bool leads_back(bool only_certain) const {
    Map<std::uint64_t, const ProcessStatus*> processes;
    for (const WatchGroup* group : groups_) {
      for (const ProcessStatus& process : group->node) {
        if (process.heartbeat > 0 && processes[process.id] == nullptr) processes[process.id] = &process;
      }
    }
    const std::uint64_t own = groups_.front()->node.mine().id;
    for (Vector<std::uint64_t> open{own}; !open.empty();) {
      const ProcessStatus* const next = std::exchange(processes[open.back()], nullptr);
      open.pop_back();
      if (next == nullptr) continue;
      for (const ProcessStatus::Awaited& each : next->waiting.awaited) {
        const std::uint64_t id = each.id;
        if (id == 0 || (only_certain && !each.is_certain)) continue;
        if (id == own) return true;
        open.push_back(id);
      }
    }
    return false;
  }

  Vector<WatchGroup*> groups_;
  Vector<LongWait> causes_;
  std::thread::id thread_;     // that all causes hold up
  std::uintptr_t stream_ = 0;  // the same
};

}  // namespace halocline::detail
