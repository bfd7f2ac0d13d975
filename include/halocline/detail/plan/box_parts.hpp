// The parts of a box of any number of axes. A part has at most three.
#pragma once

#include <halocline/detail/plan/parts.hpp>

namespace halocline::detail {

// All numbers count elements.
struct StridedBox {
  std::int64_t first = 0;
  Vector<Axis> axes{};    // fastest first
  std::int64_t each = 1;  // side by side at each point
};

// Appends parts with the peer, the key, the array, the signs and the use of `like`. The box is cut across its
// shortest axes other than the fastest. That depends on the counts alone, so two ends with other strides cut
// alike.
inline void add_box_parts(const Part& like, std::int64_t element_size, StridedBox box, Vector<Part>& parts) {
  box.axes.erase_if([](const Axis& axis) { return axis.count == 1; });
  Vector<Axis> cut;
  std::int64_t pieces = 1;
  while (box.axes.size() > 3) {
    auto* shortest = box.axes.end() - 1;
    for (auto* axis = shortest; axis != box.axes.begin(); --axis) {
      if (axis->count < shortest->count) shortest = axis;
    }
    pieces = checked_product(pieces, cut.emplace_back(*shortest).count);
    box.axes.erase(shortest, shortest + 1);
  }
  box.axes.resize(3);
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    std::int64_t first = box.first;
    std::int64_t rest = piece;
    for (const auto& [count, stride] : cut) first += std::exchange(rest, rest / count) % count * stride;
    Part& part = parts.emplace_back(strided_part(like.peer, like.key, like.region.array, element_size, first,
                                                 {box.axes[0], box.axes[1], box.axes[2]}, box.each));
    part.negated = like.negated;
    part.shape = like.shape;
    part.use = like.use;
  }
}

}  // namespace halocline::detail
