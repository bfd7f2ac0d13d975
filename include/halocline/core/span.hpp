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

template <class Container>
concept Contiguous = requires(Container& container) {
  container.data();
  container.size();
};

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
  /// All of a container with `data()` and `size()`: a Buffer, a `std::vector`, a Thrust vector.
  template <detail::Contiguous Container>
    requires std::convertible_to<detail::ElementOf<Container> (*)[], T (*)[]>
  Span(Container&& container)  // NOLINT(bugprone-forwarding-reference-overload): a copy is the same
      : data_(detail::raw(container.data())), size_(container.size()) {}

  /// The first element.
  [[nodiscard]] HALOCLINE_HOST_DEVICE T* data() const { return data_; }
  /// The number of elements.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::size_t size() const { return size_; }
  /// An element, where the caller can reach this memory.
  HALOCLINE_HOST_DEVICE T& operator[](std::size_t i) const { return data_[i]; }
  /// `count` elements from `first` on.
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
