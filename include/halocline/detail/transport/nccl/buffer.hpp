// Memory that NCCL allocates and has registered, between which it copies without buffers of its own.
#pragma once

#include <halocline/detail/transport/nccl/communicators.hpp>

#include <map>
#include <mutex>

namespace halocline::detail {

class NcclBuffer {
 public:
  NcclBuffer(Device device, std::shared_ptr<NcclCommunicators> nccl, int local, std::size_t bytes)
      : device_(device), nccl_(std::move(nccl)), local_(local), bytes_(bytes) {
    const DeviceGuard guard(device_);
    if (!reuse_kept()) HALOCLINE_NCCL(ncclMemAlloc(&memory_, bytes));
    try {
      HALOCLINE_NCCL(ncclCommRegister((*nccl_)[local_], memory_, bytes_, &registration_));
    } catch (const Error&) {
      release();
      throw;
    }
  }
  ~NcclBuffer() { release(); }
  NcclBuffer(const NcclBuffer&) = delete;
  NcclBuffer& operator=(const NcclBuffer&) = delete;

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(memory_); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // NCCL registers what a graph uses by its address, and forgets it only some calls after the graph is gone.
  // New memory at that address would meanwhile be taken for the old, and get none of its data. So memory that
  // has been captured is never freed, only used again.
  void mark_captured() { captured_ = true; }

 private:
  struct Kept {
    std::mutex mutex;
    std::multimap<std::pair<int, std::size_t>, void*> by_gpu_and_size;
  };
  static Kept& kept() {
    static auto* const all = new Kept;
    return *all;
  }

  bool reuse_kept() {
    const std::lock_guard lock(kept().mutex);
    auto& blocks = kept().by_gpu_and_size;
    const auto smallest = blocks.lower_bound({device_.ordinal(), bytes_});
    if (smallest == blocks.end() || smallest->first.first != device_.ordinal()) return false;
    bytes_ = smallest->first.second;
    memory_ = smallest->second;
    blocks.erase(smallest);
    captured_ = true;
    return true;
  }

  void release() noexcept {
#if HALOCLINE_HAS_NCCL
    if (job_failed) return;
    if (registration_ != nullptr) ncclCommDeregister((*nccl_)[local_], registration_);
    if (captured_) {
      const std::lock_guard lock(kept().mutex);
      kept().by_gpu_and_size.emplace(std::pair(device_.ordinal(), bytes_), memory_);
    } else {
      ncclMemFree(memory_);
    }
#endif
  }

  Device device_;
  std::shared_ptr<NcclCommunicators> nccl_;
  int local_;
  std::size_t bytes_;
  void* memory_ = nullptr;
  void* registration_ = nullptr;
  bool captured_ = false;
};

}  // namespace halocline::detail
