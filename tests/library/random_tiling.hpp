// A seeded grid of the user's own boxes, cut anywhere.
#pragma once

#include "halo_case.hpp"

#include <functional>

namespace testing {

template <int N>
class Tiling {
 public:
  Tiling(std::mt19937& random, int ranks, int longest = N == 3 ? 12 : 30) {
    for (int axis = 0; axis < N; ++axis) {
      options.cells[axis] = pick(random, 4, longest) + (N == 1 ? 6 * ranks : ranks);
      options.halo.lower[axis] = pick(random, 0, 3);
      options.halo.upper[axis] = pick(random, 0, 3);
      options.periodic[static_cast<std::size_t>(axis)] = pick(random, 0, 1) == 0;
    }
    options.corners = pick(random, 0, 4) > 0;
    options.order = pick(random, 0, 1) == 0 ? hc::Order::row_major : hc::Order::column_major;
    boxes.assign(1, {{}, options.cells});
    if (N > 1 && ranks >= 5 && pick(random, 0, 3) == 0) cut_pinwheel(random);
    while (static_cast<int>(boxes.size()) < ranks) cut_one(random);
    std::shuffle(boxes.begin(), boxes.end(), random);
  }

  // Whether some ghost belongs to a block that does not touch its own.
  [[nodiscard]] bool has_distant_owner() const {
    return options.corners && any_pair([&](const hc::Box<N>& own, const hc::Box<N>& other) {
             const hc::Box<N> ghosted{own.begin - options.halo.lower, own.end + options.halo.upper};
             return !intersect(ghosted, other).empty() && !touch(own, other);
           });
  }

  hc::GridOptions<N> options;
  std::vector<hc::Box<N>> boxes;

 private:
  static bool touch(const hc::Box<N>& a, const hc::Box<N>& b) {
    for (int axis = 0; axis < N; ++axis) {
      if (a.end[axis] < b.begin[axis] || b.end[axis] < a.begin[axis]) return false;
    }
    return true;
  }

  // Over all pairs of a box and a periodic image of a box.
  [[nodiscard]] bool any_pair(const std::function<bool(const hc::Box<N>&, const hc::Box<N>&)>& holds) const {
    hc::Box<N> wraps;
    for (int axis = 0; axis < N; ++axis) {
      wraps.begin[axis] = options.periodic[static_cast<std::size_t>(axis)] ? -1 : 0;
      wraps.end[axis] = 1 - wraps.begin[axis];
    }
    bool found = false;
    each_cell<N>(wraps, [&](hc::Index<N> shift) {
      for (int axis = 0; axis < N; ++axis) shift[axis] *= options.cells[axis];
      for (const hc::Box<N>& own : boxes) {
        for (const hc::Box<N>& other : boxes) found = found || holds(own, other.shifted(shift));
      }
    });
    return found;
  }

  void cut_one(std::mt19937& random) {
    hc::Box<N>& lower = boxes[static_cast<std::size_t>(pick(random, 0, static_cast<int>(boxes.size()) - 1))];
    const int axis = pick(random, 0, N - 1);
    if (lower.extent(axis) < 2) return;
    hc::Box<N> upper = lower;
    std::int64_t at = lower.begin[axis] + pick(random, 1, static_cast<int>(lower.extent(axis)) - 1);
    // Many cuts just miss the edge of another box, if they can.
    for (std::size_t i = 0; i < boxes.size() && pick(random, 0, 3) > 0; ++i) {
      const std::int64_t near = boxes[i].end[axis] + pick(random, -2, 2);
      if (near > lower.begin[axis] + 2 && near < lower.end[axis] - 2) at = near;
    }
    lower.end[axis] = upper.begin[axis] = at;
    boxes.push_back(upper);
  }

  // Four boxes round a fifth, which no straight cut through the grid separates.
  void cut_pinwheel(std::mt19937& random) {
    const hc::Box<N> whole = boxes.front();
    std::int64_t at[2][4]{};
    for (int k = 0; k < 2; ++k) {
      const auto cells = static_cast<int>(options.cells[k == 0 ? 0 : N - 1]);
      at[k][1] = pick(random, 1, cells - 2);
      at[k][2] = pick(random, static_cast<int>(at[k][1]) + 1, cells - 1);
      at[k][3] = cells;
    }
    boxes.clear();
    for (const auto& [x0, x1, y0, y1] : std::initializer_list<std::array<int, 4>>{
             {0, 2, 0, 1}, {2, 3, 0, 2}, {1, 3, 2, 3}, {0, 1, 1, 3}, {1, 2, 1, 2}}) {
      hc::Box<N>& box = boxes.emplace_back(whole);
      box.begin[0] = at[0][x0];
      box.end[0] = at[0][x1];
      box.begin[N - 1] = at[1][y0];
      box.end[N - 1] = at[1][y1];
    }
  }
};

}  // namespace testing
