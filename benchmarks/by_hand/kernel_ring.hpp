// Rings as one kernel on another library's device interface. The data lands in one of two alternating buffers
// and stays there, so these do less than a Transfer, which delivers to the same place each time.
#pragma once

#include <halocline/core/buffer.hpp>

#include <algorithm>

#include "exchange.hpp"
#include "job.hpp"

struct ncclComm;

namespace halocline::bench {

/// The memory of each rank, which is the same size on all: its outbox, the two inboxes and the flags. A box
/// has a message for each way round the ring. Block k of a way pairs with block k of the neighbour.
struct RingLayout {
  static constexpr std::size_t flag_stride = 128;

  RingLayout(const Job& job, std::size_t message_bytes)
      : bytes(message_bytes), left((job.rank + job.size - 1) % job.size), right((job.rank + 1) % job.size) {
    const std::size_t most = std::max(1, 128 / job.size);
    while (2 * blocks <= most && bytes % (2 * blocks * 16) == 0 && bytes / blocks > 8192) blocks *= 2;
  }

  [[nodiscard]] HALOCLINE_HOST_DEVICE std::size_t inbox(std::uint64_t epoch) const {
    return (1 + epoch % 2) * 2 * bytes;
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::size_t flag(unsigned block) const {
    return 6 * bytes + block * flag_stride;
  }
  [[nodiscard]] std::size_t size() const { return flag(2 * blocks); }
  [[nodiscard]] unsigned threads() const { return bytes > 1024 ? 512 : 64; }

  std::size_t bytes;    ///< Of one message: a multiple of 16.
  unsigned blocks = 1;  ///< For each way.
  int left;
  int right;
};

/// Making and destroying one are collective.
class KernelRing : public Exchange {
 public:
  /// What goes to the left, and then what goes to the right.
  [[nodiscard]] Span<std::uint64_t> outbox() const { return words(0); }
  /// Of the last run. It waits for the stream.
  [[nodiscard]] Span<std::uint64_t> inbox() const {
    return words(layout_.inbox(epochs_.to_host(job_.stream).front()));
  }

 protected:
  KernelRing(const Job& job, std::size_t bytes)
      : job_(job), layout_(job, bytes), epochs_(job.device, 2 * layout_.blocks) {}

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const RingLayout& layout() const { return layout_; }
  /// One for each block, on the GPU.
  [[nodiscard]] std::uint64_t* epochs() { return epochs_.data(); }

  /// Collective. Zeroes the memory before any rank writes to it.
  void clear() const {
    detail::zero_bytes(job_.device, job_.stream, memory(), layout_.size());
    synchronize(job_.device, job_.stream);
    MPI_Barrier(job_.mpi);
  }

 private:
  [[nodiscard]] virtual std::byte* memory() const = 0;
  [[nodiscard]] Span<std::uint64_t> words(std::size_t offset) const {
    return {reinterpret_cast<std::uint64_t*>(memory() + offset), 2 * layout_.bytes / sizeof(std::uint64_t)};
  }

  Job job_;
  RingLayout layout_;
  Buffer<std::uint64_t> epochs_;
};

/// Both throw SetupError on all ranks where that library cannot run.
std::unique_ptr<KernelRing> nccl_device_ring(const Job& job, ncclComm* comm, std::size_t bytes);
/// `library` keeps NVSHMEM running from one ring to the next. It starts empty.
std::unique_ptr<KernelRing> nvshmem_ring(const Job& job, std::shared_ptr<void>& library, std::size_t bytes);

}  // namespace halocline::bench
