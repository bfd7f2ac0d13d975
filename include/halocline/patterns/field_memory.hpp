// The user's own arrays, in the forms that CUDA codes hold them, with no dependency on any of those
// libraries.
#pragma once

#include <halocline/core/span.hpp>
#include <halocline/patterns/grid_options.hpp>

#include <optional>

namespace halocline {
namespace detail {

template <class Array>
concept MdspanLike = requires(const Array& array) {
  array.data_handle();
  array.extent(0);
  array.stride(0);
  Array::rank();
};

template <class Array>
concept KokkosLike = !MdspanLike<Array> && requires(const Array& array) {
  array.data();
  array.extent(0);
  array.stride(0);
  array.span_is_contiguous();
};

template <class Array>
concept PitchedLike = requires(const Array& array) {
  array.ptr;
  array.pitch;
  array.xsize;
  array.ysize;
};

}  // namespace detail

/// Rows along the contiguous axis that start `pitch` bytes apart.
template <class T>
struct Pitched {
  T* data;            ///< The first row.
  std::size_t pitch;  ///< In bytes.
};

/// Describes what `cudaMallocPitch` returned, for a Field.
template <class T>
Pitched<T> pitched(T* data, std::size_t pitch) {
  return {data, pitch};
}

/// An array of the user's that holds one rank's cells, ghosts included. It starts with the first ghost cell.
template <class T, int N>
class FieldMemory {
 public:
  /// No memory.
  FieldMemory() = default;
  /// Cells without padding, in the grid's order.
  FieldMemory(T* data) : data_(data) {}
  /// Strides count elements.
  FieldMemory(T* data, const Index<N>& strides) : data_(data), strides_(strides) {}

  /// A Buffer, a Span, a `std::vector` or a Thrust vector: cells without padding, in the grid's order.
  template <detail::Contiguous Container>
    requires(std::same_as<detail::ElementOf<Container>, T> &&
             !detail::KokkosLike<std::remove_cvref_t<Container>> &&
             !detail::MdspanLike<std::remove_cvref_t<Container>>)
  FieldMemory(
      Container&& container)  // NOLINT(bugprone-forwarding-reference-overload): this class has no size()
      : data_(detail::raw(container.data())), size_(static_cast<std::int64_t>(container.size())) {}

  /// An `mdspan` or a Kokkos view, whose extents include the ghosts.
  template <class Array>
    requires(detail::MdspanLike<Array> || detail::KokkosLike<Array>)
  FieldMemory(const Array& array) : strides_(Index<N>{}), extents_(Index<N>{}) {
    if constexpr (detail::MdspanLike<Array>) {
      static_assert(Array::rank() == N, "the array must have as many dimensions as the grid");
      data_ = array.data_handle();
    } else {
      static_assert(static_cast<int>(Array::rank) == N, "the array must have as many dimensions as the grid");
      data_ = array.data();
    }
    for (int axis = 0; axis < N; ++axis) {
      (*strides_)[axis] = static_cast<std::int64_t>(array.stride(static_cast<std::size_t>(axis)));
      (*extents_)[axis] = static_cast<std::int64_t>(array.extent(static_cast<std::size_t>(axis)));
    }
  }

  /// What `cudaMalloc3D` returns.
  template <detail::PitchedLike Pointer>
  FieldMemory(const Pointer& pointer)
      : data_(static_cast<T*>(pointer.ptr)),
        pitch_(static_cast<std::int64_t>(pointer.pitch)),
        rows_(static_cast<std::int64_t>(pointer.ysize)) {}

  /// What pitched() returns.
  FieldMemory(const Pitched<T>& rows) : data_(rows.data), pitch_(static_cast<std::int64_t>(rows.pitch)) {}

  /// This memory as the cells `box`. Throws UsageError if it cannot hold them.
  [[nodiscard]] View<T, N> view(const Box<N>& box, Order order) const {
    const Index<N> extents = box.end - box.begin;
    if (extents_ && *extents_ != extents) {
      detail::misuse("an array of ", to_string(*extents_), " cannot be a field of ", to_string(extents),
                     " cells, ghosts included");
    }
    constexpr auto size = static_cast<std::int64_t>(sizeof(T));
    if (pitch_ % size != 0)
      detail::misuse("a pitch of ", pitch_, " bytes is no multiple of the element's ", size);
    Index<N> strides;
    std::int64_t stride = 1;
    for (int step = 0; step < N; ++step) {
      const int axis = detail::axis_by_speed<N>(order, step);
      const std::int64_t padded = step == 0 ? pitch_ / size : step == 1 && N == 3 ? rows_ : 0;
      strides[axis] = stride;
      stride = detail::checked_product(stride, padded > 0 ? padded : extents[axis]);
    }
    const View<T, N> result(data_, box, strides_.value_or(strides));
    refuse_aliasing(extents, result.strides());
    if (size_ && *size_ < result.span_size()) {
      detail::misuse("an array of ", *size_, " elements cannot be a field of ", to_string(extents),
                     " cells, ghosts included");
    }
    return result;
  }

 private:
  // Each axis must step over the whole of every axis with a smaller stride.
  static void refuse_aliasing(const Index<N>& extents, const Index<N>& strides) {
    for (int axis = 0; axis < N; ++axis) {
      std::int64_t inner = 1;
      for (int other = 0; other < N; ++other) {
        if (other != axis && strides[other] <= strides[axis])
          inner += detail::checked_product(extents[other] - 1, strides[other]);
      }
      if (extents[axis] > 1 && (strides[axis] < 1 || strides[axis] < inner)) {
        detail::misuse("with the strides ", to_string(strides), ", in elements, the ", to_string(extents),
                       " cells of a field, ghosts included, would overlap");
      }
    }
  }

  T* data_ = nullptr;
  std::optional<Index<N>> strides_;
  std::optional<Index<N>> extents_;
  std::optional<std::int64_t> size_;
  std::int64_t pitch_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace halocline
