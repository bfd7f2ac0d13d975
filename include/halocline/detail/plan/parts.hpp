// Makes the parts of a PlanSpec.
#pragma once

#include <halocline/detail/plan/spec.hpp>

namespace halocline::detail {

struct Axis {
  std::int64_t count = 1;
  std::int64_t stride = 0;  // in elements
};

// A lattice that starts at element `first`, with `each` consecutive elements at each point. The axes come
// fastest first, and may run backwards.
inline Part strided_part(int peer, std::uint64_t key, int array, std::int64_t element_size,
                         std::int64_t first, const std::array<Axis, 3>& axes, std::int64_t each = 1) {
  Part part{.peer = peer, .key = key, .region = Region::contiguous(array, first * element_size)};
  std::int64_t run = checked_product(element_size, each);
  part.bytes =
      checked_product(checked_product(axes[0].count, axes[1].count), checked_product(axes[2].count, run));
  if (part.bytes == 0) return part;
  part.reach = part.region.offset + run;
  Region& region = part.region;
  std::int64_t counts[3]{};
  for (const auto& [count, elements] : axes) {
    const std::int64_t stride = elements * element_size;
    part.reach += checked_product(count - 1, std::max<std::int64_t>(stride, 0));
    if (count == 1) continue;
    if (region.dims == 0 && stride == run) {
      run *= count;
    } else if (region.dims > 0 && stride == counts[region.dims - 1] * region.strides[region.dims - 1]) {
      counts[region.dims - 1] *= count;
    } else {
      counts[region.dims] = count;
      region.strides[region.dims++] = stride;
    }
  }
  if (region.dims > 0) region.run = Divisor::of(run);
  for (int axis = 0; axis + 1 < region.dims; ++axis) region.counts[axis] = Divisor::of(counts[axis]);
  return part;
}

inline Part contiguous_part(int peer, std::uint64_t key, int array, std::int64_t element_size,
                            std::int64_t first, std::int64_t count) {
  return strided_part(peer, key, array, element_size, first, {Axis{count, 1}, Axis{}, Axis{}});
}

// The `count` elements at `indices`, of which the highest is `last`.
inline Part listed_part(int peer, std::uint64_t key, int array, std::int64_t element_size,
                        const std::int64_t* indices, std::int64_t count, std::int64_t last) {
  Part part = contiguous_part(peer, key, array, element_size, 0, count);
  part.reach = checked_product(last + 1, element_size);
  part.region.dims = 1;
  part.region.run = Divisor::of(element_size);
  part.region.strides[0] = element_size;
  part.region.positions = indices;
  return part;
}

// The highest of some indices, or -1 for none. A negative one counts as higher than all others.
inline std::int64_t highest_index(const Vector<std::int64_t>& list) {
  std::uint64_t highest = 0;
  for (const std::int64_t index : list) highest = std::max(highest, static_cast<std::uint64_t>(index));
  return list.empty() ? -1 : static_cast<std::int64_t>(highest);
}

// The elements at `positions`, which several parts may share. A run of consecutive ones needs no list.
inline Part indexed_part(int peer, std::uint64_t key, int array, std::int64_t element_size,
                         Positions positions, std::optional<std::int64_t> highest = {}) {
  const Vector<std::int64_t>& list = *positions;
  const std::int64_t last = highest ? *highest : highest_index(list);
  if (last < 0 && !list.empty()) misuse("an index for rank ", peer, " is ", last);
  std::size_t in_a_row = 0;
  while (in_a_row < list.size() && list[in_a_row] - list[0] == static_cast<std::int64_t>(in_a_row))
    ++in_a_row;
  if (in_a_row == list.size())
    return contiguous_part(peer, key, array, element_size, list.empty() ? 0 : list[0], std::ssize(list));
  Part part = listed_part(peer, key, array, element_size, list.data(), std::ssize(list), last);
  part.positions = std::move(positions);
  return part;
}

// Rising indices that were made on the rank's device, and stay there.
struct DeviceList {
  std::shared_ptr<const Allocation> memory{};
  const std::int64_t* indices = nullptr;
  std::int64_t count = 0;
  std::int64_t first = 0;
  std::int64_t last = 0;
};

inline Part indexed_part(int peer, std::uint64_t key, int array, std::int64_t element_size,
                         const DeviceList& list) {
  if (list.last - list.first + 1 == list.count)
    return contiguous_part(peer, key, array, element_size, list.first, list.count);
  Part part = listed_part(peer, key, array, element_size, list.indices, list.count, list.last);
  part.device_list = list.memory;
  return part;
}

}  // namespace halocline::detail
