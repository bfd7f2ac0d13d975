// What happens when the library gives up on a rank.
#pragma once

#include <halocline/detail/core/thread.hpp>
#include <halocline/detail/mpi/mpi.hpp>

#include <sched.h>

#include <cstdlib>
#include <mutex>

namespace halocline::detail {

inline void log_line(const std::string& text) { std::fputs(cat("halocline: ", text, "\n").c_str(), stderr); }

// The default status is that of timeout(1).
[[noreturn]] inline void abort_job(int status = 124) {
  constexpr unsigned patience = 3;
  std::fflush(nullptr);
  // On MPI_Abort, MPICH's launcher drops the output that it has yet to read, and with it the cause.
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  // MPI_Abort may itself hang on a broken network, and a launcher ends a job that has lost a process.
  start_thread([status] {
    sleep(patience);
    std::_Exit(status);
  }).detach();
  if (mpi_running()) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

class Failure {
 public:
  // From now on, calls into the library throw TimeoutError with the first `report` that was given.
  static void declare(const std::string& report) {
    const std::lock_guard lock(self().mutex_);
    if (!job_has_failed()) self().report_ = report;
    process_state.job_failed.store(true, std::memory_order_release);
  }

  [[noreturn, gnu::noinline]] static void raise() {
    self().raised_ = true;
    throw TimeoutError(self().report_);
  }

  static bool was_raised() { return self().raised_; }

  // After a failure MPI_Finalize would wait for the lost rank, so it aborts the job instead.
  static void hook_into_finalize() {
    if (self().hooked_.exchange(true)) return;
    at_finalize([](MPI_Comm, int, void*, void*) -> int {
      if (job_has_failed()) abort_job();
      process_state.mpi_finalize_called = true;
      return MPI_SUCCESS;
    });
  }

 private:
  static Failure& self() { return process_wide<Failure>(); }

  std::mutex mutex_;
  std::string report_;
  std::atomic<bool> raised_{false};
  std::atomic<bool> hooked_{false};
};

// Every call that communicates starts here, and every wait loop comes by.
inline void throw_if_failed() {
  if (job_has_failed()) Failure::raise();
}

// Polls until `done()`. Past the first moments it yields, since ranks may outnumber cores, and calls
// `idle()`.
template <class Done, class Idle>
void spin_until(Done done, Idle idle) {
  constexpr unsigned eager_polls = 2048;
  for (unsigned polls = 0; !done();) {
    if (polls < eager_polls) {
      ++polls;
      continue;
    }
    throw_if_failed();
    idle();
    sched_yield();
  }
}

}  // namespace halocline::detail
