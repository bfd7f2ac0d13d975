// GPU memory that is safe to hand to NCCL in a graph.
//
// Unless NCCL_GRAPH_REGISTER is 0, a captured call registers its buffers, with the neighbour's GPU or with
// the network card. That goes wrong in two ways, both silent. Both ends must register alike, but inside a
// node only VMM memory is registered. And NCCL finds its records by address and keeps them beyond the graph,
// so new memory at an old address is taken for the old. Captured calls therefore get only buffers of this
// class, which are of one kind at both ends, and once captured are never freed, only used again.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/transport/nccl/communicators.hpp>

namespace halocline::detail {

class NcclBuffer {
 public:
  // With `nccl` it is VMM memory that is registered at once, between which NCCL copies without buffers of its
  // own. Without, it is plain.
  NcclBuffer(Device device, std::size_t bytes, std::shared_ptr<NcclCommunicators> nccl = {}, int local = 0)
      : device_(device),
        nccl_(std::move(nccl)),
        local_(local),
        bytes_(static_cast<std::size_t>(round_up(static_cast<std::int64_t>(bytes), Allocation::alignment))) {
    const DeviceGuard guard(device_);
    if (!reuse_kept()) allocate();
    if (!nccl_) return;
    try {
      const auto inside = nccl_->lock();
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
  [[nodiscard]] bool is_registered() const { return nccl_ != nullptr; }
  void mark_captured() { captured_ = true; }

 private:
  using Kind = std::pair<int, bool>;  // the GPU, and whether it is VMM memory
  struct Kept {
    std::mutex mutex;
    std::multimap<std::pair<Kind, std::size_t>, void*> by_kind_and_size;
  };

  [[nodiscard]] Kind kind() const { return {device_.ordinal(), is_registered()}; }

  void allocate() {
    if (nccl_) {
      HALOCLINE_NCCL(ncclMemAlloc(&memory_, bytes_));
      return;
    }
#if HALOCLINE_HAS_CUDA
    // A plan that is never captured needs none of this memory, so some is allocated during the first capture.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    HALOCLINE_CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
    const cudaError_t status = cudaMalloc(&memory_, bytes_);
    cudaThreadExchangeStreamCaptureMode(&mode);
    gpu::check(status, "cudaMalloc", __FILE__, __LINE__);
#endif
  }

  bool reuse_kept() {
    auto& kept = process_wide<Kept>();
    const std::lock_guard lock(kept.mutex);
    const auto smallest = kept.by_kind_and_size.lower_bound({kind(), bytes_});
    if (smallest == kept.by_kind_and_size.end() || smallest->first.first != kind()) return false;
    bytes_ = smallest->first.second;
    memory_ = smallest->second;
    kept.by_kind_and_size.erase(smallest);
    captured_ = true;
    return true;
  }

  void release() noexcept {
#if HALOCLINE_HAS_NCCL
    if (job_has_failed()) return;
    const gpu::ScopedDevice scope(device_.ordinal(), std::nothrow);
    if (registration_ != nullptr) {
      const auto inside = nccl_->lock();
      ncclCommDeregister((*nccl_)[local_], registration_);
    }
    if (captured_) {
      auto& kept = process_wide<Kept>();
      const std::lock_guard lock(kept.mutex);
      kept.by_kind_and_size.emplace(std::pair(kind(), bytes_), memory_);
    } else if (nccl_) {
      ncclMemFree(memory_);
    } else {
      HALOCLINE_CUDA_OK(cudaFree(memory_));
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
