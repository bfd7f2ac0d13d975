// Stores a cell's values into all the ghosts that mirror it, or into the inboxes of their ranks.
#pragma once

#include <halocline/core/values.hpp>
#include <halocline/detail/step/cell_results.hpp>
#include <halocline/detail/step/fused_roles.cuh>

namespace halocline::detail {

// One for each cell and each box that holds it.
struct DeliveryCounts {
  std::uint32_t all = 0;
  std::uint32_t remote = 0;
};

// `rows` cells along y, from `cell` on, of which those in `box` are delivered.
template <std::size_t field = 0, int rows, class... T>
__device__ void deliver_to_box(const Deliveries& deliveries, const SendBox& box, std::uint32_t epoch,
                               const FieldTargets<sizeof...(T)>& fields, const std::int32_t (&cell)[3],
                               const Values<T...> (&values)[rows]) {
  using Type = std::remove_cvref_t<decltype(values[0].template get<field>())>;
  const Destination to = deliveries.destinations[box.first_destination + field];
  const auto along = [&](int axis) { return static_cast<std::uint32_t>(cell[axis] - box.begin[axis]); };
  const std::uint32_t first = along(0) + box.extent[0] * (along(1) + box.extent[1] * along(2));
  const InboxHalf inbox(to.inbox, epoch);
  std::byte* own = fields.of[field].at(cell[0], cell[1], cell[2]) + to.distance;
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    if (along(1) + row >= box.extent[1]) continue;
    const Type& value = values[row].template get<field>();
    const std::uint32_t index = first + row * box.extent[0];
    if (box.is_remote == 0) {
      *reinterpret_cast<Type*>(own + std::int64_t{row} * fields.of[field].strides[1]) = value;
    } else {
      inbox.store(index, index + 1 == box.extent[0] * box.extent[1] * box.extent[2], value);
    }
  }
  if constexpr (field + 1 < sizeof...(T))
    deliver_to_box<field + 1>(deliveries, box, epoch, fields, cell, values);
}

__device__ inline std::uint32_t zone_of(const Deliveries& deliveries, const std::int32_t (&cell)[3],
                                        int rows) {
  std::uint32_t zone = 0;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    if (cell[axis] < deliveries.inner_begin[axis]) zone |= 1U << (2 * axis);
    if (cell[axis] + (axis == 1 ? rows - 1 : 0) >= deliveries.inner_end[axis]) zone |= 2U << (2 * axis);
  }
  return zone;
}

// For a whole block. A delivery reads three tables one after another, and this brings them into the cache
// while the block computes. No sector starts with a word of all ones.
class TablePrefetch {
 public:
  __device__ explicit TablePrefetch(const Deliveries& deliveries) {
    constexpr std::uint32_t zones_in_sector = table_sector / sizeof(ZoneList);
    if (threadIdx.x < deliveries.table_sectors) word_ = deliveries.zones[zones_in_sector * threadIdx.x].begin;
  }

  // The compiler would drop a load that nothing uses.
  __device__ void finish() const {
    if (word_ == UINT32_MAX) __trap();
  }

 private:
  std::uint32_t word_ = 0;
};

// How far along x the only ghost of a cell lies, in its own row; 0 if the tables must be asked.
__device__ inline std::int32_t own_shift_of(const Deliveries& deliveries, std::uint32_t zone,
                                            std::int32_t x) {
  const std::int32_t shift = zone == 1 ? deliveries.own_shift[0] : zone == 2 ? deliveries.own_shift[1] : 0;
  return static_cast<std::uint32_t>(x) < deliveries.row_length ? shift : 0;
}

// The counts are right for a single row.
template <int rows, class... T>
__device__ DeliveryCounts deliver(const Deliveries& deliveries, std::uint32_t zone, std::uint32_t epoch,
                                  const FieldTargets<sizeof...(T)>& fields, const std::int32_t (&cell)[3],
                                  const Values<T...> (&values)[rows]) {
  if (const std::int32_t shift = own_shift_of(deliveries, zone, cell[0]); shift != 0) {
#pragma unroll
    for (int row = 0; row < rows; ++row)
      store_cell(fields, cell[0] + shift, cell[1] + row, cell[2], values[row]);
    return {.all = 1};
  }
  DeliveryCounts counts;
  const ZoneList list = deliveries.zones[zone];
#pragma unroll 1
  for (std::uint32_t i = list.begin; i < list.end; ++i) {
    const SendBox box = deliveries.boxes[i];
    const auto misses = [&](int axis, int length) {
      return static_cast<std::uint32_t>(cell[axis] - box.begin[axis] + length - 1) >=
             box.extent[axis] + length - 1;
    };
    if (misses(0, 1) || misses(1, rows) || misses(2, 1)) continue;
    deliver_to_box(deliveries, box, epoch, fields, cell, values);
    ++counts.all;
    counts.remote += box.is_remote;
  }
  return counts;
}

}  // namespace halocline::detail
