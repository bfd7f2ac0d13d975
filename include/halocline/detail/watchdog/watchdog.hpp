// The thread that turns a hang into a report, and then into an exception or an abort. A long wait may be
// healthy, so unless the user has set a timeout, it gets only warnings until there is proof that it cannot
// end.
#pragma once

#include <halocline/detail/core/thread.hpp>
#include <halocline/detail/watchdog/failure.hpp>
#include <halocline/detail/watchdog/report.hpp>

#include <condition_variable>

namespace halocline::detail {

class Watchdog : Immovable {
 public:
  // One for the process, alive while some communicator is.
  static std::shared_ptr<Watchdog> get() {
    auto& living = process_wide<Living>();
    const std::lock_guard lock(living.mutex);
    auto watchdog = living.watchdog.lock();
    if (!watchdog) living.watchdog = watchdog = shared<Watchdog>();
    return watchdog;
  }

  Watchdog() { Failure::hook_into_finalize(); }
  ~Watchdog() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    for (std::thread* thread : {&thread_, &sentinel_}) {
      if (thread->joinable()) thread->join();
    }
  }

  void add(std::shared_ptr<Watch> watch) {
    if (watch->group->timeout <= 0) return;
    const std::lock_guard lock(mutex_);
    watches_.push_back(std::move(watch));
    if (thread_.joinable()) return;
    thread_ = start_thread([this] {
      run();
      const std::lock_guard ending(sentinel_mutex_);
      ended_ = true;
      sentinel_wake_.notify_one();
    });
    sentinel_ = start_thread([this] { guard_the_watchdog(); });
  }

  // Once this returns the thread no longer looks at `watch`. Its count stays, for ranks that wait in vain.
  void remove(const std::shared_ptr<Watch>& watch) {
    const std::lock_guard lock(mutex_);
    if (watches_.erase(watch) == 0) return;
    timers_.erase(watch.get());
    if (watch->number == 0) return;
    if (watch->group->node.is_open()) publish_count(*watch, false);
    if (ended_counts_.size() == counts_kept) ended_counts_.erase(&ended_counts_[0], &ended_counts_[1]);
    ended_counts_.push_back(count_of(*watch));
  }

  // Of the watches that live, and of the last ones that ended.
  Vector<CallCount> call_counts() {
    const std::lock_guard lock(mutex_);
    Vector<CallCount> counts = ended_counts_;
    for (std::size_t i = 0; i < std::min(watches_.size(), counts_kept); ++i)
      counts.push_back(count_of(*watches_[i]));
    return counts;
  }

  static constexpr std::size_t counts_kept = 128;  // of each of the two kinds
  static constexpr double first_warning = 20;      // seconds, where there is no timeout

 private:
  static constexpr double tick = 0.1;
  static constexpr double time_before_looking_for_leavers = 1;
  static constexpr double long_wait = 3;  // from which a wait is followed to other processes
  static constexpr double time_to_confirm_cycle = 1;
  static constexpr double time_for_other_reports = 1;
  static constexpr double time_to_throw = 2;

  struct Living {
    std::mutex mutex;
    std::weak_ptr<Watchdog> watchdog;
  };
  struct Timer {
    std::uint64_t token = 0;
    double since = 0;
    double next_warning = 0;
    bool has_warned_of_cycle = false;
  };

  static CallCount count_of(const Watch& watch) {
    return {watch.group->communicator, watch.number, watch.begun};
  }

