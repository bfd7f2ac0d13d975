// The user's own arrays, in the forms that CUDA codes hold them, with no dependency on any of those
// libraries.
#pragma once

#include <halocline/core/span.hpp>
#include <halocline/detail/field/field_description.hpp>

namespace halocline {
namespace detail {

template <class Array>
concept MdspanLike = requires(const Array& array) {
  array.data_handle();
  array.extent(0);
  array.stride(0);
  Array::rank();
};

// A dense class of several axes may have another order than the grid, and only its strides would tell.
template <class Array>
concept HasAxes = requires(Array& a) { a.extent(0); } || requires(Array& a) { a.dimension(0); } ||
                  requires(Array& a) { a.shape(); } || requires(Array& a) { a.rows(); };

template <class Array>
concept EigenVector = EigenLike<Array> && std::remove_cvref_t<Array>::IsVectorAtCompileTime != 0;

template <class Array>
concept PitchedLike = requires(const Array& array) {
  array.ptr;
  array.pitch;
  array.xsize;
  array.ysize;
};

}  // namespace detail

template <Element T, int N>
class Field;

/// Rows along the contiguous axis that start `pitch` bytes apart.
template <class T>
struct Pitched {
  T* data;            ///< The first row.
  std::size_t pitch;  ///< In bytes.
};

/// Describes the `data` and the `pitch` that `cudaMallocPitch` has returned, for a Field.
template <class T>
Pitched<T> pitched(T* data, std::size_t pitch) {
  return {data, pitch};
}

/// An array of the user's that holds one block's cells, ghosts included. It starts with the first ghost cell.
template <class T, int N>
class FieldMemory {
 public:
  /// No memory.
  FieldMemory() = default;
  /// Cells from `data` on, without padding and in the grid's order.
  FieldMemory(T* data) : data_(data) {}
  /// Cells from `data` on, whose `strides` count elements.
  FieldMemory(T* data, const Index<N>& strides) : data_(data), shape_{.strides = detail::widen(strides)} {}

  /// Cells from `data` on, with these `strides`, whose planar components start `component_stride` elements
  /// apart.
  FieldMemory(T* data, const Index<N>& strides, std::int64_t component_stride)
      : data_(data), shape_{.strides = detail::widen(strides), .component_stride = component_stride} {}

  /// A `container` with exactly the cells, in the grid's order: a Buffer, a Span, a `std::vector` or a Thrust
  /// vector. A temporary that owns its elements does not compile.
  template <detail::Contiguous Container>
    requires(std::same_as<detail::ElementOf<Container>, T> && detail::OutlivesCall<Container> &&
             (!detail::HasAxes<Container> || (N > 1 && detail::EigenVector<Container>)))
  FieldMemory(
      Container&& container)  // NOLINT(bugprone-forwarding-reference-overload): this class has no size()
      : data_(detail::dense_data(container)), shape_{.size = static_cast<std::uint64_t>(container.size())} {}

  /// An `array` that is an `mdspan` or a Kokkos view, and whose extents include the ghosts.
  template <class Array>
    requires(detail::MdspanLike<Array> || detail::KokkosLike<Array>)
  FieldMemory(const Array& array) {
    if constexpr (detail::MdspanLike<Array>) {
      static_assert(Array::rank() == N, "the array must have as many dimensions as the grid");
      data_ = array.data_handle();
    } else {
      static_assert(static_cast<int>(Array::rank) == N, "the array must have as many dimensions as the grid");
      data_ = array.data();
    }
    Index<N> strides;
    Index<N> extents;
    for (int axis = 0; axis < N; ++axis) {
      strides[axis] = static_cast<std::int64_t>(array.stride(static_cast<std::size_t>(axis)));
      extents[axis] = static_cast<std::int64_t>(array.extent(static_cast<std::size_t>(axis)));
    }
    set_shape(extents, strides);
  }

  /// An `array` of Eigen, with any strides: a matrix or a block for two axes, or a vector for one. Axis 0
  /// counts its rows.
  template <detail::EigenLike Array>
    requires(N == (detail::EigenVector<Array> ? 1 : 2) && std::same_as<detail::ElementOf<Array>, T> &&
             detail::OutlivesCall<Array>)
  FieldMemory(Array&& array)  // NOLINT(bugprone-forwarding-reference-overload): this class has no strides
      : data_(array.data()) {
    if constexpr (N == 1) {
      set_shape({array.size()}, {array.innerStride()});
    } else {
      set_shape({array.rows(), array.cols()}, {array.rowStride(), array.colStride()});
    }
  }

  /// The `pointer` that `cudaMalloc3D` has returned.
  template <detail::PitchedLike Pointer>
  FieldMemory(const Pointer& pointer)
      : data_(static_cast<T*>(pointer.ptr)),
        shape_{.pitch = static_cast<std::uint64_t>(pointer.pitch),
               .rows = static_cast<std::uint64_t>(pointer.ysize)} {}

  /// The `rows` that pitched() has described.
  FieldMemory(const Pitched<T>& rows) : data_(rows.data), shape_{.pitch = rows.pitch} {}

 private:
  template <Element, int>
  friend class Field;

  void set_shape(const Index<N>& extents, const Index<N>& strides) {
    shape_ = {.strides = detail::widen(strides), .extents = detail::widen(extents, 1)};
  }

  T* data_ = nullptr;
  detail::ArrayShape shape_;
};

}  // namespace halocline
