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

class NcclBuffer : Immovable {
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

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(memory_); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool is_registered() const { return nccl_ != nullptr; }
  void mark_captured() { captured_ = true; }

 private:
  struct Block {
    int gpu;
    bool is_registered;
    std::size_t bytes;
    void* memory;
  };
  struct Kept {
    std::mutex mutex;
    Vector<Block> blocks;
  };

  void allocate() {
    if (nccl_) {
      HALOCLINE_NCCL(ncclMemAlloc(&memory_, bytes_));
      return;
    }
    // A plan that is never captured needs none of this memory, so some is allocated during the first capture.
    const gpu::RelaxedCapture allows_allocation(true);
    HALOCLINE_CUDA(cudaMalloc(&memory_, bytes_));
  }

  bool reuse_kept() {
    auto& kept = process_wide<Kept>();
    const std::lock_guard lock(kept.mutex);
    const Block* smallest = nullptr;
    for (const Block& block : kept.blocks) {
      const bool fits =
          block.gpu == device_.ordinal() && block.is_registered == is_registered() && block.bytes >= bytes_;
      if (fits && (smallest == nullptr || block.bytes < smallest->bytes)) smallest = &block;
    }
    if (smallest == nullptr) return false;
    bytes_ = smallest->bytes;
    memory_ = smallest->memory;
    kept.blocks.erase(smallest, smallest + 1);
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
      kept.blocks.push_back({device_.ordinal(), is_registered(), bytes_, memory_});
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
