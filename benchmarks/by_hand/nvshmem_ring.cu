#include "by_hand/kernel_ring.hpp"

#ifdef HALOCLINE_BENCH_HAS_NVSHMEM

#include <nvshmem.h>
#include <nvshmemx.h>

#include "by_hand/flags.cuh"

namespace halocline::bench {
namespace {

// NVSHMEM's own wait has no bound.
__global__ void __launch_bounds__(512) ring_step(std::byte* memory, RingLayout ring, std::uint64_t* epochs) {
  const std::uint64_t epoch = epochs[blockIdx.x] + 1;
  const std::size_t slice = ring.bytes / ring.blocks;
  auto* flag = reinterpret_cast<std::uint64_t*>(memory + ring.flag(blockIdx.x));
  nvshmemx_putmem_signal_nbi_block(memory + ring.inbox(epoch) + blockIdx.x * slice,
                                   memory + blockIdx.x * slice, slice, flag, epoch, NVSHMEM_SIGNAL_SET,
                                   blockIdx.x < ring.blocks ? ring.left : ring.right);
  __syncthreads();
  if (threadIdx.x != 0) return;
  await_at_least(*flag, epoch);
  epochs[blockIdx.x] = epoch;
}

class NvshmemRing final : public KernelRing {
 public:
  NvshmemRing(const Job& of, std::size_t bytes)
      : KernelRing(of, bytes), memory_(static_cast<std::byte*>(nvshmem_malloc(layout().size()))) {
    if (memory_ == nullptr) throw SetupError("NVSHMEM's heap is too small: raise NVSHMEM_SYMMETRIC_SIZE");
    clear();
  }

  ~NvshmemRing() override {
    if (!may_communicate()) return;
    cudaStreamSynchronize(job().stream);
    nvshmem_free(memory_);
  }

  void run(Stream stream) override {
    ring_step<<<2 * layout().blocks, layout().threads(), 0, stream>>>(memory_, layout(), epochs());
    HALOCLINE_CUDA(cudaGetLastError());
  }

  [[nodiscard]] Description describe() const override { return {"NVSHMEM", true, 0}; }

 private:
  [[nodiscard]] std::byte* memory() const override { return memory_; }

  std::byte* memory_;
};

}  // namespace

std::unique_ptr<KernelRing> nvshmem_ring(const Job& job, std::shared_ptr<void>& library, std::size_t bytes) {
  if (!library) {
    const auto comm = std::make_shared<MPI_Comm>(job.mpi);
    nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
    attributes.mpi_comm = comm.get();
    if (nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, &attributes) != 0)
      throw SetupError("NVSHMEM does not start");
    library = {comm.get(), [comm](void*) {
                 if (may_communicate()) nvshmem_finalize();
               }};
  }
  return std::make_unique<NvshmemRing>(job, bytes);
}

}  // namespace halocline::bench

#else

std::unique_ptr<halocline::bench::KernelRing> halocline::bench::nvshmem_ring(
    const Job& /*job*/, std::shared_ptr<void>& /*library*/, std::size_t /*bytes*/) {
  throw SetupError("this program was built without NVSHMEM: set NVSHMEM_ROOT for CMake");
}

#endif
