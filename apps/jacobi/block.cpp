#include "jacobi/block.hpp"

#include <algorithm>

#include "common/cuda_calls.hpp"
#include "jacobi/rounding.hpp"

namespace jacobi {
namespace {

constexpr int cache_line = 128;

// Everything but the physical boundary, in local indices.
hc::Box<2> moving_cells(const Problem& problem, const hc::Box<2>& owned) {
  const std::int64_t inset = problem.periodic() ? -max_depth : 1;
  const hc::Box<2> moving{{inset, 1}, {problem.cells()[0] - inset, problem.nx - 1}};
  return moving.shifted(hc::Index<2>{} - owned.begin);
}

}  // namespace

Layout::Layout(const hc::Box<2>& owned, const hc::Index<2>& ghosts, int item_bytes)
    : stored{hc::Index<2>{} - ghosts, owned.end - owned.begin + ghosts},
      pitch(round_up(ghosts[1], cache_line / item_bytes) + round_up(stored.end[1], cache_line / item_bytes)),
      origin(ghosts[0] * pitch + round_up(ghosts[1], cache_line / item_bytes)),
      size(stored.extent(0) * pitch) {}

template <class T>
Block<T>::Block(const Problem& problem, hc::Device device, const hc::Box<2>& owned,
                const hc::Index<2>& ghosts)
    : device_(device), owned_(owned), layout_(owned, ghosts, sizeof(T)) {
  for (int array = 0; array < problem.arrays(); ++array) arrays_[array] = hc::Buffer<T>(device, layout_.size);
  if (device.is_gpu()) load_kernels<T>(device, problem.has_source());

  // The smaller weight is taken from the larger, so that the four add up to exactly 1 after rounding.
  const double along_x = problem.inverse_square_spacing(1);
  const double along_y = problem.inverse_square_spacing(0);
  const auto larger = static_cast<T>(std::max(along_x, along_y) / problem.diagonal());
  pass_.weight_x = along_x >= along_y ? larger : T{0.5} - larger;
  pass_.weight_y = T{0.5} - pass_.weight_x;
  pass_.source = problem.has_source() ? origin(source_array) : nullptr;
  pass_.pitch = static_cast<int>(layout_.pitch);
  pass_.stored = Rect::of(layout_.stored);
  pass_.moving = Rect::of(moving_cells(problem, owned));
  pass_.owned = Rect::of({{}, owned.end - owned.begin});
}

template <class T>
hc::View<T, 2> Block<T>::view(int array) {
  const hc::Index<2>& first = layout_.stored.begin;
  return {origin(array) + first[0] * layout_.pitch + first[1], layout_.stored, {layout_.pitch, 1}};
}

template <class T>
void Block<T>::copy_rows(hc::Stream stream, const hc::Box<2>& box, const T* from, std::int64_t from_pitch,
                         T* to, std::int64_t to_pitch) {
  if (box.empty()) return;
  if (!device_.is_gpu() || box.extent(0) == 1) {
    const auto width = static_cast<std::size_t>(box.extent(1));
    for (std::int64_t y = 0; y < box.extent(0); ++y) {
      hc::copy(device_, stream, hc::Span(from + y * from_pitch, width), hc::Span(to + y * to_pitch, width));
    }
  } else {
    const hc::DeviceGuard guard(device_);
    CHECK_CUDA(cudaMemcpy2DAsync(to, to_pitch * sizeof(T), from, from_pitch * sizeof(T),
                                 box.extent(1) * sizeof(T), box.extent(0), cudaMemcpyDefault, stream));
  }
  hc::synchronize(device_, stream);
}

template <class T>
void Block<T>::upload(hc::Stream stream, int array, const hc::Box<2>& box, const T* values) {
  copy_rows(stream, box, values, box.extent(1), cell(array, box.begin), layout_.pitch);
}

template <class T>
std::vector<T> Block<T>::download(hc::Stream stream, int array, const hc::Box<2>& box) {
  std::vector<T> values(static_cast<std::size_t>(box.size()));
  copy_rows(stream, box, cell(array, box.begin), layout_.pitch, values.data(), box.extent(1));
  return values;
}

template <class T>
std::vector<T> Block<T>::download_solution(hc::Stream stream, int array, const hc::Box<2>& box) {
  std::vector<T> values = download(stream, array, box);
  for (T& value : values) value = static_cast<T>(scale_.from_array(value));
  return values;
}

template <class T>
void Block<T>::copy_values(hc::Stream stream) {
  const auto count = static_cast<std::size_t>(owned_.size());
  hc::copy(device_, stream, hc::Span(arrays_[0].data(), count), hc::Span(arrays_[1].data(), count));
}

template <class T>
void Block<T>::clear_values(hc::Stream stream) {
  common::set_to_zero(device_, stream, arrays_[0].span());
}

template <class T>
void Block<T>::run_pass(hc::Stream stream, int from, int iterations, std::span<const hc::Box<2>> regions,
                        double* sums) {
  pass_.from = origin(from);
  pass_.to = origin(1 - from);
  pass_.iterations = iterations;
  pass_.sums = sums;
  jacobi::run_pass(device_, stream, pass_, regions);
}

template class Block<float>;
template class Block<double>;

}  // namespace jacobi
