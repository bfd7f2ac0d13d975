// Works out who is holding a watch up, and says it in words.
#pragma once

#include <halocline/detail/watchdog/lost_process.hpp>
#include <halocline/detail/watchdog/wait_cycle.hpp>

#include <algorithm>

namespace halocline::detail {

inline std::string describe_silence(const ProcessStatus& process, double now) {
  return cat("\n  rank ", process.rank.load(), " has not responded for ", process.silence(now),
             " s: it was killed or stopped");
}

// What the node's status table knows of ranks that may be holding `watch` up.
inline std::string describe_suspects(const Watch& watch, const Vector<std::shared_ptr<Watch>>& all,
                                     double now) {
  constexpr double most_silence = 2;
  const NodeStatus& node = watch.group->node;
  std::string text;
  for (const ProcessStatus& process : node) {
    if (&process == &node.mine() || process.heartbeat == ProcessStatus::unwatched) continue;
    const int rank = process.rank;
    const ProcessStatus::Count& count = process.counts[watch.number % ProcessStatus::slots];
    const bool is_stalled =
        std::any_of(std::begin(process.counts), std::end(process.counts),
                    [](const ProcessStatus::Count& each) { return each.is_stalled.load(); });
    if (process.heartbeat == ProcessStatus::left) {
      text += cat("\n  rank ", rank, " has left: it no longer holds this communicator");
    } else if (process.silence(now) > std::min(watch.group->timeout / 2, most_silence)) {
      text += describe_silence(process, now);
    } else if (!is_stalled && count.watch == watch.number && count.begun < watch.begun) {
      text += cat("\n  rank ", rank, " is running, but has begun only ", count.begun.load(), " of these ",
                  watch.begun.load(), " calls: it skipped one, or is busy elsewhere");
    }
    for (const auto& other : all) {
      const ProcessStatus::Count& theirs = process.counts[other->number % ProcessStatus::slots];
      if (other->group != watch.group || other->number != theirs.watch || !theirs.is_stalled ||
          other.get() == &watch)
        continue;
      const std::lock_guard lock(other->mutex);
      text += cat("\n  rank ", rank, " waits elsewhere, in call ", theirs.begun.load(), " of ", other->what,
                  ", of which rank ", node.mine().rank.load(), " has begun ", other->begun.load());
    }
  }
  return text;
}

// Whether the stall is for a rank of this node that has destroyed the communicator without doing its part.
inline bool waits_for_rank_that_left(const Watch& watch, const Stall& stall) {
  const NodeStatus& node = watch.group->node;
  return any_of(node, [&](const ProcessStatus& process) {
    const bool awaited = watch.collective || is_named(stall, process);
    const ProcessStatus::Count& count = process.counts[watch.number % ProcessStatus::slots];
    const bool behind = count.watch == watch.number && count.begun < watch.begun;
    const bool owes = stall.owed && is_named(stall, process);
    return process.heartbeat == ProcessStatus::left && awaited && (behind || owes);
  });
}

// Whether the stall may be for a process of this node that has died or stopped.
inline bool waits_for_lost_rank(const Watch& watch, const Stall& stall, double now) {
  const NodeStatus& node = watch.group->node;
  return any_of(node, [&](const ProcessStatus& process) {
    return (stall.peers.empty() || is_named(stall, process)) &&
           is_lost(process, node.mine(), now, watch.group->timeout);
  });
}

// Names a rank on any node that has reached MPI_Finalize without doing its part; empty if none is known.
// For a collective only the next process is asked: if one has left, the process before it finds out.
inline std::string find_finalizing_rank(const Watch& watch, const Stall& stall) {
  WatchGroup& group = *watch.group;
  const std::lock_guard lock(group.mutex);
  for (const int rank :
       stall.peers.empty() && watch.collective ? Vector<int>{group.next_rank} : stall.peers) {
    for (const CallCount& count : group.missed[rank].value_or(Vector<CallCount>())) {
      if (count.communicator != group.communicator || count.watch != watch.number ||
          count.begun >= watch.begun)
        continue;
      return cat("\n  rank ", rank, " has left: it reached MPI_Finalize after ", count.begun, " of these ",
                 watch.begun.load(), " calls");
    }
  }
  return {};
}

// Names two calls that have met and differ; empty if none are known. A set-up step ends all the same, and
// reports them itself.
inline std::string find_mismatch(const Watch& watch) {
  WatchGroup& group = *watch.group;
  const std::lock_guard lock(group.mutex);
  return group.mismatch.empty() || watch.number == 1 ? "" : "\n  " + group.mismatch;
}

inline std::string describe_stall(Watch& watch, const Stall& stall, double waited) {
  const std::string who = watch.group->name();
  const std::lock_guard lock(watch.mutex);
  std::string text = stall.error.empty() ? cat(who, " has waited ", waited, " s in ", watch.what)
                                         : cat(who, " got '", stall.error, "' in ", watch.what);
  if (watch.number == 0 && !stall.error.empty()) return text;
  Vector<std::string> peers;
  for (const int peer : stall.peers) {
    const std::string* const host = watch.hosts.find(peer);
    peers.push_back(host == nullptr ? cat("rank ", peer) : cat("rank ", peer, " on ", *host));
  }
  return text + cat(watch.number == 0 ? "" : cat(", call ", watch.begun.load()),
                    watch.accumulates ? " (accumulate)" : "", ", waiting for ",
                    peers.empty() ? "all other ranks" : join(peers));
}

}  // namespace halocline::detail
