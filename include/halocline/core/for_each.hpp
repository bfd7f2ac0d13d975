// One loop for the CPU and the GPU.
#pragma once

#include <halocline/core/stream.hpp>
#include <halocline/core/view.hpp>
#include <halocline/detail/core/tiles.hpp>

#include <utility>
#include <vector>

// nvcc and the host compiler see different bodies, so each gets its own names.
#ifdef __CUDACC__
#include <halocline/detail/core/for_each_kernel.cuh>
#define HALOCLINE_COMPILER with_nvcc
#else
#define HALOCLINE_COMPILER without_nvcc
#endif

namespace halocline {
namespace detail {

template <Order order, int N, class Function>
void for_each_on_cpu(const Box<N> box, Function& function) {
  constexpr bool row_major = order == Order::row_major;
  constexpr int slowest = axis_by_speed(N, order, N - 1);
  constexpr int fastest = axis_by_speed(N, order, 0);
  if (box.empty()) return;
  for (std::int64_t i = box.begin[slowest]; i < box.end[slowest]; ++i) {
    if constexpr (N == 1) {
      function(i);
    } else {
      for (std::int64_t j = box.begin[N == 2 ? fastest : 1]; j < box.end[N == 2 ? fastest : 1]; ++j) {
        if constexpr (N == 2) {
          function(row_major ? i : j, row_major ? j : i);
        } else {
          for (std::int64_t k = box.begin[fastest]; k < box.end[fastest]; ++k)
            function(row_major ? i : k, j, row_major ? k : i);
        }
      }
    }
  }
}

// A function of more than three axes as one of x, y and z, where z counts through all the slower axes.
template <Order order, int N, class Function>
struct FoldedAxes {
  Box<N> box;
  Function function;

  [[nodiscard]] Box<3> folded() const {
    constexpr int x = axis_by_speed(N, order, 0);
    constexpr int y = axis_by_speed(N, order, 1);
    return {{0, box.begin[y], box.begin[x]},
            {box.size() / box.extent(y) / box.extent(x), box.end[y], box.end[x]}};
  }

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t z, std::int64_t y, std::int64_t x) {
    Index<N> cell;
    cell[axis_by_speed(N, order, 0)] = x;
    cell[axis_by_speed(N, order, 1)] = y;
    for (int step = 2; step < N; ++step) {
      const int axis = axis_by_speed(N, order, step);
      const std::int64_t extent = box.end[axis] - box.begin[axis];
      cell[axis] = box.begin[axis] + (step + 1 < N ? z % extent : z);
      z /= extent;
    }
    call(cell, std::make_integer_sequence<int, N>());
  }

  template <int... axis>
  HALOCLINE_HOST_DEVICE void call(const Index<N>& cell, std::integer_sequence<int, axis...> /*axes*/) {
    function(cell[axis]...);
  }
};

[[noreturn]] inline void refuse_device_lambda() {
  misuse("a __device__ lambda cannot run on the CPU: mark it HALOCLINE_HOST_DEVICE");
}

inline namespace HALOCLINE_COMPILER {

// nvcc lets the host call such a lambda, and the call then does nothing.
template <class Function>
#ifdef __NVCC__
inline constexpr bool is_device_lambda = __nv_is_extended_device_lambda_closure_type(Function);
#else
inline constexpr bool is_device_lambda = false;
#endif

template <Order order, int boxes_in_launch, int N, class Function>
  requires(N <= 3)
void for_each_in(Device device, [[maybe_unused]] Stream stream, Span<const Box<N>> boxes,
                 Function& function) {
  bool has_cells = false;
  for (std::size_t i = 0; i < boxes.size(); ++i) has_cells = has_cells || !boxes[i].empty();
  if (!has_cells) return;
  Recording::note(function);
  if (!device.is_gpu()) {
    if (is_device_lambda<Function>) refuse_device_lambda();
    // Its address goes nowhere else, so the compiler can keep what it holds in registers.
    Function own = std::move(function);
    for (std::size_t i = 0; i < boxes.size(); ++i) for_each_on_cpu<order>(boxes[i], own);
    return;
  }
#ifdef __CUDACC__
  const DeviceGuard guard(device);
  if (Recording::current() != nullptr && !gpu::capturing(stream)) Recording::expect_no_capture("a for_each");
  if constexpr (N == 1 && boxes_in_launch == 1) {
    for_each_on_gpu(stream, boxes[0], function);
  } else {
    for_each_on_gpu<order, boxes_in_launch>(stream, boxes, function);
  }
#else
  misuse("for_each on a GPU must be called from a file that nvcc compiles");
#endif
}

template <Order order, int boxes_in_launch, int N, class Function>
  requires(N > 3)
void for_each_in(Device device, Stream stream, Span<const Box<N>> boxes, Function& function) {
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (boxes[i].empty()) continue;
    if (is_device_lambda<Function> && !device.is_gpu()) refuse_device_lambda();
    FoldedAxes<order, N, Function> of_three{boxes[i], function};
    const Box<3> box = of_three.folded();
    for_each_in<Order::row_major, 1>(device, stream, Span(&box, 1), of_three);
  }
}

}  // namespace HALOCLINE_COMPILER

}  // namespace detail

inline namespace HALOCLINE_COMPILER {

/// Calls `function` for each cell of `box`, in no fixed order. On a GPU this is a kernel on `stream`, and on
/// the CPU a loop. It is fast for arrays whose last index is contiguous.
/// @param function Takes one `std::int64_t` for each axis. Mark it HALOCLINE_HOST_DEVICE.
/// @throws UsageError on a GPU if nvcc has not compiled the call, and on the CPU for a `__device__` lambda.
template <int N, class Function>
void for_each(Device device, Stream stream, const Box<N>& box, Function function) {
  detail::for_each_in<Order::row_major, 1>(device, stream, Span(&box, 1), function);
}

/// Calls `function` for each cell of `box`, so that it is fast for arrays in `order`. The function gets the
/// same indices in either order.
template <int N, class Function>
void for_each(Device device, Stream stream, const Box<N>& box, Order order, Function function) {
  if (order == Order::row_major) return for_each(device, stream, box, std::move(function));
  detail::for_each_in<Order::column_major, 1>(device, stream, Span(&box, 1), function);
}

/// Calls `function` for each cell of several `boxes`, such as those of Grid::boundary. With up to three axes,
/// eight boxes share a launch.
template <int N, class Function>
void for_each(Device device, Stream stream, const std::vector<Box<N>>& boxes, Function function) {
  detail::for_each_in<Order::row_major, detail::boxes_of_list_in_launch>(device, stream, Span(boxes),
                                                                         function);
}

/// Calls `function` for each cell of several `boxes`, so that it is fast for arrays in `order`.
template <int N, class Function>
void for_each(Device device, Stream stream, const std::vector<Box<N>>& boxes, Order order,
              Function function) {
  if (order == Order::row_major) return for_each(device, stream, boxes, std::move(function));
  detail::for_each_in<Order::column_major, detail::boxes_of_list_in_launch>(device, stream, Span(boxes),
                                                                            function);
}

/// Calls `function` with each number from 0 to `count` - 1.
template <std::integral Count, class Function>
void for_each(Device device, Stream stream, Count count, Function function) {
  if constexpr (std::is_unsigned_v<Count>) detail::checked_count("the count of for_each", count);
  for_each(device, stream, Box<1>{0, count}, function);
}

}  // namespace HALOCLINE_COMPILER
}  // namespace halocline
