// Finds the boxes of a list that meet a given one, in about the logarithm of the list's length.
#pragma once

#include <halocline/detail/decomposition/wide_axes.hpp>

#include <algorithm>

namespace halocline::detail {

// A k-d tree in an array: the middle node of a range is its root, and the halves are its branches.
class BoxTree {
 public:
  BoxTree() = default;
  explicit BoxTree(Vector<WideBox> boxes) : boxes_(std::move(boxes)) {
    for (std::size_t number = 0; number < boxes_.size(); ++number) {
      if (!boxes_[number].empty()) nodes_.push_back(static_cast<int>(number));
    }
    bounds_.resize(nodes_.size());
    for (Vector<Range> left = all(); !left.empty();) {
      const Range range = left.back();
      left.pop_back();
      halve(range);
      push_branches(range, left);
    }
  }

  [[nodiscard]] const Vector<WideBox>& boxes() const { return boxes_; }

  // Their numbers in the list, in an order that depends on the list alone.
  [[nodiscard]] Vector<int> meeting(const WideBox& region) const {
    Vector<int> found;
    for (Vector<Range> left = all(); !left.empty();) {
      const Range range = left.back();
      left.pop_back();
      if (intersect(bounds_[range.middle()], region).empty()) continue;
      if (!intersect(box(nodes_[range.middle()]), region).empty()) found.push_back(nodes_[range.middle()]);
      push_branches(range, left);
    }
    return found;
  }

 private:
  struct Range {
    std::size_t begin;
    std::size_t end;
    [[nodiscard]] std::size_t middle() const { return (begin + end) / 2; }
  };

  [[nodiscard]] const WideBox& box(int number) const { return boxes_[number]; }
  [[nodiscard]] Vector<Range> all() const {
    return Vector<Range>(nodes_.empty() ? 0 : 1, Range{0, nodes_.size()});
  }

  static void push_branches(const Range& range, Vector<Range>& left) {
    if (range.middle() + 1 < range.end) left.push_back({range.middle() + 1, range.end});
    if (range.begin < range.middle()) left.push_back({range.begin, range.middle()});
  }

  // Across the axis on which the boxes' first cells lie furthest apart.
  void halve(const Range& range) {
    WideBox& bounds = bounds_[range.middle()] = box(nodes_[range.begin]);
    WideIndex last = bounds.begin;
    for (std::size_t node = range.begin; node < range.end; ++node) {
      const WideBox& each = box(nodes_[node]);
      for (int axis = 0; axis < max_axes; ++axis) {
        bounds.begin[axis] = std::min(bounds.begin[axis], each.begin[axis]);
        bounds.end[axis] = std::max(bounds.end[axis], each.end[axis]);
        last[axis] = std::max(last[axis], each.begin[axis]);
      }
    }
    const WideIndex spread = last - bounds.begin;
    int widest = 0;
    for (int axis = 1; axis < max_axes; ++axis) widest = spread[axis] > spread[widest] ? axis : widest;
    int* const first = nodes_.data();
    std::nth_element(first + range.begin, first + range.middle(), first + range.end,
                     [&](int a, int b) { return box(a).begin[widest] < box(b).begin[widest]; });
  }

  Vector<WideBox> boxes_;
  Vector<int> nodes_;
  Vector<WideBox> bounds_;  // of all below each node
};

}  // namespace halocline::detail
