// Where the cells of a field lie in its array.
#pragma once

#include <halocline/detail/field/field_description.hpp>

namespace halocline::detail {

// The cells that an array is to hold.
struct FieldCells {
  int axes;
  WideBox box;
  Order order;
  std::int64_t element_size;
  Components components{};
};

// Each axis must step over the whole of every axis with a smaller stride. Returns the elements from the first
// cell to the last.
inline std::int64_t check_strides(const std::int64_t* extents, const std::int64_t* strides, int axes) {
  std::int64_t span = 1;
  std::int64_t lengths[max_axes + 1]{};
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

// Those of an array that gives none, or only a pitch.
inline FieldStrides packed_strides(const ArrayShape& shape, const FieldCells& cells) {
  const std::int64_t pitch = checked_count("the pitch", shape.pitch);
  if (pitch % cells.element_size != 0)
    misuse("a pitch of ", pitch, " bytes is no multiple of the element's ", cells.element_size);
  const std::int64_t rows = cells.axes > 2 ? checked_count("the rows of a plane", shape.rows) : 0;
  FieldStrides strides;
  std::int64_t stride = cells.components.in_a_row();
  for (int step = 0; step < cells.axes; ++step) {
    const int axis = axis_by_speed(cells.axes, cells.order, step);
    strides.cells[axis] = stride;
    stride = step == 0 && pitch > 0
                 ? pitch / cells.element_size
                 : checked_product(stride, step == 1 && rows > 0 ? rows : cells.box.extent(axis));
  }
  strides.components = cells.components.is_interleaved() ? 1 : stride;
  return strides;
}

// The strides of `cells` in an array. Throws UsageError if it cannot hold them.
inline FieldStrides strides_in(const ArrayShape& shape, const FieldCells& cells) {
  if (cells.box.empty()) return {};
  const int axes = cells.axes;
  const int components = cells.components.count();
  const WideIndex extents = cells.box.end - cells.box.begin;
  const auto refuse = [&](const std::string& array, const char* remedy = "") {
    misuse("an array of ", array, " cannot be a field of ", text_of(extents, axes), " cells, ghosts included",
           components > 1 ? cat(", and ", components, " components") : "", remedy);
  };
  if (shape.extents && *shape.extents != extents) refuse(text_of(*shape.extents, axes));
  FieldStrides strides = packed_strides(shape, cells);
  strides.cells = shape.strides.value_or(strides.cells);
  if (components > 1 && shape.strides &&
      shape.component_stride.has_value() == cells.components.is_interleaved())
    misuse("an array with strides needs one for its components if they are planar, and otherwise none");
  strides.components = shape.component_stride.value_or(strides.components);

  std::int64_t all_extents[max_axes + 1];
  std::int64_t all_strides[max_axes + 1];
  for (int axis = 0; axis <= axes; ++axis) {
    all_extents[axis] = axis < axes ? extents[axis] : components;
    all_strides[axis] = axis < axes ? strides.cells[axis] : strides.components;
  }
  strides.span = check_strides(all_extents, all_strides, components > 1 ? axes + 1 : axes);
  const std::int64_t size = shape.size ? checked_count("the size of an array", *shape.size) : strides.span;
  if (size != strides.span)
    refuse(cat(size, " elements"),
           size < strides.span ? "" : ": give its pitch, stagger or components, or a subspan");
  return strides;
}

// An array to allocate. All numbers count elements.
struct PaddedArray {
  std::size_t size = 0;
  std::int64_t lead = 0;  // before the first ghost cell
  FieldStrides strides{};
};

// See FieldOptions::row_alignment.
inline PaddedArray pad_rows(const FieldCells& cells, std::size_t alignment) {
  const auto element_size = static_cast<std::size_t>(cells.element_size);
  if (alignment % element_size != 0 || alignment > Allocation::alignment ||
      (alignment & (alignment - 1)) != 0) {
    misuse("a row alignment of ", alignment,
           " is not a power of two up to 256 and a multiple of the element's ", element_size, " bytes");
  }
  const WideBox& box = cells.box;
  if (box.empty()) return {};
  const int fastest = axis_by_speed(cells.axes, cells.order, 0);
  const auto multiple = static_cast<std::int64_t>(alignment > 0 ? alignment / element_size : 1);
  const int in_cell = cells.components.in_a_row();
  const std::int64_t ghosts = checked_product(-box.begin[fastest], in_cell);
  const std::int64_t lead = round_up(ghosts, multiple) - ghosts;
  const std::int64_t row = round_up(checked_product(box.extent(fastest), in_cell), multiple);
  std::int64_t size = checked_product(row, cells.components.count() / in_cell);
  for (int axis = 0; axis < cells.axes; ++axis)
    size = checked_product(size, axis == fastest ? 1 : box.extent(axis));
  // The last row is padded too, so that whole vectors can be loaded at its end.
  return {static_cast<std::size_t>(size + (lead > 0 ? multiple : 0)), lead,
          strides_in({.pitch = static_cast<std::uint64_t>(checked_product(row, cells.element_size))}, cells)};
}

// Which cells of the whole grid this process has. Fields serve all grids that agree on that and on the
// ghosts.
inline std::uint64_t place_of(const OwnBlocks& own, const Decomposition& grid) {
  std::uint64_t hash = hash_bytes(grid.options().cells, 0);
  for (int block = own.first; block < own.first + own.count; ++block)
    hash = hash_bytes(grid.box(block).empty() ? WideBox{} : grid.box(block), hash);
  return hash;
}

}  // namespace halocline::detail
