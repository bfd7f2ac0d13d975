// The arrays into which update writes first when its function may read the fields that it is to write.
#pragma once

#include <halocline/core/for_each.hpp>
#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/step/update_launch.hpp>

namespace halocline::detail {

// The owned cells, in the order of a field's indices.
template <int N>
Box<N> box_of(const UpdateTarget& target) {
  Box<N> box;
  for (int step = 0; step < N; ++step) box.end[axis_by_speed(N, target.order, step)] = target.cells.end[step];
  return box;
}

template <class T>
std::int64_t bytes_aside_of(std::int64_t cells) {
  return round_up(cells * static_cast<std::int64_t>(sizeof(T)), Allocation::alignment);
}

// The array at `next`, which then moves past it.
template <class T, int N>
View<T, N> take_view_aside(const UpdateTarget& target, std::byte*& next) {
  Index<N> strides;
  std::int64_t cells = 1;
  for (int step = 0; step < N; ++step) {
    strides[axis_by_speed(N, target.order, step)] = cells;
    cells *= target.cells.end[step];
  }
  return {reinterpret_cast<T*>(std::exchange(next, next + bytes_aside_of<T>(cells))), box_of<N>(target),
          strides};
}

template <class T, int N>
struct CopyCell {
  View<T, N> from;
  View<T, N> to;

  template <class... I>
  HALOCLINE_HOST_DEVICE void operator()(I... cell) const {
    to(cell...) = from(cell...);
  }
};

inline namespace HALOCLINE_COMPILER {

template <class T, int N>
void copy_cells(const UpdateTarget& target, Device device, Stream stream, const View<T, N>& from,
                const View<T, N>& to) {
  for_each(device, stream, box_of<N>(target), target.order, CopyCell<T, N>{from, to});
}

}  // namespace HALOCLINE_COMPILER
}  // namespace halocline::detail
