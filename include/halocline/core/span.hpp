// A pointer with a length.
#pragma once

#include <halocline/core/error.hpp>

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace halocline {

/// A type that can be sent: its bytes are its value.
template <class T>
concept Element = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

namespace detail {

// Thrust's containers give a wrapped pointer.
template <class Pointer>
auto raw(Pointer pointer) {
  if constexpr (std::is_pointer_v<Pointer>) {
    return pointer;
  } else {
    return pointer.get();
  }
}

template <class Array>
concept KokkosLike = requires(const Array& array) {
  array.data();
  array.extent(0);
  array.stride(0);
  array.span_is_contiguous();
};

template <class Array>
concept EigenLike = requires(const Array& array) {
  array.data();
  array.innerStride();
  array.outerStride();
  array.innerSize();
  array.outerSize();
};

// The names by which array classes say that their elements need not lie side by side.
template <class Array>
concept HasStrides = requires(Array& a) { a.stride(0); } || requires(Array& a) { a.stride(); } ||
                     requires(Array& a) { a.strides(); } || requires(Array& a) { a.pitch(); } ||
                     requires(Array& a) { a.ld(); } || requires(Array& a) { a.step(); } ||
                     requires(Array& a) { a.innerStride(); } || requires(Array& a) { sizeof(a.stride); } ||
                     requires(Array& a) { sizeof(a.strides); } || requires(Array& a) { sizeof(a.pitch); } ||
                     requires(Array& a) { sizeof(a.ld); } || requires(Array& a) { sizeof(a.step); };

// A class with strides counts only if dense_data() can ask it whether they leave gaps.
template <class Container>
concept Contiguous = requires(Container& container) {
  container.data();
  container.size();
} && (!HasStrides<Container> || KokkosLike<Container> || EigenLike<Container>);

inline void expect_dense(bool is_dense, std::size_t size) {
  if (is_dense || size == 0) return;
  misuse("the ", size, " elements of an array do not lie side by side, as a Span's must: ",
         "give a View with its strides, or a dense copy");
}

template <Contiguous Container>
auto dense_data(Container& container) {
  if constexpr (KokkosLike<Container>) {
    expect_dense(container.span_is_contiguous(), container.size());
  } else if constexpr (EigenLike<Container>) {
    expect_dense((container.innerSize() <= 1 || container.innerStride() == 1) &&
                     (container.outerSize() <= 1 || container.outerStride() == container.innerSize()),
                 static_cast<std::size_t>(container.size()));
  }
  return raw(container.data());
}

template <Contiguous Container>
using ElementOf = std::remove_pointer_t<decltype(raw(std::declval<Container&>().data()))>;

// A container that owns its elements passes its constness on to them, and either frees them or holds them in
// itself. A view, such as a Span, does neither.
template <class Container>
concept OwnsElements =
    Contiguous<const Container> && !std::same_as<ElementOf<const Container>, ElementOf<Container>> &&
    (!std::is_trivially_destructible_v<Container> || requires { sizeof(std::tuple_size<Container>); });

// An argument whose elements are still there after the call: anything but a temporary that owns them.
template <class Argument>
concept OutlivesCall = std::is_lvalue_reference_v<Argument> || !OwnsElements<std::remove_cv_t<Argument>>;

}  // namespace detail

/// Contiguous elements in host or GPU memory, owned by someone else. Usable in kernels.
template <class T>
class Span {
 public:
  /// No elements.
  Span() = default;
  /// `size` elements, not bytes, from `data` on.
  HALOCLINE_HOST_DEVICE Span(T* data, std::size_t size) : data_(data), size_(size) {}
  /// All of `container`, which has `data()` and `size()`, as a Buffer, a `std::vector` and a Thrust vector
  /// do. Classes with strides do not compile, except those of Eigen and Kokkos.
  /// @throws UsageError for an Eigen object or a Kokkos view with gaps.
  template <detail::Contiguous Container>
    requires std::convertible_to<detail::ElementOf<Container> (*)[],
                                 T (*)[]>
  Span(Container&& container)  // NOLINT(bugprone-forwarding-reference-overload): a copy is the same
      : data_(detail::dense_data(container)), size_(static_cast<std::size_t>(container.size())) {}

  /// The first element.
  [[nodiscard]] HALOCLINE_HOST_DEVICE T* data() const { return data_; }
  /// The number of elements.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::size_t size() const { return size_; }
  /// An element, where the caller can reach this memory.
  HALOCLINE_HOST_DEVICE T& operator[](std::size_t i) const { return data_[i]; }
  /// `count` elements from `first` on.
  /// @throws UsageError if there are not so many.
  [[nodiscard]] Span subspan(std::size_t first, std::size_t count) const {
    if (first > size_ || count > size_ - first) {
      detail::misuse("a subspan of ", count, " elements from ", first, " overruns its span of ", size_);
    }
    return {data_ + first, count};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Takes the element type from a container.
template <detail::Contiguous Container>
Span(Container&&) -> Span<detail::ElementOf<Container>>;

}  // namespace halocline
