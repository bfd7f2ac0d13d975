// One rank's part of the arrays, laid out as the kernels need it.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/core/view.hpp>

#include <array>
#include <span>
#include <vector>

#include "jacobi/kernels/pass.hpp"
#include "jacobi/problem.hpp"
#include "jacobi/scale.hpp"

namespace jacobi {

/// The index of the right-hand side among a block's arrays; 0 and 1 take turns as the old and the new values.
inline constexpr int source_array = 2;

/// Rows start at a cache line.
struct Layout {
  Layout(const hc::Box<2>& owned, const hc::Index<2>& ghosts, int item_bytes);

  hc::Box<2> stored;  ///< local indices of the owned and the ghost cells
  std::int64_t pitch;
  std::int64_t origin;  ///< the element of the first owned cell
  std::int64_t size;
};

template <class T>
class Block {
 public:
  /// `owned` is in the grid's indices. All values start at zero.
  Block(const Problem& problem, hc::Device device, const hc::Box<2>& owned, const hc::Index<2>& ghosts);

  [[nodiscard]] hc::Device device() const { return device_; }
  [[nodiscard]] const hc::Box<2>& owned() const { return owned_; }
  [[nodiscard]] hc::View<T, 2> view(int array);

  [[nodiscard]] const Scale& scale() const { return scale_; }
  void set_scale(const Scale& scale) { scale_ = scale; }

  /// Copies a box of cells, in the grid's indices, from the host as they are. Waits for `stream`.
  void upload(hc::Stream stream, int array, const hc::Box<2>& box, const T* values);
  /// The values of a box of owned or ghost cells, as they are. Waits for `stream`.
  [[nodiscard]] std::vector<T> download(hc::Stream stream, int array, const hc::Box<2>& box);
  /// The same, with their unit and level.
  [[nodiscard]] std::vector<T> download_solution(hc::Stream stream, int array, const hc::Box<2>& box);

  /// Queues a plain copy of as many values as the block owns, from array 0 to array 1.
  void copy_values(hc::Stream stream);
  void clear_values(hc::Stream stream);

  /// Queues `iterations` iterations from array `from` to the other, over `regions` in local indices.
  void run_pass(hc::Stream stream, int from, int iterations, std::span<const hc::Box<2>> regions,
                double* sums);

 private:
  [[nodiscard]] T* origin(int array) { return arrays_[array].data() + layout_.origin; }
  [[nodiscard]] T* cell(int array, const hc::Index<2>& index) { return &view(array)[index - owned_.begin]; }
  void copy_rows(hc::Stream stream, const hc::Box<2>& box, const T* from, std::int64_t from_pitch, T* to,
                 std::int64_t to_pitch);

  hc::Device device_;
  hc::Box<2> owned_;
  Layout layout_;
  std::array<hc::Buffer<T>, 3> arrays_;
  Pass<T> pass_;
  Scale scale_;
};

}  // namespace jacobi
