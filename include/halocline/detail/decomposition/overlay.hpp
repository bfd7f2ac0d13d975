// Cuts boxes that overlap into pieces that do not.
#pragma once

#include <halocline/core/span.hpp>
#include <halocline/detail/core/function_ref.hpp>
#include <halocline/detail/decomposition/wide_axes.hpp>

#include <algorithm>

namespace halocline::detail {

// It keeps its lists from one call to the next.
class Overlay {
 public:
  // Calls `visit` for each piece, with the numbers of the boxes that cover it, rising. Space is halved at a
  // side of one of the boxes, again and again, so the work is about n log n unless the pieces are far more
  // than that.
  void for_each_piece(const Vector<WideBox>& boxes, int axes,
                      FunctionRef<void(const WideBox&, Span<const std::size_t>)> visit) {
    if (boxes.empty()) return;
    waiting_.clear();
    for (std::size_t i = 0; i < boxes.size(); ++i) waiting_.push_back(i);
    WideBox all = boxes[0];
    for (int axis = 0; axis < axes; ++axis) all.begin[axis] = -(all.end[axis] = INT64_MAX);
    for (left_.assign(1, {all, 0}); !left_.empty();) {
      Room room = left_.back();
      left_.pop_back();
      inside_.clear();
      inside_.append(&waiting_[room.first], waiting_.size() - room.first);
      waiting_.erase(&waiting_[room.first], waiting_.end());
      shrink(room.box, boxes, axes);
      const Cut cut = choose_cut(room.box, boxes, axes);
      if (cut.axis < 0) {
        visit(room.box, inside_);
        continue;
      }
      for (const bool upper : {true, false}) {
        Room& half = *left_.append_unset(1) = {room.box, waiting_.size()};
        (upper ? half.box.begin : half.box.end)[cut.axis] = cut.at;
        std::size_t* next = waiting_.append_unset(inside_.size());
        for (const std::size_t i : inside_) {
          *next = i;
          next += (upper ? boxes[i].end[cut.axis] > cut.at : boxes[i].begin[cut.axis] < cut.at) ? 1 : 0;
        }
        waiting_.erase(next, waiting_.end());
      }
    }
  }

 private:
  struct Room {
    WideBox box;
    std::size_t first;  // of the boxes that meet it, in `waiting_`
  };
  struct Cut {
    int axis = -1;
    std::int64_t at = 0;
  };

  // Afterwards some box lies on each side of any cut.
  void shrink(WideBox& room, const Vector<WideBox>& boxes, int axes) const {
    for (int axis = 0; axis < axes; ++axis) {
      std::int64_t begin = INT64_MAX;
      std::int64_t end = INT64_MIN;
      for (const std::size_t i : inside_) {
        begin = std::min(begin, boxes[i].begin[axis]);
        end = std::max(end, boxes[i].end[axis]);
      }
      room.begin[axis] = std::max(room.begin[axis], begin);
      room.end[axis] = std::min(room.end[axis], end);
    }
  }

  // The side that lies deepest in the room, of a box from the middle of the list. None if all cover the room.
  [[nodiscard]] Cut choose_cut(const WideBox& room, const Vector<WideBox>& boxes, int axes) const {
    Cut cut;
    std::int64_t deepest = 0;
    for (std::size_t tried = 0, i = inside_.size() / 2; tried < inside_.size() && cut.axis < 0;
         ++tried, ++i) {
      const WideBox& box = boxes[inside_[i < inside_.size() ? i : i - inside_.size()]];
      for (int axis = 0; axis < axes; ++axis) {
        for (const std::int64_t at : {box.begin[axis], box.end[axis]}) {
          const std::int64_t depth = std::min(at - room.begin[axis], room.end[axis] - at);
          if (depth <= deepest) continue;
          deepest = depth;
          cut = {axis, at};
        }
      }
    }
    return cut;
  }

  Vector<Room> left_;
  Vector<std::size_t> waiting_;
  Vector<std::size_t> inside_;  // the boxes that meet the room in hand
};

}  // namespace halocline::detail
