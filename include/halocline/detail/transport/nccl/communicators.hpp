// The NCCL communicators of this process: one for each of its GPU ranks.
#pragma once

#include <halocline/comm/communicator_options.hpp>
#include <halocline/detail/core/variables.hpp>
#include <halocline/detail/group/process_group.hpp>

#if HALOCLINE_HAS_NCCL
#include <nccl.h>
#define HALOCLINE_NCCL(call) ::halocline::detail::check_nccl((call), #call, __FILE__, __LINE__)
#else
#define HALOCLINE_NCCL(call) ::halocline::detail::misuse("this program was built without NCCL")
#endif

namespace halocline::detail {

#if HALOCLINE_HAS_NCCL
[[noreturn, gnu::noinline]] inline void fail_nccl(ncclResult_t status, std::string_view call,
                                                  const char* file, int line) {
  throw NcclError(cat(call.substr(0, call.find('(')), " failed: ", ncclGetErrorString(status), ": ",
                      ncclGetLastError(nullptr), " at ", file, ":", line));
}

inline void check_nccl(ncclResult_t status, const char* call, const char* file, int line) {
  if (status != ncclSuccess && status != ncclInProgress) fail_nccl(status, call, file, line);
}
#endif

// As NCCL_VERSION_CODE has it, for the library that is loaded; 0 without NCCL.
inline int nccl_version() {
  int version = 0;
#if HALOCLINE_HAS_NCCL
  ncclGetVersion(&version);
#endif
  return version;
}

// Empty without NCCL.
inline std::string nccl_version_text() {
  const int code = nccl_version();
  return code == 0 ? "" : cat(code / 10000, ".", code / 100 % 100, ".", code % 100);
}

inline bool nccl_allows_shared_gpus() {
  constexpr int first_version = 23003;
  return nccl_version() >= first_version && env("NCCL_MULTI_RANK_GPU_ENABLE") == "1";
}

class NcclCommunicators {
 public:
  // Takes the application's communicators, which stay the application's to destroy.
  explicit NcclCommunicators(std::vector<NcclHandle> adopted) : handles_(std::move(adopted)) {}

  // Collective. The GPU ranks are numbered in their order, `first` being the number of this process's first.
  NcclCommunicators(const Control& control, const std::vector<Device>& devices, [[maybe_unused]] int first,
                    [[maybe_unused]] int size)
      : handles_(devices.size()), owned_(true) {
#if HALOCLINE_HAS_NCCL
    const bool has_gpu = std::any_of(devices.begin(), devices.end(), [](Device d) { return d.is_gpu(); });
    ncclUniqueId id{};
    control.collectively([&] {
      if (has_gpu && first == 0) HALOCLINE_NCCL(ncclGetUniqueId(&id));
    });
    // Only one process has the id, and the others zeros. Some MPIs leave part of a broadcast to their next
    // call, which would not come while NCCL blocks; the barrier is that call.
    control.all_reduce(&id, sizeof id, MPI_BYTE, MPI_BOR);
    control.barrier();
    control.collectively([&] {
      control.blocking([&] {
        if (!has_gpu) return;
        group([&] {
          for (std::size_t i = 0; i < devices.size(); ++i) {
            if (!devices[i].is_gpu()) continue;
            const DeviceGuard guard(devices[i]);
            HALOCLINE_NCCL(ncclCommInitRank(&handles_[i], size, id, first++));
          }
        });
      });
    });
#else
    control.agree("this program was built without NCCL");
#endif
  }

  ~NcclCommunicators() { end(job_failed); }
  NcclCommunicators(const NcclCommunicators&) = delete;
  NcclCommunicators& operator=(const NcclCommunicators&) = delete;

  [[nodiscard]] NcclHandle operator[](int local) const { return handles_[static_cast<std::size_t>(local)]; }

  // Makes the calls of `post` as one group, which is closed even if they throw. On return the work is on
  // its streams, also with a non-blocking communicator.
  template <class ProcessStatus>
  void group([[maybe_unused]] ProcessStatus post) const {
#if HALOCLINE_HAS_NCCL
    HALOCLINE_NCCL(ncclGroupStart());
    try {
      post();
    } catch (...) {
      ncclGroupEnd();
      throw;
    }
    ncclResult_t status = ncclGroupEnd();
    if (status == ncclInProgress) spin_until([&] { return (status = state()) != ncclInProgress; });
    check_nccl(status, "ncclGroupEnd", __FILE__, __LINE__);
#endif
  }

  // Network errors show nowhere else: the stream just never finishes.
  [[nodiscard]] std::string asynchronous_error() const {
#if HALOCLINE_HAS_NCCL
    const ncclResult_t status = ended_ ? ncclSuccess : state();
    if (status != ncclSuccess && status != ncclInProgress) return cat("NCCL: ", ncclGetErrorString(status));
#endif
    return {};
  }

  // Destroying waits for the other ranks of the node, and aborting can hang too. So threads do it, and are
  // left behind if they take too long.
  void end([[maybe_unused]] bool abort) {
    if (!owned_ || ended_.exchange(true)) return;
#if HALOCLINE_HAS_NCCL
    const auto running = std::make_shared<std::atomic<int>>(0);
    for (NcclHandle handle : handles_) {
      if (handle == nullptr) continue;
      ++*running;
      std::thread([handle, abort, running] {
        // A new thread starts on GPU 0, and would open it. This fails once CUDA has been unloaded.
        int ordinal = 0;
        if (ncclCommCuDevice(handle, &ordinal) == ncclSuccess && cudaSetDevice(ordinal) == cudaSuccess) {
          abort ? ncclCommAbort(handle) : ncclCommDestroy(handle);
        }
        --*running;
      }).detach();
    }
    const double deadline = seconds_now() + (abort ? 1 : 5);
    while (*running > 0 && seconds_now() < deadline) usleep(1000);
#endif
  }

 private:
#if HALOCLINE_HAS_NCCL
  [[nodiscard]] ncclResult_t state() const {
    for (NcclHandle handle : handles_) {
      ncclResult_t status = ncclSuccess;
      if (handle != nullptr) ncclCommGetAsyncError(handle, &status);
      if (status != ncclSuccess) return status;
    }
    return ncclSuccess;
  }
#endif

  std::vector<NcclHandle> handles_;
  bool owned_ = false;
  std::atomic<bool> ended_{false};
};

}  // namespace halocline::detail
