// Kernels of another library that wait for other ranks. A GPU-aware MPI has waits of its own between GPUs,
// and each could block the other, so MPI is given GPU memory only while no such kernel is queued.
#pragma once

#include <halocline/detail/core/process_state.hpp>

#include <functional>
#include <mutex>
#include <vector>

namespace halocline::detail {

// Listed for as long as it lives.
class WaitingKernels {
 public:
  explicit WaitingKernels(std::function<bool()> finished) : finished_(std::move(finished)) {
    const std::lock_guard lock(all().mutex);
    all().members.push_back(this);
  }
  ~WaitingKernels() {
    const std::lock_guard lock(all().mutex);
    std::erase(all().members, this);
  }
  WaitingKernels(const WaitingKernels&) = delete;
  WaitingKernels& operator=(const WaitingKernels&) = delete;

  // For all plans of this process.
  static bool all_finished() {
    const std::lock_guard lock(all().mutex);
    for (const WaitingKernels* member : all().members) {
      if (!member->finished_()) return false;
    }
    return true;
  }

 private:
  struct All {
    std::mutex mutex;
    std::vector<const WaitingKernels*> members;
  };
  static All& all() { return process_wide<All>(); }

  std::function<bool()> finished_;
};

}  // namespace halocline::detail
