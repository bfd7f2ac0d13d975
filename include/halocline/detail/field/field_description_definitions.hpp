// The functions that field_description.hpp declares.
#pragma once

#include <halocline/detail/field/field_layout.hpp>

#include <numeric>

namespace halocline::detail {

// Its blocks have only their boxes, and its ranks no arrays yet.
inline FieldDescription begin_field(const Communicator& comm, const Decomposition& grid,
                                    const ElementType& type, const FieldOptions& options) {
  FieldDescription field{&type, grid.options().axes, {}, options.components, {comm, grid}};
  field.place = place_of(field.own, grid);
  for (int axis = 0; axis < max_axes; ++axis) {
    if (!options.stagger[static_cast<std::size_t>(axis)]) continue;
    if (axis >= field.axes) misuse("a field of ", field.axes, " axes cannot be staggered on axis ", axis);
    field.stagger[axis] = 1;
  }
  for (int block = field.own.first; block < field.own.first + field.own.count; ++block) {
    field.blocks.push_back({.box = grid.local_box(block, field.stagger, grid.options().halo),
                            .local = grid.rank_of(block) - comm.rank(0)});
  }
  field.arrays.resize(static_cast<std::size_t>(comm.local_size()));
  return field;
}

// The blocks of a local rank.
inline Span<FieldBlock> blocks_of(const Communicator& comm, const Decomposition& grid, int local,
                                  FieldDescription& field) {
  const int first = grid.first_block(comm.rank(local));
  return Span(field.blocks)
      .subspan(static_cast<std::size_t>(first - field.own.first),
               static_cast<std::size_t>(grid.first_block(comm.rank(local) + 1) - first));
}

inline FieldCells cells_of(const Decomposition& grid, const FieldDescription& field,
                           const FieldBlock& block) {
  return {field.axes, block.box, grid.options().order, field.type->size, field.components};
}

// Adds `blocks` to the field's hashes, as the blocks of one array, which it returns.
inline Array join_blocks(Span<FieldBlock> blocks, FieldDescription& field) {
  Array array{*field.type};
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const FieldBlock& block = blocks[i];
    if (block.box.empty()) continue;
    if (array.bytes == 0) array.data = block.data;
    const std::int64_t offset = block.data - array.data;
    array.bytes = offset + checked_product(block.strides.span, field.type->size);
    field.layout = hash_bytes(block.box, hash_bytes(block.strides.cells, hash_bytes(offset, field.layout)));
    if (field.components.count() > 1) field.layout = hash_bytes(block.strides.components, field.layout);
  }
  field.layout = hash_bytes(blocks.size(), field.layout);
  field.addresses = hash_bytes(array.data, field.addresses);
  return array;
}

inline void hold_arrays(FieldDescription& field, bool owns) {
  Vector<AddressRange> ranges;
  for (const Vector<Array>& of_rank : field.arrays) {
    for (const Array& array : of_rank) {
      const auto begin = reinterpret_cast<std::uintptr_t>(array.data);
      if (array.bytes > 0) ranges.push_back({begin, begin + static_cast<std::uintptr_t>(array.bytes)});
    }
  }
  const auto viewed = shared<Vector<std::uint64_t>>();
  field.viewed.list_holders(*viewed);
  field.holder.hold(std::move(ranges), owns, viewed->empty() ? nullptr : viewed);
}

HALOCLINE_DEFINE FieldDescription allocate_field(const Communicator& comm, const Decomposition& grid,
                                                 const ElementType& type, const FieldOptions& options,
                                                 std::shared_ptr<const void>& owner) {
  const auto buffers = shared<Vector<Buffer<std::byte>>>();
  owner = buffers;
  FieldDescription field;
  collectively(comm, "making a Field", [&] {
    field = begin_field(comm, grid, type, options);
    // Blocks are aligned as allocations are, and lie whole elements apart.
    const std::int64_t grain = std::lcm(std::int64_t{Allocation::alignment}, type.size);
    for (int local = 0; local < comm.local_size(); ++local) {
      const Span<FieldBlock> blocks = blocks_of(comm, grid, local, field);
      Vector<std::int64_t> offsets;
      std::int64_t bytes = 0;
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        const PaddedArray padded = pad_rows(cells_of(grid, field, blocks[i]), options.row_alignment);
        blocks[i].strides = padded.strides;
        bytes = round_up(bytes, grain);
        offsets.push_back(bytes + padded.lead * type.size);
        const std::int64_t more = checked_product(static_cast<std::int64_t>(padded.size), type.size);
        bytes = checked_count("the size of a field",
                              static_cast<std::uint64_t>(bytes) + static_cast<std::uint64_t>(more));
      }
      std::byte* data = buffers->emplace_back(comm.device(local), static_cast<std::size_t>(bytes)).data();
      for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i].data = data + offsets[i];
      field.arrays[local].push_back(join_blocks(blocks, field));
    }
  });
  hold_arrays(field, true);
  return field;
}

HALOCLINE_DEFINE FieldDescription view_field(const Communicator& comm, const Decomposition& grid,
                                             const ElementType& type, const FieldOptions& options,
                                             const Vector<UserArray>& arrays) try {
  FieldDescription field = begin_field(comm, grid, type, options);
  if (options.row_alignment != 0) misuse("row_alignment cannot pad memory of your own: give its strides");
  if (!grid.has_lists()) expect_per_rank("an array", static_cast<int>(arrays.size()), comm.local_size());
  if (arrays.size() != field.blocks.size())
    misuse("this process owns ", field.blocks.size(), " blocks and needs an array for each, but got ",
           arrays.size());
  field.is_scattered = grid.has_lists();
  const UserArray* given = arrays.data();
  for (int local = 0; local < comm.local_size(); ++local) {
    const Span<FieldBlock> blocks = blocks_of(comm, grid, local, field);
    for (std::size_t i = 0; i < blocks.size(); ++i, ++given) {
      blocks[i].data = given->data;
      blocks[i].strides = strides_in(given->shape, cells_of(grid, field, blocks[i]));
      blocks[i].array = i;
      if (!blocks[i].box.empty()) field.viewed.add_at(given->data, true);
      field.arrays[local].push_back(join_blocks(blocks.subspan(i, 1), field));
    }
  }
  hold_arrays(field, false);
  return field;
} catch (const UsageError& error) {
  throw SetupError(cat("rank ", comm.rank(0), ": ", error.what()));
}

HALOCLINE_DEFINE const FieldBlock& FieldDescription::block(int local) const {
  expect_memory();
  return blocks[own.index(local)];
}

}  // namespace halocline::detail
