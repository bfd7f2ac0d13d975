// Where the cells of a field lie in its array. Nothing here depends on the element's type but for its size,
// so it is compiled once for each number of dimensions.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/patterns/grid_options.hpp>

#include <optional>

namespace halocline::detail {

// What an array tells of itself.
template <int N>
struct ArrayShape {
  std::optional<Index<N>> strides{};
  std::optional<Index<N>> extents{};
  std::optional<std::int64_t> size{};
  std::int64_t pitch = 0;  // in bytes
  std::int64_t rows = 0;   // of a plane
};

// Each axis must step over the whole of every axis with a smaller stride.
template <int N>
void refuse_aliasing(const Index<N>& extents, const Index<N>& strides) {
  for (int axis = 0; axis < N; ++axis) {
    std::int64_t inner = 1;
    for (int other = 0; other < N; ++other) {
      if (other != axis && strides[other] <= strides[axis])
        inner += checked_product(extents[other] - 1, strides[other]);
    }
    if (extents[axis] > 1 && (strides[axis] < 1 || strides[axis] < inner)) {
      misuse("with the strides ", to_string(strides), ", in elements, the ", to_string(extents),
             " cells of a field, ghosts included, would overlap");
    }
  }
}

// Throws UsageError if the array cannot hold the cells `box`.
template <int N>
Index<N> strides_in(const ArrayShape<N>& shape, const Box<N>& box, Order order, std::int64_t element_size) {
  const Index<N> extents = box.end - box.begin;
  if (shape.extents && *shape.extents != extents) {
    misuse("an array of ", to_string(*shape.extents), " cannot be a field of ", to_string(extents),
           " cells, ghosts included");
  }
  if (shape.pitch % element_size != 0)
    misuse("a pitch of ", shape.pitch, " bytes is no multiple of the element's ", element_size);
  Index<N> strides;
  std::int64_t stride = 1;
  for (int step = 0; step < N; ++step) {
    const int axis = axis_by_speed<N>(order, step);
    const std::int64_t padded = step == 0 ? shape.pitch / element_size : step == 1 && N == 3 ? shape.rows : 0;
    strides[axis] = stride;
    stride = checked_product(stride, padded > 0 ? padded : extents[axis]);
  }
  strides = shape.strides.value_or(strides);
  refuse_aliasing(extents, strides);
  if (shape.size && *shape.size < View<char, N>(nullptr, box, strides).span_size()) {
    misuse("an array of ", *shape.size, " elements cannot be a field of ", to_string(extents),
           " cells, ghosts included");
  }
  return strides;
}

// An array to allocate. All numbers count elements.
template <int N>
struct PaddedArray {
  std::size_t size = 0;
  std::int64_t lead = 0;  // before the first ghost cell
  Index<N> strides{};
};

// See FieldOptions::row_alignment.
template <int N>
PaddedArray<N> pad_rows(const Box<N>& box, Order order, std::size_t element_size, std::size_t alignment) {
  if (alignment % element_size != 0 || alignment > Allocation::alignment ||
      (alignment & (alignment - 1)) != 0) {
    misuse("a row alignment of ", alignment,
           " is not a power of two up to 256 and a multiple of the element's ", element_size, " bytes");
  }
  const int fastest = axis_by_speed<N>(order, 0);
  const auto multiple = static_cast<std::int64_t>(alignment > 0 ? alignment / element_size : 1);
  const std::int64_t lead = round_up(-box.begin[fastest], multiple) + box.begin[fastest];
  const std::int64_t row = round_up(box.extent(fastest), multiple);
  std::int64_t cells = row;
  for (int axis = 0; axis < N; ++axis) cells = checked_product(cells, axis == fastest ? 1 : box.extent(axis));
  const auto bytes = static_cast<std::int64_t>(element_size);
  // The last row is padded too, so that whole vectors can be loaded at its end.
  return {static_cast<std::size_t>(cells + (lead > 0 ? multiple : 0)), lead,
          strides_in<N>({.pitch = checked_product(row, bytes)}, box, order, bytes)};
}

}  // namespace halocline::detail
