// Strided access to a box of cells.
#pragma once

#include <halocline/core/box.hpp>

#include <array>
#include <type_traits>

namespace halocline {

/// Which index is contiguous in memory: the last (C) or the first (Fortran).
enum class Order { row_major, column_major };

namespace detail {

// The axis that is `step` steps from the contiguous one.
HALOCLINE_HOST_DEVICE constexpr int axis_by_speed(int axes, Order order, int step) {
  return order == Order::row_major ? axes - 1 - step : step;
}

template <int N>
constexpr std::array<int, N> axes_in_order() {
  std::array<int, N> axes{};
  for (std::size_t axis = 0; axis < N; ++axis) axes[axis] = static_cast<int>(axis);
  return axes;
}

// Throws unless `axes` has each of the numbers below its size once.
inline void expect_permutation(const Vector<int>& axes) {
  unsigned seen = 0;
  for (const int axis : axes) seen |= axis >= 0 && axis < max_axes ? 1U << static_cast<unsigned>(axis) : 0;
  if (seen + 1 != 1U << axes.size())
    misuse("the axes (", join(axes), ") must name each axis from 0 to ", axes.size() - 1, " once");
}

}  // namespace detail

/// An N-dimensional array that someone else owns. Pass it to kernels by value.
template <class T, int N>
class View {
 public:
  /// No cells.
  View() = default;
  /// Views the cells `box`. `data` is the address of the cell `box.begin`, and the `strides` count elements.
  HALOCLINE_HOST_DEVICE View(T* data, const Box<N>& box, const Index<N>& strides)
      : data_(data), box_(box), strides_(strides) {
    const std::uintptr_t distance = from_origin(box.begin) * sizeof(T);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    origin_ = reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(data) - distance);
  }
  /// A read-only view of the writable one `other`.
  template <class U>
    requires std::is_same_v<const U, T>
  HALOCLINE_HOST_DEVICE View(const View<U, N>& other)
      : data_(other.data_), origin_(other.origin_), box_(other.box_), strides_(other.strides_) {}

  /// The cell at N `indices`. They are not checked.
  template <std::integral... I>
    requires(sizeof...(I) == N)
  HALOCLINE_HOST_DEVICE T& operator()(I... indices) const {
    return (*this)[Index<N>(indices...)];
  }
  /// The cell at `cell`.
  HALOCLINE_HOST_DEVICE T& operator[](const Index<N>& cell) const {
#ifdef __CUDA_ARCH__
    return origin_[from_origin(cell)];
#else
    return data_[offset(cell)];
#endif
  }
  /// A view of the same memory, whose indices count from the cell at N `indices`. So `u.around(y, x)(0, -1)`
  /// is `u(y, x - 1)`. On a GPU a wide stencil finds its cells through it with less arithmetic.
  template <std::integral... I>
    requires(sizeof...(I) == N)
  [[nodiscard]] HALOCLINE_HOST_DEVICE View around(I... indices) const {
    return around(Index<N>(indices...));
  }
  /// A view of the same memory, whose indices count from `cell`.
  [[nodiscard]] HALOCLINE_HOST_DEVICE View around(const Index<N>& cell) const {
    View moved(data_, box_.shifted(Index<N>() - cell), strides_);
#ifdef __CUDA_ARCH__
    moved.origin_ = origin_ + from_origin(cell);
#endif
    return moved;
  }
  /// The distance from data() to `cell`, in elements.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t offset(const Index<N>& cell) const {
    std::int64_t elements = 0;
    for (int axis = 0; axis < N; ++axis) elements += (cell[axis] - box_.begin[axis]) * strides_[axis];
    return elements;
  }

  /// The address of the cell `box().begin`: in a field, the first ghost cell.
  [[nodiscard]] HALOCLINE_HOST_DEVICE T* data() const { return data_; }
  /// The valid indices.
  [[nodiscard]] HALOCLINE_HOST_DEVICE const Box<N>& box() const { return box_; }
  /// Elements between neighbours, on each axis.
  [[nodiscard]] HALOCLINE_HOST_DEVICE const Index<N>& strides() const { return strides_; }
  /// The elements from the first cell to the last, padding included.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t span_size() const {
    if (box_.empty()) return 0;
    std::int64_t elements = 1;
    for (int axis = 0; axis < N; ++axis) elements += (box_.extent(axis) - 1) * strides_[axis];
    return elements;
  }

 private:
  template <class U, int M>
  friend class View;

  // It wraps round, since a box may lie far from the origin.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::uint64_t from_origin(const Index<N>& cell) const {
    std::uint64_t elements = 0;
    for (int axis = 0; axis < N; ++axis)
      elements += static_cast<std::uint64_t>(cell[axis]) * static_cast<std::uint64_t>(strides_[axis]);
    return elements;
  }

  T* data_ = nullptr;
  // Where the cell whose indices are 0 would lie. Counting from it spares a stencil a quarter of its
  // instructions on a GPU.
  T* origin_ = nullptr;
  Box<N> box_{};
  Index<N> strides_{};
};

}  // namespace halocline