  void run() {
    std::unique_lock lock(mutex_);
    std::string verdict;
    double deadline = 0;
    double previous = seconds_now();
    while (!wake_.wait_for(lock, std::chrono::duration<double>(tick), [this] { return stopping_; })) {
      const double now = seconds_now();
      // A job that was suspended as a whole has not been waiting for anyone.
      if (now - previous > RunningClock::longest_gap) timers_ = {};
      previous = now;
      for (const auto& watch : watches_) publish(*watch, now);
      if (Failure::was_raised()) {
        // Not before the application has its exception: it could take wrong halos for right ones.
        for (const auto& watch : watches_) {
          if (watch->group->node.is_open()) watch->group->node.mine().has_given_up = true;
        }
        for (const auto& watch : watches_) watch->cancel();
        return;
      }
      if (verdict.empty()) {
        verdict = inspect(now);
        deadline = now + time_for_other_reports;
      } else if (!job_has_failed() && now > deadline) {
        Failure::declare(verdict);
        deadline = now + time_to_throw;
      } else if (now > deadline) {
        log_line("the application is not in a call that could throw, so the job is aborted");
        abort_job();
      }
    }
  }

  // A call such as cudaFree can hold the driver's lock while it waits for a stuck kernel. The watchdog then
  // sticks in its next look at the GPU, and only a thread that never calls CUDA can end the job.
  void guard_the_watchdog() {
    std::unique_lock lock(sentinel_mutex_);
    std::uint64_t seen = 0;
    double waited = 0;
    while (!sentinel_wake_.wait_for(lock, std::chrono::seconds(1), [this] { return ended_; })) {
      waited = polling_ != nullptr && polls_ == seen ? waited + 1 : 0;
      seen = polls_;
      if (waited == 0) continue;
      const double timeout = polling_->group->timeout;
      const bool over = waited >= timeout || waits_for_lost_rank(*polling_, {}, seconds_now());
      if (!over && (timeout != no_timeout || waited != first_warning)) continue;
      log_line(cat(over ? "timeout: " : "warning: ", polling_->group->name(),
                   " has been inside a CUDA call for ", waited, " s, with ", polling_->what, " unfinished"));
      if (over) abort_job();
    }
  }

  std::optional<Stall> poll(Watch& watch) {
    const auto note = [&](const Watch* polling) {
      const std::lock_guard lock(sentinel_mutex_);
      polling_ = polling;
      ++polls_;
    };
    note(&watch);
    std::optional<Stall> stall = watch.poll();
    note(nullptr);
    return stall;
  }

  static void publish_count(const Watch& watch, bool is_stalled) {
    ProcessStatus::Count& count = watch.group->node.mine().counts[watch.number % ProcessStatus::slots];
    count.watch = watch.number;
    count.begun = watch.begun.load();
    count.host_waits = watch.host_waits.load();
    count.stream = watch.stream.load();
    count.accumulates = watch.accumulates.load();
    count.is_stalled = is_stalled;
  }

  void publish(const Watch& watch, double now) {
    watch.group->wants_poll = true;
    if (!watch.group->node.is_open() || watch.number == 0) return;
    watch.group->node.beat(now);
    const Timer* const timer = timers_.find(&watch);
    publish_count(watch, timer != nullptr && now - timer->since > 2 * tick);
  }

  // The waits of this round, with their timers brought up to date.
  Vector<LongWait> find_waits(double now) {
    Vector<LongWait> waits;
    for (const auto& watch : watches_) {
      const std::optional<Stall> stall = poll(*watch);
      if (!stall) {
        timers_.erase(watch.get());
        continue;
      }
      const double timeout = watch->group->timeout;
      const Timer* const timer = timers_.find(watch.get());
      if (timer == nullptr || timer->token != stall->token)
        timers_[watch.get()] = {stall->token, now, timeout == no_timeout ? first_warning : timeout / 2};
      waits.push_back({watch.get(), *stall});
    }
    return waits;
  }

