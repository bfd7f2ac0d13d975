#include "by_hand/kernel_ring.hpp"

#if HALOCLINE_HAS_NCCL
#include <nccl.h>
#endif

#if HALOCLINE_HAS_NCCL && NCCL_VERSION_CODE >= 22800 && __has_include(<nccl_device.h>)

#include <nccl_device.h>

#include "by_hand/flags.cuh"

namespace halocline::bench {
namespace {

__global__ void __launch_bounds__(512)
    ring_step(ncclWindow_t window, RingLayout ring, std::uint64_t* epochs) {
  constexpr int in_flight = 4;
  const std::uint64_t epoch = epochs[blockIdx.x] + 1;
  const int peer = blockIdx.x < ring.blocks ? ring.left : ring.right;
  const std::size_t slice = ring.bytes / ring.blocks;
  const auto* __restrict__ from = static_cast<const uint4*>(ncclGetLocalPointer(window, blockIdx.x * slice));
  auto* __restrict__ to =
      static_cast<uint4*>(ncclGetLsaPointer(window, ring.inbox(epoch) + blockIdx.x * slice, peer));
  const auto words = static_cast<unsigned>(slice / sizeof(uint4));
  for (unsigned first = threadIdx.x; first < words; first += in_flight * blockDim.x) {
    uint4 held[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      held[i] = first + i * blockDim.x < words ? from[first + i * blockDim.x] : uint4{};
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (first + i * blockDim.x < words) to[first + i * blockDim.x] = held[i];
    }
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  SystemFlag<std::uint64_t>(
      *static_cast<std::uint64_t*>(ncclGetLsaPointer(window, ring.flag(blockIdx.x), peer)))
      .store(epoch, cuda::memory_order_release);
  await_at_least(*static_cast<std::uint64_t*>(ncclGetLocalPointer(window, ring.flag(blockIdx.x))), epoch);
  epochs[blockIdx.x] = epoch;
}

class NcclDeviceRing final : public KernelRing {
 public:
  NcclDeviceRing(const Job& of, ncclComm_t comm, std::size_t bytes) : KernelRing(of, bytes), comm_(comm) {
    constexpr std::size_t page = 2 << 20;
    const std::size_t size = (layout().size() + page - 1) / page * page;
    void* block = nullptr;
    agree(ncclMemAlloc(&block, size) == ncclSuccess, "ncclMemAlloc failed");
    memory_ = {static_cast<std::byte*>(block), ncclMemFree};
    // Where NCCL has no symmetric memory, it may report success and give no window.
    const ncclResult_t status = ncclCommWindowRegister(comm, block, size, &window_, NCCL_WIN_COLL_SYMMETRIC);
    agree(status == ncclSuccess && window_ != nullptr, "NCCL has no symmetric memory here");
    agree(ncclTeamLsa(comm).nRanks == of.size, "NCCL's ranks cannot all reach each other's memory");
    clear();
  }

  ~NcclDeviceRing() override {
    if (!may_communicate()) return;
    cudaStreamSynchronize(job().stream);
    MPI_Barrier(job().mpi);
    ncclCommWindowDeregister(comm_, window_);
  }

  void run(Stream stream) override {
    ring_step<<<2 * layout().blocks, layout().threads(), 0, stream>>>(window_, layout(), epochs());
    HALOCLINE_CUDA(cudaGetLastError());
  }

  [[nodiscard]] Description describe() const override { return {"NCCL's device API", true, 0}; }

 private:
  [[nodiscard]] std::byte* memory() const override { return memory_.get(); }

  void agree(bool works, const char* otherwise) const {
    MPI_Allreduce(MPI_IN_PLACE, &works, 1, MPI_C_BOOL, MPI_LAND, job().mpi);
    if (!works) throw SetupError(otherwise);
  }

  ncclComm_t comm_;
  std::shared_ptr<std::byte> memory_;
  ncclWindow_t window_ = nullptr;
};

}  // namespace

std::unique_ptr<KernelRing> nccl_device_ring(const Job& job, ncclComm* comm, std::size_t bytes) {
  // The kernel reads a structure of NCCL's, whose layout comes from the headers.
  int version = 0;
  ncclGetVersion(&version);
  if (version / 100 != NCCL_VERSION_CODE / 100)
    throw SetupError(
        detail::cat("it was compiled for NCCL ", NCCL_VERSION_CODE, ", and ", version, " is loaded"));
  return std::make_unique<NcclDeviceRing>(job, comm, bytes);
}

}  // namespace halocline::bench

#else

std::unique_ptr<halocline::bench::KernelRing> halocline::bench::nccl_device_ring(const Job& /*job*/,
                                                                                 ncclComm* /*comm*/,
                                                                                 std::size_t /*bytes*/) {
  throw SetupError("this program was built without NCCL 2.28 or later");
}

#endif
