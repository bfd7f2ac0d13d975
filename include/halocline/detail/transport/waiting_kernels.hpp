// Kernels of another library that wait for other ranks. A GPU-aware MPI has waits of its own between GPUs,
// and each could block the other, so MPI is given GPU memory only while no such kernel is queued.
#pragma once

#include <halocline/detail/core/process_state.hpp>
#include <halocline/detail/core/vector.hpp>

#include <mutex>

namespace halocline::detail {

// Listed for as long as it lives.
class WaitingKernels : Immovable {
 public:
  WaitingKernels(void* owner, bool (*finished)(void* owner)) : owner_(owner), finished_(finished) {
    const std::lock_guard lock(all().mutex);
    all().members.push_back(this);
  }
  ~WaitingKernels() {
    const std::lock_guard lock(all().mutex);
    all().members.erase(this);
  }

  // For all plans of this process.
  static bool all_finished() {
    const std::lock_guard lock(all().mutex);
    for (const WaitingKernels* member : all().members) {
      if (!member->finished_(member->owner_)) return false;
    }
    return true;
  }

 private:
  struct All {
    std::mutex mutex;
    Vector<const WaitingKernels*> members;
  };
  static All& all() { return process_wide<All>(); }

  void* owner_;
  bool (*finished_)(void*);
};

}  // namespace halocline::detail
