// The NCCL communicators of this process: one for each of its GPU ranks.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/transport/nccl/teardown.hpp>

namespace halocline::detail {

class NcclCommunicators : Immovable {
 public:
  // Takes the application's communicators, which stay the application's to destroy.
  NcclCommunicators(Vector<Device> devices, Vector<NcclHandle> adopted)
      : devices_(std::move(devices)), handles_(std::move(adopted)), shared_(true) {}

  // Has no communicators until start().
  explicit NcclCommunicators(Vector<Device> devices)
      : devices_(std::move(devices)), handles_(devices_.size()), owned_(true) {}

  ~NcclCommunicators() { end(job_has_failed() || !complete_); }

  // Collective.
  void start([[maybe_unused]] const Context& context) {
#if HALOCLINE_HAS_NCCL
    const Device gpu = context.first_gpu();
    ncclUniqueId id{};
    context.group.collectively([&] {
      const DeviceGuard guard(gpu);
      if (gpu.is_gpu() && context.gpu_rank(0) == 0) HALOCLINE_NCCL(ncclGetUniqueId(&id));
    });
    // Only one process has the id, and the others zeros. Some MPIs leave part of a broadcast to their next
    // call, which would not come while NCCL blocks; the barrier is that call.
    context.group.all_reduce(&id, sizeof id, MPI_BYTE, MPI_BOR);
    context.group.barrier();
    context.group.call_collective([&] {
      if (!gpu.is_gpu()) return;
      group(gpu, [&] {
        for (int local = 0; local < context.local_size(); ++local) {
          if (!context.device(local).is_gpu()) continue;
          const DeviceGuard guard(context.device(local));
          HALOCLINE_NCCL(
              ncclCommInitRank(&handles_[local], context.gpu_ranks(), id, context.gpu_rank(local)));
        }
      });
    });
    complete_ = true;
#endif
  }

  [[nodiscard]] NcclHandle operator[](int local) const { return handles_[local]; }

  // The application is given a handle, and may from now on be inside NCCL without our knowledge.
  void share() {
    const std::lock_guard lock(mutex_);
    shared_ = true;
  }

  // Only one thread may be inside a communicator: even ncclCommGetAsyncError joins and deletes the job of a
  // non-blocking group, without a lock. So every call on a handle holds this.
  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

  // Makes the calls of `post` as one group, which is closed even if they throw. On return the work is on its
  // streams, also with a non-blocking communicator. NCCL would open whichever GPU is current, hence `gpu`.
  template <class Post>
  void group(Device gpu, [[maybe_unused]] Post post) {
    const DeviceGuard guard(gpu);
    const auto inside = lock();
#if HALOCLINE_HAS_NCCL
    HALOCLINE_NCCL(ncclGroupStart());
    try {
      post();
    } catch (...) {
      ncclGroupEnd();
      throw;
    }
    ncclResult_t status = ncclGroupEnd();
    if (status == ncclInProgress) spin_until([&] { return (status = state()) != ncclInProgress; }, [] {});
    check_nccl(status, "ncclGroupEnd", __FILE__, __LINE__);
#endif
  }

  // For the watchdog. Network errors show nowhere else: the stream just never finishes. It does not ask while
  // another thread is, or may be, inside NCCL; the timeout then reports the stall.
  [[nodiscard]] std::string asynchronous_error() {
#if HALOCLINE_HAS_NCCL
    const std::unique_lock inside(mutex_, std::try_to_lock);
    const ncclResult_t status = !inside || ended_ || shared_ ? ncclSuccess : state();
    if (status != ncclSuccess && status != ncclInProgress) return cat("NCCL: ", ncclGetErrorString(status));
#endif
    return {};
  }

  void end(bool abort) {
    if (!owned_ || ended_.exchange(true)) return;
    Vector<std::pair<NcclHandle, Device>> living;
    for (std::size_t i = 0; i < handles_.size(); ++i) {
      if (handles_[i] != nullptr) living.emplace_back(handles_[i], devices_[i]);
    }
    NcclTeardown::end(living, abort);
  }

 private:
#if HALOCLINE_HAS_NCCL
  // A failure of any handle comes before another's "in progress".
  [[nodiscard]] ncclResult_t state() const {
    ncclResult_t result = ncclSuccess;
    for (NcclHandle handle : handles_) {
      ncclResult_t status = ncclSuccess;
      const ncclResult_t asked = handle == nullptr ? ncclSuccess : ncclCommGetAsyncError(handle, &status);
      if (asked != ncclSuccess) return asked;
      if (status != ncclSuccess && status != ncclInProgress) return status;
      if (status == ncclInProgress) result = status;
    }
    return result;
  }
#endif

  Vector<Device> devices_;
  Vector<NcclHandle> handles_;  // by local rank; null on the CPU
  std::mutex mutex_;
  bool owned_ = false;
  bool complete_ = false;  // all ranks have theirs
  bool shared_ = false;
  std::atomic<bool> ended_{false};
};

}  // namespace halocline::detail
