// Chooses the kernel and the tiles for a pass.
#include "jacobi/kernels/pass.hpp"

#ifdef __CUDACC__
#include <algorithm>

#include "jacobi/kernels/deep_pass.cuh"
#include "jacobi/kernels/single_step.cuh"
#endif

namespace halocline::jacobi {

#ifdef __CUDACC__
namespace {

constexpr int single_rows = 4;
constexpr int single_warps = 8;
constexpr int deep_warps = 4;
constexpr int shallow = max_pass_depth / 2;

// The most blocks on a multiprocessor that leave enough registers for a pipeline.
constexpr int resident_blocks(bool poisson, int depth) {
  return (depth == shallow ? 4 : 3) - (poisson ? 1 : 0);
}

template <class T>
using Kernel = void (*)(Pass<T>, Tiling);

template <class T, bool poisson>
Kernel<T> kernel_for(int iterations) {
  if (iterations == 1) return single_step<T, poisson, single_rows, single_warps>;
  if (iterations <= shallow)
    return deep_pass<T, poisson, shallow, deep_warps, resident_blocks(poisson, shallow), 0>;
  return deep_pass<T, poisson, max_pass_depth, deep_warps, resident_blocks(poisson, max_pass_depth), 0>;
}

template <class T>
Kernel<T> kernel_for(bool poisson, int iterations) {
  return poisson ? kernel_for<T, true>(iterations) : kernel_for<T, false>(iterations);
}

// A tile computes 2 x depth rows more than it writes, so tiles are as tall as they can be while there are
// enough of them to fill the GPU.
int deep_tile_height(Device device, std::span<const Box<2>> regions, int width) {
  std::int64_t rows = 0;
  for (const Box<2>& region : regions) rows += region.extent(0) * ((region.extent(1) + width - 1) / width);
  const std::int64_t tiles = std::int64_t{detail::gpu::multiprocessors(device.ordinal())} * 8;
  return static_cast<int>(std::clamp<std::int64_t>((rows + tiles - 1) / tiles, 8, 128));
}

}  // namespace

template <class T>
void run_pass_on_gpu(Device device, Stream stream, const Pass<T>& pass, std::span<const Box<2>> regions) {
  const bool single = pass.iterations == 1;
  const int deep_width =
      pass.iterations <= shallow ? deep_tile_width<T, shallow> : deep_tile_width<T, max_pass_depth>;
  const int width = single ? warp_size * Cells<T>::count : deep_width;
  const int height = single ? single_rows : deep_tile_height(device, regions, width);
  const int warps = single ? single_warps : deep_warps;
  // Whole 32-byte sectors, so that no two warps write parts of one.
  const Tiling tiling(regions, width, height, 32 / sizeof(T));
  if (tiling.size() == 0) return;
  const DeviceGuard guard(device);
  const Kernel<T> kernel = kernel_for<T>(pass.source != nullptr, pass.iterations);
  kernel<<<(tiling.size() + warps - 1) / warps, warps * warp_size, 0, stream.get()>>>(pass, tiling);
  HALOCLINE_CUDA(cudaGetLastError());
}

template <class T>
void load_kernels(Device device, bool poisson) {
  const DeviceGuard guard(device);
  for (const int iterations : {1, shallow, max_pass_depth}) {
    cudaFuncAttributes attributes{};
    HALOCLINE_CUDA(cudaFuncGetAttributes(&attributes, kernel_for<T>(poisson, iterations)));
  }
}

#else

template <class T>
void run_pass_on_gpu(Device /*device*/, Stream /*stream*/, const Pass<T>& /*pass*/,
                     std::span<const Box<2>> /*regions*/) {
  detail::misuse("this program was built without CUDA");
}

template <class T>
void load_kernels(Device /*device*/, bool /*poisson*/) {
  detail::misuse("this program was built without CUDA");
}

#endif

template void run_pass_on_gpu(Device, Stream, const Pass<float>&, std::span<const Box<2>>);
template void run_pass_on_gpu(Device, Stream, const Pass<double>&, std::span<const Box<2>>);
template void load_kernels<float>(Device, bool);
template void load_kernels<double>(Device, bool);

}  // namespace halocline::jacobi
