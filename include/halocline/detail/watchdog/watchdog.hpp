// The thread that turns a hang into a report, and then into an exception or an abort.
#pragma once

#include <halocline/detail/mpi/mpi.hpp>
#include <halocline/detail/watchdog/watch.hpp>

#include <sched.h>

#include <condition_variable>
#include <thread>

namespace halocline::detail {

inline void log_line(const std::string& text) { std::fputs(cat("halocline: ", text, "\n").c_str(), stderr); }

[[noreturn]] inline void abort_job() {
  constexpr int status = 124;  // as timeout(1) has it
  constexpr unsigned patience = 3;
  std::fflush(nullptr);
  // MPI_Abort may itself hang on a broken network, and a launcher ends a job that has lost a process.
  std::thread([] {
    sleep(patience);
    std::_Exit(status);
  }).detach();
  if (mpi_running()) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

class Watchdog {
 public:
  // One for the process, alive while some communicator is.
  static std::shared_ptr<Watchdog> get() {
    static auto* const mutex = new std::mutex;
    static auto* const living = new std::weak_ptr<Watchdog>;
    const std::lock_guard lock(*mutex);
    auto watchdog = living->lock();
    if (!watchdog) *living = watchdog = std::make_shared<Watchdog>();
    return watchdog;
  }

  Watchdog() { [[maybe_unused]] static const bool hooked = abort_instead_of_finalize(); }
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
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  void add(std::shared_ptr<Watch> watch) {
    if (watch->group->timeout <= 0) return;
    const std::lock_guard lock(mutex_);
    watches_.push_back(std::move(watch));
    if (thread_.joinable()) return;
    thread_ = std::thread([this] {
      run();
      const std::lock_guard ending(sentinel_mutex_);
      ended_ = true;
      sentinel_wake_.notify_one();
    });
    sentinel_ = std::thread([this] { guard_the_watchdog(); });
  }

  // Once this returns the thread no longer looks at `watch`.
  void remove(const std::shared_ptr<Watch>& watch) {
    const std::lock_guard lock(mutex_);
    std::erase(watches_, watch);
    timers_.erase(watch.get());
  }

  // Every call that communicates starts here, and every wait loop comes by.
  static void throw_if_failed() {
    if (job_failed.load(std::memory_order_acquire)) throw_failure();
  }

 private:
  static constexpr double tick = 0.1;
  static constexpr double time_for_other_reports = 1;
  static constexpr double time_to_throw = 2;

  struct Failure {
    std::string report;
    std::atomic<bool> thrown{false};
  };
  struct Timer {
    std::uint64_t token = 0;
    double since = 0;
    bool warned = false;
  };

  static Failure& failure() {
    static auto* const state = new Failure;
    return *state;
  }

  [[noreturn, gnu::noinline]] static void throw_failure() {
    failure().thrown = true;
    throw TimeoutError(failure().report);
  }

  // After a failure MPI_Finalize would wait for the lost rank. This is the last chance to end the job.
  static bool abort_instead_of_finalize() {
    at_finalize([](MPI_Comm, int, void*, void*) -> int {
      if (job_failed) abort_job();
      return MPI_SUCCESS;
    });
    return true;
  }

  void run() {
    std::unique_lock lock(mutex_);
    std::string verdict;
    double deadline = 0;
    double previous = seconds_now();
    while (!wake_.wait_for(lock, std::chrono::duration<double>(tick), [this] { return stopping_; })) {
      const double now = seconds_now();
      // A job that was suspended as a whole has not been waiting for anyone.
      if (now - previous > 1) timers_.clear();
      previous = now;
      for (const auto& watch : watches_) post(*watch, now);
      if (verdict.empty()) {
        verdict = inspect(now);
        deadline = now + time_for_other_reports;
      } else if (!job_failed && now > deadline) {
        failure().report = verdict;
        job_failed.store(true, std::memory_order_release);
        deadline = now + time_to_throw;
      } else if (failure().thrown) {
        // Not before the application has its exception: it could take wrong halos for right ones.
        for (const auto& watch : watches_) watch->cancel();
        return;
      } else if (job_failed && now > deadline) {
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
      if (waited == 0 || waited < polling_->group->timeout) continue;
      log_line(cat("timeout: ", polling_->group->who, " has been inside a CUDA call for ", waited,
                   " s, with ", polling_->what, " unfinished"));
      abort_job();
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

  void post(const Watch& watch, double now) {
    if (!watch.group->board.is_open()) return;
    ProcessStatus& mine = watch.group->board.mine();
    mine.heartbeat = now;
    mine.counts[watch.number % ProcessStatus::slots].watch = watch.number;
    mine.counts[watch.number % ProcessStatus::slots].begun = watch.begun.load();
    const auto timer = timers_.find(&watch);
    if (timer != timers_.end() && now - timer->second.since > 2 * tick) {
      mine.stalled_in = watch.number;
    } else if (mine.stalled_in == watch.number) {
      mine.stalled_in = 0;
    }
  }

  // Returns the report of a wait that has run out of time, if there is one.
  std::string inspect(double now) {
    for (const auto& watch : watches_) {
      const std::optional<Stall> stall = poll(*watch);
      if (!stall) {
        timers_.erase(watch.get());
        continue;
      }
      const auto [entry, is_new] = timers_.try_emplace(watch.get());
      Timer& timer = entry->second;
      if (is_new || timer.token != stall->token) timer = {.token = stall->token, .since = now};
      const double waited = now - timer.since;
      const double timeout = watch->group->timeout;
      const bool over = waited >= timeout || !stall->error.empty();
      if (!over && (timer.warned || waited < timeout / 2)) continue;
      timer.warned = true;
      const std::string text = report(*watch, *stall, waited) + suspects(*watch, watches_, now);
      log_line(over ? cat("timeout: ", text)
                    : cat("warning: ", text, "\n  giving up at ", timeout, " s (HALOCLINE_TIMEOUT)"));
      if (over) return text;
    }
    return {};
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::vector<std::shared_ptr<Watch>> watches_;
  std::map<const Watch*, Timer> timers_;
  std::thread thread_;

  std::mutex sentinel_mutex_;
  std::condition_variable sentinel_wake_;
  bool ended_ = false;
  const Watch* polling_ = nullptr;
  std::uint64_t polls_ = 0;
  std::thread sentinel_;
};

// A Watch that the watchdog looks at for as long as this object lives.
class Watched {
 public:
  Watched(std::shared_ptr<WatchGroup> group, std::uint64_t number, std::string what) {
    watch_->group = std::move(group);
    watch_->number = number;
    watch_->what = std::move(what);
    watchdog_->add(watch_);
  }
  ~Watched() { watchdog_->remove(watch_); }
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;

  Watch& operator*() const { return *watch_; }
  Watch* operator->() const { return watch_.get(); }

 private:
  std::shared_ptr<Watchdog> watchdog_ = Watchdog::get();
  std::shared_ptr<Watch> watch_ = std::make_shared<Watch>();
};

// Polls until `done()`. Past the first moments it yields, since ranks may outnumber cores.
template <class Done>
void spin_until(Done done) {
  constexpr unsigned eager_polls = 2048;
  for (unsigned polls = 0; !done(); ++polls) {
    if (polls < eager_polls) continue;
    Watchdog::throw_if_failed();
    sched_yield();
  }
}

}  // namespace halocline::detail
