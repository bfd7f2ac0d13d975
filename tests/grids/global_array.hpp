// What each ghost of a field is to get, found as a serial code would: one array of the whole grid, whose rim
// is filled axis by axis and layer by layer.
#pragma once

#include "test_field.hpp"

namespace testing {

enum class Edge { none, own, constant, mirror, mirror_about_cell };

// The choices for one field, in the test's own terms. Sides count as 2 * axis, and one more for the upper
// one.
struct GhostChoices {
  std::array<Edge, 2 * hc::max_axes> edges{};
  std::array<std::vector<int>, 2 * hc::max_axes> signs{};  // by number in a cell, like `constants`
  std::array<std::vector<double>, 2 * hc::max_axes> constants{};
  hc::Widths<hc::max_axes> layers = 0;
  std::vector<Point> velocities{};
};

class GlobalArray {
 public:
  // Where a value comes from.
  struct Entry {
    bool is_set = false;
    int constant = -1;  // a side, or else it is that of `origin`
    Point origin{};
    std::vector<int> mirrors{};
  };

  GlobalArray(const hc::detail::WideGridOptions& grid, const Blocks& blocks, const hc::FieldOptions& field,
              GhostChoices choices)
      : grid_(grid),
        field_(field),
        choices_(std::move(choices)),
        inside_(points_of({{}, grid.cells}, field)) {
    Point rim;
    for (int axis = 0; axis < grid.axes; ++axis)
      rim[axis] = std::max(grid.halo.lower[axis], grid.halo.upper[axis]);
    box_ = {inside_.begin - rim, inside_.end + rim};
    entries_.resize(static_cast<std::size_t>(box_.size()));
    for (const Points& cells : blocks.all) {
      each_point(held_by(cells), [&](const Point& at) { entry(canonical(at)) = {true, -1, canonical(at)}; });
    }
    for (int axis = 0; axis < grid.axes; ++axis) {
      for (std::int64_t layer = 0; layer <= rim[axis]; ++layer) {
        for (const int side : {2 * axis, 2 * axis + 1}) fill_layer(side, layer);
      }
    }
  }

  // The points for which a block has values before an exchange: its own, and those behind its own walls.
  [[nodiscard]] Points held_by(const Points& cells) const {
    Points box = points_of(cells, field_);
    for (int axis = 0; axis < grid_.axes && !cells.empty(); ++axis) {
      if (box.begin[axis] == 0 && edge(2 * axis) == Edge::own) box.begin[axis] = box_.begin[axis];
      if (box.end[axis] == inside_.end[axis] && edge(2 * axis + 1) == Edge::own)
        box.end[axis] = box_.end[axis];
    }
    return box;
  }

  // On a periodic axis the last point is the first.
  [[nodiscard]] Point canonical(Point at) const {
    for (int axis = 0; axis < grid_.axes; ++axis)
      at[axis] = is_periodic(axis) && at[axis] == grid_.cells[axis] ? 0 : at[axis];
    return at;
  }

  // Whether some block holds a point of the grid, or one that is the same across a period.
  [[nodiscard]] bool is_held(const Point& at) const { return entries_[position(canonical(at))].is_set; }

  // Null if an exchange of at most `most` layers leaves this component of the ghost `at` of the block `cells`
  // alone.
  [[nodiscard]] const Entry* source_of(const Points& cells, const Point& at, int component,
                                       std::int64_t most) const {
    const Points own = points_of(cells, field_);
    if (held_by(cells).contains(at)) return nullptr;
    int outside = 0;
    for (int axis = 0; axis < grid_.axes; ++axis) {
      const std::int64_t below = own.begin[axis] - at[axis];
      const std::int64_t above = at[axis] + 1 - own.end[axis];
      if (below > std::min(most, choices_.layers.lower[axis]) ||
          above > std::min(most, choices_.layers.upper[axis]))
        return nullptr;
      outside += below > 0 || above > 0 ? 1 : 0;
      const int side = 2 * axis + (at[axis] < 0 ? 0 : 1);
      if ((at[axis] < 0 || at[axis] >= inside_.end[axis]) && !is_periodic(axis) && edge(side) == Edge::none)
        return nullptr;
    }
    if (outside > 1 && !grid_.corners) return nullptr;
    if (!choices_.velocities.empty() &&
        !own.contains(at + choices_.velocities[static_cast<std::size_t>(component)]))
      return nullptr;
    const Entry& found = entries_[position(at)];
    return found.is_set ? &found : nullptr;
  }

  // Whether a point lies inside the grid, or no further beyond it than this component's ghosts are wanted.
  [[nodiscard]] bool is_within_layers(const Point& at, int component, std::int64_t most) const {
    for (int axis = 0; axis < grid_.axes; ++axis) {
      std::int64_t below = choices_.layers.lower[axis];
      std::int64_t above = choices_.layers.upper[axis];
      if (!choices_.velocities.empty()) {
        below = choices_.velocities[static_cast<std::size_t>(component)][axis];
        above = -below;
      }
      if (-at[axis] > std::clamp<std::int64_t>(below, 0, most) ||
          at[axis] + 1 - inside_.end[axis] > std::clamp<std::int64_t>(above, 0, most))
        return false;
    }
    return true;
  }

  [[nodiscard]] int sign_of(const Entry& source, int which) const {
    int sign = 1;
    for (const int side : source.mirrors)
      sign *= choices_.signs[static_cast<std::size_t>(side)][static_cast<std::size_t>(which)];
    return sign;
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t position(const Point& at) const {
    std::int64_t position = 0;
    for (int axis = 0; axis < grid_.axes; ++axis)
      position = position * box_.extent(axis) + at[axis] - box_.begin[axis];
    return static_cast<std::size_t>(position);
  }

 private:
  [[nodiscard]] bool is_periodic(int axis) const { return grid_.periodic[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] Edge edge(int side) const {
    return is_periodic(side / 2) ? Edge::none : choices_.edges[static_cast<std::size_t>(side)];
  }
  Entry& entry(const Point& at) { return entries_[position(at)]; }

  // Layer 0 is the outermost one inside.
  void fill_layer(int side, std::int64_t layer) {
    const int axis = side / 2;
    const std::int64_t outwards = side % 2 == 0 ? -1 : 1;
    const bool staggered = field_.stagger[static_cast<std::size_t>(axis)];
    const bool is_far_end = is_periodic(axis) && staggered && outwards > 0;
    if (layer == 0 && !is_far_end) return;
    Points plane = box_;
    plane.begin[axis] = (outwards < 0 ? 0 : inside_.end[axis] - 1) + outwards * layer;
    plane.end[axis] = plane.begin[axis] + 1;
    each_point(plane, [&](const Point& at) {
      Point from = at;
      if (is_periodic(axis)) {
        from[axis] -= outwards * grid_.cells[axis];
        entry(at) = entry(from);
      } else if (edge(side) == Edge::constant) {
        entry(at) = {true, side};
      } else if (edge(side) >= Edge::mirror) {
        from[axis] -= outwards * (2 * layer - (staggered || edge(side) == Edge::mirror_about_cell ? 0 : 1));
        entry(at) = entry(from);
        entry(at).mirrors.push_back(side);
      }
    });
  }

  hc::detail::WideGridOptions grid_;
  hc::FieldOptions field_;
  GhostChoices choices_;
  Points inside_;
  Points box_;
  std::vector<Entry> entries_;
};

}  // namespace testing
