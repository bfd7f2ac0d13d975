// How a kernel finds the ghosts that mirror a cell. Axes are x, y and z, as in core/tiles.hpp.
//
// A cell's zone says on which sides of the block it lies near enough to be sent. Each zone has a list of the
// boxes that can hold such a cell, and each box has a destination for each field.
#pragma once

#include <halocline/detail/core/tiles.hpp>
#include <halocline/detail/link/fused_protocol.hpp>

namespace halocline::detail {

// Bit 2 * axis is for the lower side, and the next for the upper one.
inline constexpr std::uint32_t zone_count = 64;

struct alignas(8) ZoneList {
  std::uint32_t begin;
  std::uint32_t end;
};

struct alignas(16) SendBox {
  std::int32_t begin[3];
  std::uint32_t extent[3];
  std::uint32_t first_destination;
  std::uint32_t is_remote;  // otherwise its ghosts are this rank's own
};

union alignas(16) Destination {
  Inbox inbox;
  std::int64_t distance;  // of a rank's own ghosts from their cells, in bytes
};

inline constexpr std::uint32_t table_sector = 32;  // bytes

struct Deliveries {
  const ZoneList* zones = nullptr;
  const SendBox* boxes = nullptr;
  const Destination* destinations = nullptr;
  // No cell from `inner_begin` up to `inner_end` is sent. In a narrow block the end comes before the begin.
  std::int32_t inner_begin[3] = {INT32_MIN, INT32_MIN, INT32_MIN};
  std::int32_t inner_end[3] = {INT32_MAX, INT32_MAX, INT32_MAX};
  // For a cell that is near one end of x alone: how far along x its only ghost lies, in this rank's own
  // array. That is every row of a periodic axis that is not cut. 0 where the tables must be asked.
  std::int32_t own_shift[2] = {0, 0};
  std::uint32_t row_length = 0;
  std::uint32_t table_sectors = 0;  // from `zones` on; 0 if a block cannot read them all at once
  Order order = Order::row_major;
};

// A HaloKernel counts each delivery with the product of these over the cell's indices, so that a cell which
// is delivered twice does not make up for one that is omitted. It is odd, and 1 for the index 0.
HALOCLINE_HOST_DEVICE inline std::uint32_t delivery_weight(int axis, std::int64_t index) {
  const std::uint32_t bits =
      static_cast<std::uint32_t>(index) * (0x9e3779b9U + 0x3c6ef372U * static_cast<std::uint32_t>(axis));
  return (bits ^ (bits >> 15U)) | 1U;
}

// What a kernel needs to take part in a halo's exchange, whatever the fields.
struct HaloLinks {
  FusedLinks links{};
  Deliveries deliveries{};
};

// The fields of one launch. Kernels index them only with constants, which keeps them out of local memory.
template <std::size_t count>
struct FieldTargets {
  struct Target {
    std::byte* data;          // the first ghost cell
    std::byte* origin;        // the first owned cell
    std::int32_t strides[3];  // in bytes. See FusedHalo::has_short_strides

    [[nodiscard]] HALOCLINE_HOST_DEVICE std::byte* at(std::int32_t x, std::int32_t y, std::int32_t z) const {
      return origin + std::int64_t{z} * strides[2] + std::int64_t{y} * strides[1] +
             std::int64_t{x} * strides[0];
    }
  };
  Target of[count];

  template <class T, int N>
  static Target target_of(const View<T, N>& view, Order order) {
    const Index<3> strides = by_speed(view.strides(), N, order, 0);
    const auto bytes = [&](int axis) {
      return static_cast<std::int32_t>(strides[axis] * std::int64_t{sizeof(T)});
    };
    return {reinterpret_cast<std::byte*>(view.data()),
            reinterpret_cast<std::byte*>(view.data() + view.offset({})),
            {bytes(0), bytes(1), bytes(2)}};
  }

  template <std::size_t field = 0>
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::byte* address(int array) const {
    if constexpr (field + 1 == count) {
      return of[field].data;
    } else {
      return array == field ? of[field].data : address<field + 1>(array);
    }
  }
};

// A packet holds whole words of 4 bytes, and an inbox is aligned to 16.
template <class... T>
inline constexpr bool are_deliverable = ((alignof(T) >= 4 && alignof(T) <= 16) && ...);

}  // namespace halocline::detail
