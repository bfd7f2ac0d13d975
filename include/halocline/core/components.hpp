// Several values in each cell or element, whose number is known only at run time.
#pragma once

#include <halocline/core/view.hpp>

namespace halocline {

/// How many components there are, and how they lie in memory. Made by interleaved() and planar().
class Components {
 public:
  /// One.
  Components() = default;

  /// Their number.
  [[nodiscard]] int count() const { return count_; }
  /// Whether those of one cell lie side by side. True if there is only one.
  [[nodiscard]] bool is_interleaved() const { return interleaved_; }
  /// How many lie side by side: all, or 1.
  [[nodiscard]] int in_a_row() const { return interleaved_ ? count_ : 1; }

  /// Whether both are the same.
  friend bool operator==(const Components&, const Components&) = default;

 private:
  friend Components interleaved(int count);
  friend Components planar(int count);

  Components(int count, bool side_by_side) : count_(count), interleaved_(side_by_side || count == 1) {
    constexpr int most = 1 << 16;
    if (count < 1 || count > most) detail::misuse("there can be 1 to ", most, " components, not ", count);
  }

  int count_ = 1;
  bool interleaved_ = true;
};

/// `count` components that lie side by side in each cell: x y z x y z.
/// @throws UsageError unless there are 1 to 65,536.
inline Components interleaved(int count) { return {count, true}; }

/// `count` components that are whole arrays, one after another: x x y y z z.
/// @throws UsageError unless there are 1 to 65,536.
inline Components planar(int count) { return {count, false}; }

/// `components` as text: "3 interleaved" or "19 planar", and "1" if there is only one.
inline std::string to_string(const Components& components) {
  const char* layout = components.is_interleaved() ? " interleaved" : " planar";
  return detail::cat(components.count(), components.count() > 1 ? layout : "");
}

/// Tells the function of Halo::update which component of a cell it is to compute.
struct Component {
  int index;  ///< From 0 on.
};

/// A View for each component of a field. Pass it to kernels by value.
template <class T, int N>
class ComponentViews {
 public:
  /// No components.
  ComponentViews() = default;
  /// `count` views like `first`, which start `stride` elements apart.
  HALOCLINE_HOST_DEVICE ComponentViews(const View<T, N>& first, int count, std::int64_t stride)
      : first_(first), count_(count), stride_(stride) {}
  /// Read-only views of the writable ones in `other`.
  template <class U>
    requires std::is_same_v<const U, T>
  HALOCLINE_HOST_DEVICE ComponentViews(const ComponentViews<U, N>& other)
      : ComponentViews(other[0], other.count(), other.stride()) {}

  /// The cells of one component.
  HALOCLINE_HOST_DEVICE View<T, N> operator[](int component) const {
    return {first_.data() + component * stride_, first_.box(), first_.strides()};
  }
  /// The cells of one component.
  HALOCLINE_HOST_DEVICE View<T, N> operator[](Component component) const { return (*this)[component.index]; }
  /// The number of components.
  [[nodiscard]] HALOCLINE_HOST_DEVICE int count() const { return count_; }
  /// Elements from one component of a cell to the next.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t stride() const { return stride_; }

 private:
  View<T, N> first_;
  int count_ = 0;
  std::int64_t stride_ = 0;
};

}  // namespace halocline
