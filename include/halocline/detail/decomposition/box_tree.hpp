// Finds the boxes of a list that meet a given one, in about the logarithm of the list's length.
#pragma once

#include <halocline/detail/core/function_ref.hpp>
#include <halocline/detail/decomposition/wide_axes.hpp>

#include <algorithm>

namespace halocline::detail {

// A k-d tree in an array: the middle node of a range is its root, and the halves are its branches.
class BoxTree {
 public:
  BoxTree(Vector<WideBox> boxes, int axes) : boxes_(std::move(boxes)), axes_(axes) {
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

  // Calls `visit` with their numbers in the list, in an order that depends on the list alone.
  void for_each_meeting(const WideBox& region, FunctionRef<void(int)> visit) const {
    if (!region.empty()) search({0, nodes_.size()}, region, visit);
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

  [[nodiscard]] bool meet(const WideBox& a, const WideBox& b) const {
    for (int axis = 0; axis < axes_; ++axis) {
      if (a.begin[axis] >= b.end[axis] || b.begin[axis] >= a.end[axis]) return false;
    }
    return true;
  }

  // NOLINTNEXTLINE(misc-no-recursion): each level halves the range
  void search(Range range, const WideBox& region, const FunctionRef<void(int)>& visit) const {
    for (; range.begin < range.end && meet(bounds_[range.middle()], region);
         range.begin = range.middle() + 1) {
      if (meet(box(nodes_[range.middle()]), region)) visit(nodes_[range.middle()]);
      search({range.begin, range.middle()}, region, visit);
    }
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
  int axes_;
  Vector<int> nodes_;
  Vector<WideBox> bounds_;  // of all below each node
};

}  // namespace halocline::detail
