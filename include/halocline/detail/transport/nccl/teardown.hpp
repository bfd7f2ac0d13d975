// Ends NCCL communicators without waiting long for other ranks.
#pragma once

#include <halocline/comm/communicator_options.hpp>
#include <halocline/detail/core/clock.hpp>
#include <halocline/detail/core/thread.hpp>
#include <halocline/detail/transport/nccl/library.hpp>
#include <halocline/detail/watchdog/failure.hpp>

namespace halocline::detail {

// Destroying waits for the other ranks of the node, which may hold theirs for much longer, and aborting can
// hang too. So threads do it. One that takes long is left running, and is waited for when the process exits,
// because CUDA must not be unloaded under it.
class NcclTeardown {
 public:
  static void end([[maybe_unused]] const Vector<std::pair<NcclHandle, Device>>& communicators,
                  [[maybe_unused]] bool abort) {
#if HALOCLINE_HAS_NCCL
    const auto running = shared<std::atomic<int>>(0);
    for (const auto& [handle, device] : communicators) {
      ++*running;
      ++all_running();
      start_thread([handle = handle, ordinal = device.ordinal(), abort, running] {
        // A new thread starts on GPU 0, and would open it. This fails once CUDA has been unloaded.
        if (cudaSetDevice(ordinal) == cudaSuccess) abort ? ncclCommAbort(handle) : ncclCommDestroy(handle);
        --*running;
        --all_running();
      }).detach();
    }
    // Handlers run newest first, so this one comes before CUDA's.
    if (!wait_for(*running, abort ? 1 : patience)) on_exit(wait_at_exit, nullptr);
#endif
  }

 private:
  static constexpr double patience = 5;

  static std::atomic<int>& all_running() {
    struct RunningTeardowns {
      std::atomic<int> count{0};
    };
    return process_wide<RunningTeardowns>().count;
  }

  static bool wait_for(const std::atomic<int>& running, double seconds) {
    for (RunningClock clock; running > 0 && clock.seconds() < seconds;) usleep(1000);
    return running == 0;
  }

  // The other ranks may be waiting for this process to go, so the wait is bounded here too.
  static void wait_at_exit(int status, void* /*none*/) {
    if (wait_for(all_running(), job_has_failed() || status != 0 ? 1 : 6 * patience)) return;
    log_line(
        "NCCL is still waiting for other ranks, so this process ends without its remaining exit handlers");
    std::fflush(nullptr);
    std::_Exit(status);
  }
};

}  // namespace halocline::detail
