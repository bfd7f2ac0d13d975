// Where the cells of a field lie in its array.
#pragma once

#include <halocline/core/components.hpp>
#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/decomposition/wide_axes.hpp>

#include <optional>

namespace halocline::detail {

// What an array tells of itself.
struct ArrayShape {
  std::optional<WideIndex> strides{};
  std::optional<WideIndex> extents{};
  std::optional<std::uint64_t> size{};
  std::uint64_t pitch = 0;  // in bytes
  std::uint64_t rows = 0;   // of a plane
  std::optional<std::int64_t> component_stride{};
};

// The cells that an array is to hold.
struct FieldCells {
  int axes;
  WideBox box;
  Order order;
  std::int64_t element_size;
  Components components{};
};

// All numbers count elements.
struct FieldStrides {
  WideIndex cells{};
  std::int64_t components = 0;
  std::int64_t span = 0;  // from the first element to the last, padding included
};

// The strides of `cells` in an array. Throws UsageError if it cannot hold them.
FieldStrides strides_in(const ArrayShape& shape, const FieldCells& cells);

// An array to allocate. All numbers count elements.
struct PaddedArray {
  std::size_t size = 0;
  std::int64_t lead = 0;  // before the first ghost cell
  FieldStrides strides{};
};

// See FieldOptions::row_alignment.
PaddedArray pad_rows(const FieldCells& cells, std::size_t alignment);

}  // namespace halocline::detail