  // Returns the report of a wait that has run out of time or cannot end, if there is one.
  std::string inspect(double now) {
    using Finding = WaitCycle::Finding;
    const Vector<LongWait> waits = find_waits(now);
    Vector<LongWait> long_waits = waits;
    long_waits.erase_if([&](const LongWait& wait) { return now - timers_[wait.watch].since < long_wait; });
    Vector<WatchGroup*> groups;
    for (const auto& watch : watches_) {
      if (!groups.contains(watch->group.get())) groups.push_back(watch->group.get());
    }
    WaitCycle cycle(std::move(groups), long_waits);
    // The tables are a round old, so a finding must last.
    const Finding finding = cycle.publish_and_search();
    if (finding != std::exchange(last_finding_, finding)) finding_since_ = now;
    const Finding lasting = now - finding_since_ >= time_to_confirm_cycle ? finding : Finding::none;
    for (const auto& [watch, stall] : waits) {
      std::string verdict = judge(*watch, stall, cycle.includes(*watch) ? lasting : Finding::none, now);
      if (!verdict.empty()) return verdict;
    }
    return {};
  }

  // Warns of a wait if that is due. Returns its report if it is to be given up.
  std::string judge(Watch& watch, const Stall& stall, WaitCycle::Finding cycle, double now) {
    constexpr double warnings_apart = 6;  // a factor
    Timer& timer = timers_[&watch];
    const double waited = now - timer.since;
    const double timeout = watch.group->timeout;
    const bool is_long = waited >= time_before_looking_for_leavers;
    const bool is_gone =
        is_long && (waits_for_rank_that_left(watch, stall) || waits_for_lost_rank(watch, stall, now));
    const std::string finalizing = is_long && !is_gone ? find_finalizing_rank(watch, stall) : "";
    const std::string mismatch = waited >= long_wait + time_to_confirm_cycle ? find_mismatch(watch) : "";
    // An error waits for two rounds, in which the other watchdogs bring their counts up to date.
    const bool has_error = !stall.error.empty() && waited >= 2 * tick;
    const bool over = waited >= timeout || has_error || is_gone || !finalizing.empty() || !mismatch.empty() ||
                      cycle == WaitCycle::Finding::certain;
    const bool is_new_cycle =
        cycle != WaitCycle::Finding::none && !std::exchange(timer.has_warned_of_cycle, true);
    if (!over && !is_new_cycle && waited < timer.next_warning) return {};
    if (waited >= timer.next_warning) timer.next_warning *= warnings_apart;
    std::string text = describe_stall(watch, stall, waited) +
                       (finalizing.empty() ? describe_suspects(watch, watches_, now) : finalizing) + mismatch;
    if (cycle != WaitCycle::Finding::none) {
      text += cat("\n  ranks of this node ", cycle == WaitCycle::Finding::certain ? "wait" : "seem to wait",
                  " for each other in different calls: all must run their plans in one order");
    }
    if (over) {
      log_line(cat("timeout: ", text));
      return text;
    }
    log_line(cat("warning: ", text,
                 timeout == no_timeout ? "\n  it goes on waiting; HALOCLINE_TIMEOUT would set a limit"
                                       : cat("\n  giving up at ", timeout, " s (HALOCLINE_TIMEOUT)")));
    return {};
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  Vector<std::shared_ptr<Watch>> watches_;
  Map<const Watch*, Timer> timers_;
  Vector<CallCount> ended_counts_;
  WaitCycle::Finding last_finding_ = WaitCycle::Finding::none;
  double finding_since_ = 0;
  std::thread thread_;

  std::mutex sentinel_mutex_;
  std::condition_variable sentinel_wake_;
  bool ended_ = false;
  const Watch* polling_ = nullptr;
  std::uint64_t polls_ = 0;
  std::thread sentinel_;
};

// A Watch that the watchdog looks at for as long as this object lives.
class Watched : Immovable {
 public:
  Watched(std::shared_ptr<WatchGroup> group, std::uint64_t number, std::string what) {
    watch_->group = std::move(group);
    watch_->number = number;
    watch_->what = std::move(what);
    watchdog_->add(watch_);
  }
  ~Watched() { watchdog_->remove(watch_); }

  Watch& operator*() const { return *watch_; }
  Watch* operator->() const { return watch_.get(); }

 private:
  std::shared_ptr<Watchdog> watchdog_ = Watchdog::get();
  std::shared_ptr<Watch> watch_ = shared<Watch>();
};

}  // namespace halocline::detail
