#include "stress_kernels.hpp"

#include <halocline/core/for_each.hpp>

namespace testing {
namespace {

HALOCLINE_HOST_DEVICE std::uint32_t word(int sender, std::uint32_t step, std::int64_t i) {
  const std::uint32_t x = (static_cast<std::uint32_t>(i) + step * 0x9e3779b9U) * 0x85ebca6bU +
                          static_cast<std::uint32_t>(sender) * 0xc2b2ae35U;
  return x ^ (x >> 15U);
}

#ifdef __CUDACC__
__global__ void do_nothing() {}
#endif

}  // namespace

void take_whole_multiprocessors([[maybe_unused]] halocline::Stream stream) {
#ifdef __CUDACC__
  int bytes = 0;
  HALOCLINE_CUDA(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                        halocline::detail::gpu::current()));
  HALOCLINE_CUDA(cudaFuncSetAttribute(do_nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  do_nothing<<<300, 1024, static_cast<std::size_t>(bytes), stream.get()>>>();
  HALOCLINE_CUDA(cudaGetLastError());
#endif
}

void advance(halocline::Device device, halocline::Stream stream, const Lanes& lanes) {
  // The CPU gives each thread a run of words, and the GPU interleaves them.
  const bool interleave = device.is_gpu();
  halocline::for_each(device, stream, lanes.threads, [=] HALOCLINE_HOST_DEVICE(std::int64_t thread) {
    const std::uint32_t step = lanes.steps[thread]++;
#ifdef __CUDA_ARCH__
    const std::uint32_t luck = word(lanes.rank, step, -1);
    if (thread == 0 && luck % 64 == 0) __nanosleep(luck % 30'000);
#endif
    const auto each = [&](std::int64_t count, auto visit) {
      const std::int64_t run = count / lanes.threads + 1;
      for (std::int64_t k = 0; k < run; ++k) {
        const std::int64_t i = interleave ? thread + k * lanes.threads : thread * run + k;
        if (i < count) visit(i);
      }
    };
    for (const Lane& lane : lanes.lanes) {
      each(step > 0 ? lane.in_count : 0, [&](std::int64_t i) {
        if (lane.in[i] != word(lane.sender, step - 1, i)) ++lanes.wrong[thread];
      });
      each(lane.out_count, [&](std::int64_t i) { lane.out[i] = word(lanes.rank, step, i); });
    }
  });
}

}  // namespace testing
