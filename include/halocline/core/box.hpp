// Points and boxes of cells.
#pragma once

#include <halocline/core/error.hpp>

#include <concepts>
#include <cstdint>

namespace halocline {

/// The most axes that an Index, and so a grid, can have.
inline constexpr int max_axes = 6;

/// One number for each axis.
template <int N>
class Index {
  static_assert(N >= 1 && N <= max_axes, "grids have 1 to 6 axes");

 public:
  /// All zero.
  constexpr Index() = default;
  /// From N integer `values`.
  template <std::integral... I>
    requires(sizeof...(I) == N)
  HALOCLINE_HOST_DEVICE constexpr Index(I... values) : values_{static_cast<std::int64_t>(values)...} {}

  /// The number for `axis`.
  HALOCLINE_HOST_DEVICE constexpr std::int64_t& operator[](int axis) { return values_[axis]; }
  /// The number for `axis`.
  HALOCLINE_HOST_DEVICE constexpr std::int64_t operator[](int axis) const { return values_[axis]; }

  /// Adds axis by axis.
  HALOCLINE_HOST_DEVICE friend constexpr Index operator+(Index a, const Index& b) {
    for (int axis = 0; axis < N; ++axis) a[axis] += b[axis];
    return a;
  }
  /// Subtracts axis by axis.
  HALOCLINE_HOST_DEVICE friend constexpr Index operator-(Index a, const Index& b) {
    for (int axis = 0; axis < N; ++axis) a[axis] -= b[axis];
    return a;
  }
  /// Whether all axes are equal.
  friend constexpr bool operator==(const Index&, const Index&) = default;

 private:
  std::int64_t values_[N]{};
};

/// The cells from `begin` up to, but without, `end`.
template <int N>
struct Box {
  Index<N> begin{};  ///< The first cell.
  Index<N> end{};    ///< One past the last cell, on every axis.

  /// The number of cells along `axis`.
  [[nodiscard]] HALOCLINE_HOST_DEVICE constexpr std::int64_t extent(int axis) const {
    return end[axis] > begin[axis] ? end[axis] - begin[axis] : 0;
  }
  /// The number of cells.
  [[nodiscard]] HALOCLINE_HOST_DEVICE constexpr std::int64_t size() const {
    std::int64_t cells = 1;
    for (int axis = 0; axis < N; ++axis) cells *= extent(axis);
    return cells;
  }
  /// Whether there is no cell.
  [[nodiscard]] HALOCLINE_HOST_DEVICE constexpr bool empty() const {
    for (int axis = 0; axis < N; ++axis) {
      if (end[axis] <= begin[axis]) return true;
    }
    return false;
  }
  /// Whether `cell` is inside.
  [[nodiscard]] HALOCLINE_HOST_DEVICE constexpr bool contains(const Index<N>& cell) const {
    for (int axis = 0; axis < N; ++axis) {
      if (cell[axis] < begin[axis] || cell[axis] >= end[axis]) return false;
    }
    return true;
  }
  /// This box, moved by `offset`.
  [[nodiscard]] HALOCLINE_HOST_DEVICE constexpr Box shifted(const Index<N>& offset) const {
    return {begin + offset, end + offset};
  }
  /// Whether the corners are equal.
  friend constexpr bool operator==(const Box&, const Box&) = default;
};

/// The cells that are in both `a` and `b`.
template <int N>
HALOCLINE_HOST_DEVICE constexpr Box<N> intersect(Box<N> a, const Box<N>& b) {
  for (int axis = 0; axis < N; ++axis) {
    if (b.begin[axis] > a.begin[axis]) a.begin[axis] = b.begin[axis];
    if (b.end[axis] < a.end[axis]) a.end[axis] = b.end[axis];
  }
  return a;
}

/// `index` as text, such as "(3, 4)".
template <int N>
std::string to_string(const Index<N>& index) {
  std::string text;
  for (int axis = 0; axis < N; ++axis) text += detail::cat(axis == 0 ? "(" : ", ", index[axis]);
  return text + ")";
}

/// `box` as text, such as "(0, 0) to (3, 4)".
template <int N>
std::string to_string(const Box<N>& box) {
  return to_string(box.begin) + " to " + to_string(box.end);
}

}  // namespace halocline
