// Memory that NCCL allocates and has registered, between which it copies without buffers of its own.
#pragma once

#include <halocline/comm/nccl.hpp>

namespace halocline::detail {

class NcclBuffer {
 public:
  NcclBuffer(Device device, std::shared_ptr<NcclRanks> nccl, int local, std::size_t bytes)
      : device_(device), nccl_(std::move(nccl)), local_(local), bytes_(bytes) {
    const DeviceGuard guard(device_);
    HALOCLINE_NCCL(ncclMemAlloc(&memory_, bytes));
    try {
      HALOCLINE_NCCL(ncclCommRegister((*nccl_)[local_], memory_, bytes, &registration_));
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

 private:
  void release() noexcept {
#if HALOCLINE_HAS_NCCL
    if (job_failed) return;
    if (registration_ != nullptr) ncclCommDeregister((*nccl_)[local_], registration_);
    ncclMemFree(memory_);
#endif
  }

  Device device_;
  std::shared_ptr<NcclRanks> nccl_;
  int local_;
  std::size_t bytes_;
  void* memory_ = nullptr;
  void* registration_ = nullptr;
};

}  // namespace halocline::detail
