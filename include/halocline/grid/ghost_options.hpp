// Which ghosts of a field a Halo fills, and with what beyond the walls.
#pragma once

#include <halocline/core/element_type.hpp>
#include <halocline/detail/core/vector.hpp>

#include <optional>

namespace halocline {
namespace detail {

enum class WallKind { none, own, constant, mirror, mirror_about_cell };

struct WallRule {
  WallKind kind = WallKind::none;
  Vector<int> signs{};
  ElementType type{};  // of the constants
  std::string constants{};

  friend bool operator==(const WallRule&, const WallRule&) = default;
};

}  // namespace detail

/// What an exchange puts into a field's ghosts beyond an edge of the grid that is not periodic. It needs
/// GridOptions::walls. Constants may differ between ranks, but kinds of wall and signs may not.
///
/// Beyond two walls the result is that of applying them axis by axis, from axis 0 on, so two signs multiply.
/// Own values come first, and a ghost beyond a wall without a rule is never touched.
///
/// Halo::accumulate adds a mirrored ghost to its cell, with the sign, and the corners of an own wall to the
/// ghosts that they came from. A constant wall absorbs what is deposited in it.
class Wall {
 public:
  /// No rule.
  Wall() = default;

  /// The cells next to the wall in reverse, times `sign`: ghost -1 is cell 0. On a staggered axis point 0
  /// lies on the wall, and ghost -1 is point 1. The sign -1 needs floats or doubles.
  static Wall mirror(int sign = 1) { return {detail::WallKind::mirror, &sign, 1}; }
  /// A mirror with one of the `signs` for each number in a cell, component after component, as in `{-1, 1,
  /// 1}`.
  static Wall mirror(const std::vector<int>& signs) {
    return {detail::WallKind::mirror, signs.data(), signs.size()};
  }

  /// A mirror for grids whose outermost values lie on the wall: ghost -1 is cell 1, times `sign`.
  static Wall mirror_about_cell(int sign = 1) { return {detail::WallKind::mirror_about_cell, &sign, 1}; }
  /// A mirror about the outermost cell, with one of the `signs` for each number in a cell.
  static Wall mirror_about_cell(const std::vector<int>& signs) {
    return {detail::WallKind::mirror_about_cell, signs.data(), signs.size()};
  }

  /// `value` in every ghost. Another type than the field's is a SetupError of the Halo. Halo::set_walls
  /// changes it.
  template <Element T>
  static Wall constant(const T& value) {
    return constants(&value, 1);
  }
  /// A constant wall with one of the `values` for each component.
  template <Element T>
  static Wall constant(const std::vector<T>& values) {
    return constants(values.data(), values.size());
  }

  /// You keep values in the ghosts straight behind each block that touches the wall. The exchange leaves
  /// those alone, and carries them sideways into the corners of the other blocks.
  static Wall own() { return {detail::WallKind::own, nullptr, 0}; }

  /// Whether both are the same.
  friend bool operator==(const Wall&, const Wall&) = default;

  /// @cond
  explicit Wall(detail::WallRule rule) : rule_(std::move(rule)) {}
  [[nodiscard]] const detail::WallRule& rule() const { return rule_; }
  /// @endcond

 private:
  Wall(detail::WallKind kind, const int* signs, std::size_t count) : rule_{kind, {signs, signs + count}} {}

  template <class T>
  static Wall constants(const T* values, std::size_t count) {
    Wall wall(detail::WallKind::constant, nullptr, 0);
    wall.rule_.type = detail::element_type<T>();
    wall.rule_.constants.assign(reinterpret_cast<const char*>(values), count * sizeof(T));
    return wall;
  }

  detail::WallRule rule_;
};

/// A value for each side of a grid. A list of the wrong length is a SetupError of the Halo.
template <class T>
class PerSide {
 public:
  /// One `value` for every side.
  PerSide(T value) : lower_{value}, upper_{std::move(value)} {}
  /// A list `by_axis`, as in `{a, b}`. On a grid of one axis, two entries are for its two sides.
  PerSide(std::initializer_list<T> by_axis) : lower_(by_axis), upper_(by_axis) {}
  /// A list for the `lower` side of each axis, and one for the `upper`: `{{a, b}, {c, d}}`.
  PerSide(const std::vector<T>& lower, const std::vector<T>& upper) : lower_(lower), upper_(upper) {}

  /// The value for the lower or the `upper` side of `axis`, on a grid of `axes` axes.
  /// @throws UsageError if the lists do not fit that grid.
  [[nodiscard]] const T& at(int axis, bool upper, int axes) const {
    const detail::Vector<T>& list = upper ? upper_ : lower_;
    if (axes == 1 && list.size() == 2 && lower_ == upper_) return list[upper ? 1 : 0];
    if (list.size() != 1 && list.size() != static_cast<std::size_t>(axes))
      detail::misuse("a list of ", list.size(), " layers or walls does not fit a grid of ", axes, " axes");
    return list[list.size() == 1 ? 0 : static_cast<std::size_t>(axis)];
  }

  /// Whether both were given alike.
  friend bool operator==(const PerSide&, const PerSide&) = default;

 private:
  detail::Vector<T> lower_;
  detail::Vector<T> upper_;
};

/// In GhostOptions::layers, as many as the grid has.
inline constexpr std::int64_t every_layer = INT64_MAX;

/// How a Halo treats one field; a Redistribution knows `layers` too. Ranks that choose differently get a
/// SetupError.
struct GhostOptions {
  PerSide<std::int64_t> layers = every_layer;  ///< The ghosts to fill, counted from the block outwards.
  /// One Wall is for all the edges that are not periodic. A Wall for a periodic axis in particular, or for a
  /// grid with only such axes, is a SetupError.
  PerSide<Wall> walls = Wall();
  /// For lattice Boltzmann, the velocity of each component, in cells. It then gets only the ghosts that
  /// pulling it reads: those at `cell - velocity`, for the block's cells.
  std::vector<std::vector<int>> velocities{};
  /// With `velocities`, for a step that has pushed each value to `cell + velocity`. An exchange then runs the
  /// other way: it copies the ghosts that were written into the cells that they mirror. Not with a Wall, a
  /// stagger or PlanOptions::reverse.
  bool push = false;

  /// Whether both were given alike.
  friend bool operator==(const GhostOptions&, const GhostOptions&) = default;
};

/// Less than all that a Halo was made for. Ranks that pass different ones get an error.
struct Selection {
  std::vector<bool> fields{};   ///< Whether each of the Halo's fields is exchanged. Empty means all.
  std::optional<int> layers{};  ///< At most this many, on every side.
  /// Exchanges one axis after another, and passes edges and corners on. That takes a round for each axis, but
  /// messages only across faces. The ghosts get the same values. Only for Halo::exchange.
  bool by_axis = false;
  /// Renews only the ghosts beyond the walls, between the steps of a deep halo. Mirrors show the block's own
  /// cells and ghosts, so only Wall::own sends messages. Not for Halo::accumulate, nor on a grid with gaps.
  bool walls_only = false;

  /// Whether both are the same.
  friend bool operator==(const Selection&, const Selection&) = default;
};

}  // namespace halocline
