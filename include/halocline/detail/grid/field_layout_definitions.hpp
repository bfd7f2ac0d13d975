// The functions that field_layout.hpp declares.
#pragma once

#include <halocline/detail/grid/field_layout.hpp>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

// Each axis must step over the whole of every axis with a smaller stride. Returns the elements from the first
// cell to the last.
inline std::int64_t check_strides(const AnyIndex& extents, const AnyIndex& strides, int axes) {
  std::int64_t span = 1;
  AnyIndex lengths;
  for (int axis = 0; axis < axes; ++axis) {
    if (extents[axis] > 1 && strides[axis] < 0)
      misuse("the strides of a field must be positive, not ", text_of(strides, axes));
    lengths[axis] = checked_product(extents[axis] - 1, strides[axis]);
    if (lengths[axis] >= size_limit || lengths[axis] <= -size_limit)
      misuse("the strides ", text_of(strides, axes), " are too large");
    span += lengths[axis];
  }
  for (int axis = 0; axis < axes; ++axis) {
    std::int64_t inner = 1;
    for (int other = 0; other < axes; ++other) {
      if (other != axis && strides[other] <= strides[axis]) inner += lengths[other];
    }
    if (extents[axis] > 1 && (strides[axis] < 1 || strides[axis] < inner)) {
      misuse("with the strides ", text_of(strides, axes), ", in elements, the ", text_of(extents, axes),
             " cells of a field, ghosts included, would overlap");
    }
  }
  return span;
}

HALOCLINE_DEFINE AnyIndex strides_in(const ArrayShape& shape, const FieldCells& cells) {
  const int axes = cells.axes;
  const AnyIndex extents = cells.box.end - cells.box.begin;
  const auto refuse = [&](const std::string& array) {
    misuse("an array of ", array, " cannot be a field of ", text_of(extents, axes),
           " cells, ghosts included");
  };
  if (shape.extents && *shape.extents != extents) refuse(text_of(*shape.extents, axes));
  const std::int64_t pitch = checked_count("the pitch", shape.pitch);
  if (pitch % cells.element_size != 0)
    misuse("a pitch of ", pitch, " bytes is no multiple of the element's ", cells.element_size);
  const std::int64_t padded[] = {pitch / cells.element_size,
                                 axes == 3 ? checked_count("the rows of a plane", shape.rows) : 0, 0};
  AnyIndex strides;
  std::int64_t stride = 1;
  for (int step = 0; step < axes; ++step) {
    const int axis = axis_by_speed(axes, cells.order, step);
    strides[axis] = stride;
    stride = checked_product(stride, padded[step] > 0 ? padded[step] : extents[axis]);
  }
  strides = shape.strides.value_or(strides);
  const std::int64_t span = check_strides(extents, strides, axes);
  if (shape.size && !cells.box.empty() && checked_count("the size of an array", *shape.size) < span)
    refuse(cat(*shape.size, " elements"));
  return strides;
}

HALOCLINE_DEFINE PaddedArray pad_rows(const FieldCells& cells, std::size_t alignment) {
  const auto element_size = static_cast<std::size_t>(cells.element_size);
  if (alignment % element_size != 0 || alignment > Allocation::alignment ||
      (alignment & (alignment - 1)) != 0) {
    misuse("a row alignment of ", alignment,
           " is not a power of two up to 256 and a multiple of the element's ", element_size, " bytes");
  }
  const AnyBox& box = cells.box;
  const int fastest = axis_by_speed(cells.axes, cells.order, 0);
  const auto multiple = static_cast<std::int64_t>(alignment > 0 ? alignment / element_size : 1);
  const std::int64_t lead = round_up(-box.begin[fastest], multiple) + box.begin[fastest];
  const std::int64_t row = round_up(box.extent(fastest), multiple);
  std::int64_t size = row;
  for (int axis = 0; axis < cells.axes; ++axis)
    size = checked_product(size, axis == fastest ? 1 : box.extent(axis));
  // The last row is padded too, so that whole vectors can be loaded at its end.
  return {static_cast<std::size_t>(size + (lead > 0 ? multiple : 0)), lead,
          strides_in({.pitch = static_cast<std::uint64_t>(checked_product(row, cells.element_size))}, cells)};
}

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
