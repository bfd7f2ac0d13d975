// How a kernel's blocks and threads cover boxes of cells.
//
// Here x is the contiguous axis, y the next and z the slowest, whatever the order of a field's indices. A
// block does one tile, and each of its threads a few cells that follow each other along y. Tiles are 32 cells
// wide and several planes deep, so that a stencil finds most of its neighbours in the block's cache. They
// take another shape in a thin box, so that few threads are idle.
#pragma once

#include <halocline/core/span.hpp>
#include <halocline/core/view.hpp>
#include <halocline/detail/core/narrow_divisor.hpp>

namespace halocline::detail {

inline constexpr int tile_thread_bits = 8;
inline constexpr int tile_threads = 1 << tile_thread_bits;
inline constexpr int tile_width_bits = 5;
inline constexpr int most_tile_rows = 4;
inline constexpr int boxes_of_list_in_launch = 8;

// The first `axes` numbers of `index`, as x, y and z.
template <int N>
HALOCLINE_HOST_DEVICE Index<3> by_speed(const Index<N>& index, int axes, Order order, std::int64_t absent) {
  Index<3> sorted;
  for (int step = 0; step < 3; ++step)
    sorted[step] = step < axes ? index[axis_by_speed(axes, order, step)] : absent;
  return sorted;
}

template <int N>
Box<3> by_speed(const Box<N>& box, int axes, Order order) {
  return {by_speed(box.begin, axes, order, 0), by_speed(box.end, axes, order, 1)};
}

// Calls `function` with the indices of a cell in the order of a field's, and then with `more`.
template <int N, Order order, class Function, class... More>
HALOCLINE_HOST_DEVICE auto call_at(Function& function, std::int64_t x, [[maybe_unused]] std::int64_t y,
                                   [[maybe_unused]] std::int64_t z, More... more) {
  if constexpr (N == 1) {
    return function(x, more...);
  } else if constexpr (N == 2) {
    return function(order == Order::row_major ? y : x, order == Order::row_major ? x : y, more...);
  } else {
    return function(order == Order::row_major ? z : x, y, order == Order::row_major ? x : z, more...);
  }
}

// The cells of one thread: `rows` of them along y, from (x, y, z) on.
struct Column {
  std::int64_t x;
  std::int64_t y;
  std::int64_t z;
  int rows;
};

struct TiledBox {
  std::int64_t begin[3];
  std::uint32_t extent[3];
  std::uint32_t first_tile;
  int rows;
  std::uint32_t bits[3];    // a tile is 2^bits threads long
  std::uint32_t counts[2];  // of tiles
  NarrowDivisor by_count[2];
};

// Tiles are numbered box by box.
template <int capacity>
class Tiles {
 public:
  // Returns false, and adds nothing, if the numbers of `box` are too large for this launch. Each thread gets
  // up to `rows` cells.
  bool add(const Box<3>& box, int rows) {
    if (box.empty()) return true;
    if (boxes_used_ == capacity) return false;
    TiledBox tiled{};
    tiled.rows = rows;
    std::int64_t threads[3]{};
    std::uint32_t bits_left = tile_thread_bits;
    for (int axis = 0; axis < 3; ++axis) {
      if (box.extent(axis) > INT32_MAX) return false;
      tiled.begin[axis] = box.begin[axis];
      tiled.extent[axis] = static_cast<std::uint32_t>(box.extent(axis));
      threads[axis] = axis == 1 ? (box.extent(axis) + rows - 1) / rows : box.extent(axis);
    }
    const auto grow = [&](int axis, std::uint32_t most) {
      for (; bits_left > 0 && tiled.bits[axis] < most && (1 << tiled.bits[axis]) < threads[axis]; --bits_left)
        ++tiled.bits[axis];
    };
    grow(0, tile_width_bits);
    grow(1, 1);
    grow(2, 2);
    grow(1, tile_thread_bits);
    grow(2, tile_thread_bits);
    tiled.bits[0] += bits_left;
    std::int64_t tiles = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t count = ((threads[axis] - 1) >> tiled.bits[axis]) + 1;
      tiles *= count;
      if (tiles > most_tiles - size_) return false;
      if (axis == 2) break;
      tiled.counts[axis] = static_cast<std::uint32_t>(count);
      tiled.by_count[axis] = NarrowDivisor::of(tiled.counts[axis]);
    }
    tiled.first_tile = size_;
    size_ += static_cast<std::uint32_t>(tiles);
    boxes_[boxes_used_++] = tiled;
    return true;
  }

  [[nodiscard]] HALOCLINE_HOST_DEVICE std::uint32_t size() const { return size_; }

  // It has no rows, or fewer than none, if the thread lies outside the box.
  [[nodiscard]] HALOCLINE_HOST_DEVICE Column column(std::uint32_t tile, std::uint32_t thread) const {
    int number = capacity == 1 ? 0 : boxes_used_ - 1;
    while (capacity > 1 && tile < boxes_[number].first_tile) --number;
    const TiledBox& box = boxes_[number];
    if (capacity > 1) tile -= box.first_tile;
    const std::uint32_t row = box.by_count[0].divide(tile);
    const std::uint32_t plane = box.by_count[1].divide(row);
    const std::uint32_t tile_at[] = {tile - row * box.counts[0], row - plane * box.counts[1], plane};
    std::uint32_t at[3];
    for (int axis = 0; axis < 3; ++axis) {
      const std::uint32_t rest = thread >> box.bits[axis];
      at[axis] = ((tile_at[axis] - rest) << box.bits[axis]) + thread;
      thread = rest;
    }
    at[1] *= static_cast<std::uint32_t>(box.rows);
    const auto left = static_cast<int>(box.extent[1] - at[1]);
    const bool inside = at[0] < box.extent[0] && at[2] < box.extent[2];
    return {box.begin[0] + at[0], box.begin[1] + at[1], box.begin[2] + at[2],
            inside ? (left < box.rows ? left : box.rows) : 0};
  }

 private:
  static constexpr std::int64_t most_tiles = 1 << 30;

  int boxes_used_ = 0;
  std::uint32_t size_ = 0;
  TiledBox boxes_[capacity]{};
};

// Calls `launch` with as few lists of tiles as cover `count` boxes, which `box_at` gives as x, y and z.
using BoxAt = FunctionRef<Box<3>(std::size_t)>;
void tile_in_batches(std::size_t count, BoxAt box_at, int rows, FunctionRef<void(const Tiles<1>&)> launch);
void tile_in_batches(std::size_t count, BoxAt box_at, int rows,
                     FunctionRef<void(const Tiles<boxes_of_list_in_launch>&)> launch);

}  // namespace halocline::detail
