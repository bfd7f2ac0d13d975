// Chooses the kernel and the tiles for a pass.
#include "jacobi/kernels/pass.hpp"

#include "common/cuda_calls.hpp"

#ifdef __CUDACC__
#include <algorithm>
#include <array>

#include "jacobi/kernels/deep_pass.cuh"
#include "jacobi/kernels/resident_pass.cuh"
#include "jacobi/kernels/single_step.cuh"
#include "jacobi/rounding.hpp"
#endif

namespace jacobi {

#ifdef __CUDACC__
namespace {

constexpr int single_rows = 4;
constexpr int single_warps = 8;
constexpr int deep_rows = 128;
constexpr int deep_warps = 4;
constexpr int band_rows = 8;

// Two resident blocks share a multiprocessor, and must do so without spilling registers.
template <class T>
constexpr int most_resident_warps(bool poisson) {
  return !poisson && sizeof(T) == sizeof(float) ? 16 : 8;
}

// Tiles start at whole sectors, so that no two warps write parts of one.
template <class T>
constexpr int sector = 32 / sizeof(T);

template <class T>
struct Kernels {
  using Kernel = void (*)(Pass<T>, Tiling);
  Kernel single;
  Kernel deep;
  Kernel resident;

  // More blocks of pipelines on a multiprocessor would spill registers.
  template <bool poisson>
  static Kernels of() {
    return {single_step<T, poisson, single_rows, single_warps>,
            deep_pass < T,
            poisson,
            max_pass_depth,
            deep_warps,
            poisson ? 2 : 3 >,
            resident_pass<T, poisson, band_rows, most_resident_warps<T>(poisson)>};
  }
  static Kernels of(bool poisson) { return poisson ? of<true>() : of<false>(); }
};

template <class T>
Tiling resident_tiling(std::span<const hc::Box<2>> regions, int iterations, int warps) {
  return {regions, warp_size * Cells<T>::count - 2 * resident_overlap<T>(iterations),
          warps * band_rows - 2 * iterations, sector<T>};
}

// The block size that leaves the busiest multiprocessor the fewest warps. Tall tiles overlap less, and short
// ones spread a small region over the GPU.
template <class T>
int resident_warps(const Pass<T>& pass, std::span<const hc::Box<2>> regions, int multiprocessors) {
  int best = 0;
  std::int64_t least = INT64_MAX;
  for (int warps = most_resident_warps<T>(pass.source != nullptr); warps >= 4; warps -= 4) {
    const std::int64_t load =
        warps * divide_up(resident_tiling<T>(regions, pass.iterations, warps).size(), multiprocessors);
    if (load < least) best = warps;
    least = std::min(least, load);
  }
  return best;
}

}  // namespace

template <class T>
void run_pass_on_gpu(hc::Device device, hc::Stream stream, const Pass<T>& pass,
                     std::span<const hc::Box<2>> regions) {
  const hc::DeviceGuard guard(device);
  const auto launch = [&](typename Kernels<T>::Kernel kernel, const Tiling& tiling, int tiles_per_block,
                          int warps) {
    if (tiling.size() == 0) return;
    kernel<<<divide_up(tiling.size(), tiles_per_block), warps * warp_size, 0, stream.get()>>>(pass, tiling);
    CHECK_CUDA(cudaGetLastError());
  };
  const Kernels<T> kernels = Kernels<T>::of(pass.source != nullptr);
  if (pass.iterations == 1) {
    launch(kernels.single, {regions, warp_size * Cells<T>::count, single_rows, sector<T>}, single_warps,
           single_warps);
    return;
  }
  // The pipeline repeats less work, but needs enough full tiles to occupy every multiprocessor.
  int multiprocessors = 0;
  CHECK_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device.ordinal()));
  constexpr int width = deep_tile_width<T, max_pass_depth>;
  std::int64_t cells = 0;
  for (const hc::Box<2>& region : regions) cells += region.size();
  if (pass.iterations == max_pass_depth &&
      cells / (width * deep_rows) >= pass.least_pipelines * multiprocessors) {
    launch(kernels.deep, {regions, width, deep_rows, sector<T>}, deep_warps, deep_warps);
    return;
  }
  const int warps = resident_warps(pass, regions, multiprocessors);
  launch(kernels.resident, resident_tiling<T>(regions, pass.iterations, warps), 1, warps);
}

template <class T>
void load_kernels(hc::Device device, bool poisson) {
  const hc::DeviceGuard guard(device);
  const Kernels<T> kernels = Kernels<T>::of(poisson);
  for (const auto kernel : std::array{kernels.single, kernels.deep, kernels.resident}) {
    cudaFuncAttributes attributes{};
    CHECK_CUDA(cudaFuncGetAttributes(&attributes, kernel));
  }
}

#else

template <class T>
void run_pass_on_gpu(hc::Device /*device*/, hc::Stream /*stream*/, const Pass<T>& /*pass*/,
                     std::span<const hc::Box<2>> /*regions*/) {
  common::misuse("this program was built without CUDA");
}

template <class T>
void load_kernels(hc::Device /*device*/, bool /*poisson*/) {
  common::misuse("this program was built without CUDA");
}

#endif

template void run_pass_on_gpu(hc::Device, hc::Stream, const Pass<float>&, std::span<const hc::Box<2>>);
template void run_pass_on_gpu(hc::Device, hc::Stream, const Pass<double>&, std::span<const hc::Box<2>>);
template void load_kernels<float>(hc::Device, bool);
template void load_kernels<double>(hc::Device, bool);

}  // namespace jacobi
