// Checks a field's GhostOptions against its grid, and works out what they mean for each component.
#pragma once

#include <halocline/detail/decomposition/halo_marks.hpp>
#include <halocline/detail/field/field_description.hpp>
#include <halocline/detail/halo/ghost_moves.hpp>

namespace halocline::detail {

class GhostRules {
 public:
  // Throws UsageError for what cannot be meant.
  GhostRules(const WideGridOptions& grid, const FieldDescription& field, const GhostOptions& given)
      : given_(given),
        axes_(grid.axes),
        stagger_(field.stagger),
        type_(*field.type),
        components_(static_cast<std::size_t>(field.components.count())) {
    for (int side = 0; side < 2 * axes_; ++side) {
      const int axis = side / 2;
      const bool upper = side % 2 == 1;
      const std::int64_t most = (upper ? grid.halo.upper : grid.halo.lower)[axis];
      const std::int64_t asked = given.layers.at(axis, upper, axes_);
      if (asked != every_layer && (asked < 0 || asked > most))
        misuse("it asks for ", asked, " layers ", side_text(side), ", but the grid has ", most);
      (upper ? layers_.upper : layers_.lower)[axis] = std::min(asked, most);
      const WallRule& rule = given.walls.at(axis, upper, axes_).rule();
      if (!grid.periodic[static_cast<std::size_t>(axis)]) walls_[static_cast<std::size_t>(side)] = rule;
    }
    check_periodic_sides(grid);
    for (int side = 0; side < 2 * axes_; ++side) check_wall(grid, side);
    if (has_velocities() && given.velocities.size() != components_)
      misuse("it has ", components_, " components, but ", given.velocities.size(), " velocities");
    for (const std::vector<int>& velocity : given.velocities) check_velocity(grid, velocity);
  }

  [[nodiscard]] const GhostOptions& given() const { return given_; }
  [[nodiscard]] bool has_velocities() const { return !given_.velocities.empty(); }

  // For the ranks to compare.
  [[nodiscard]] std::string text() const {
    constexpr const char* kinds[] = {"none", "own", "constant", "mirror", "mirror about cell"};
    std::string text = cat("layers ", text_of(layers_.lower, axes_), " and ", text_of(layers_.upper, axes_));
    for (int side = 0; side < side_count; ++side) {
      const WallRule& rule = wall(side);
      if (rule.kind == WallKind::none) continue;
      text += cat(", ", kinds[static_cast<int>(rule.kind)], rule.signs.empty() ? "" : " ",
                  join(rule.signs, " "), " ", side_text(side));
    }
    for (const std::vector<int>& velocity : given_.velocities)
      text += cat(", velocity ", velocity_text(velocity));
    return text;
  }

  [[nodiscard]] GhostShape shape_of(int component, std::int64_t most_layers) const {
    GhostShape shape{stagger_};
    for (int axis = 0; axis < axes_; ++axis) {
      const std::int64_t speed =
          has_velocities()
              ? given_.velocities[static_cast<std::size_t>(component)][static_cast<std::size_t>(axis)]
              : 0;
      shape.lower[axis] = std::min(has_velocities() ? speed : layers_.lower[axis], most_layers);
      shape.upper[axis] = std::min(has_velocities() ? -speed : layers_.upper[axis], most_layers);
    }
    for (int side = 0; side < side_count; ++side)
      shape.walls[static_cast<std::size_t>(side)] = wall(side).kind;
    return shape;
  }

  [[nodiscard]] ExtraLayers extra_layers() const {
    ExtraLayers extra;
    for (int side = 0; side < 2 * axes_; ++side) {
      if (stagger_[side / 2] != 0) {
        extra.staggered |= 1U << static_cast<unsigned>(side / 2);
      } else if (wall(side).kind == WallKind::mirror_about_cell) {
        extra.about_cell |= 1U << static_cast<unsigned>(side);
      }
    }
    return extra;
  }

  [[nodiscard]] GhostKinds kind(const WideGridOptions& grid) const {
    GhostKinds kinds;
    for (int axis = 0; axis < axes_ && !has_velocities(); ++axis)
      kinds.layers[axis] = std::min(layers_.lower[axis], layers_.upper[axis]);
    bool is_open = true;
    bool is_mirrored = true;
    for (int side = 0; side < 2 * axes_; ++side) {
      const int axis = side / 2;
      const std::int64_t width = (side % 2 == 0 ? grid.halo.lower : grid.halo.upper)[axis];
      if (grid.periodic[static_cast<std::size_t>(axis)] || width == 0) continue;
      const WallRule& rule = wall(side);
      // A field is odd about a value on the wall only if that value is zero.
      const bool may_be_asymmetric = (stagger_[axis] != 0 || rule.kind == WallKind::mirror_about_cell) &&
                                     std::count(rule.signs.begin(), rule.signs.end(), -1) > 0;
      is_open = is_open && rule.kind == WallKind::none;
      is_mirrored = is_mirrored && rule.kind >= WallKind::mirror && !may_be_asymmetric;
    }
    (is_open ? kinds.open : is_mirrored ? kinds.mirrored : kinds.other) = true;
    return kinds;
  }

  // Part::negated for a component that has passed these mirrors.
  [[nodiscard]] std::uint32_t negated(unsigned mirrors, int component) const {
    std::uint32_t bits = 0;
    for (int side = 0; mirrors != 0; ++side, mirrors >>= 1U) {
      const Vector<int>& signs = wall(side).signs;
      if (mirrors % 2 == 0) continue;
      if (signs.size() == 1 && signs[0] < 0)
        bits ^= numbers() < 32 ? (1U << numbers()) - 1 : Part::all_numbers;
      for (std::size_t number = 0; signs.size() > 1 && number < numbers(); ++number)
        bits ^= (signs[static_cast<std::size_t>(component) * numbers() + number] < 0 ? 1U : 0U) << number;
    }
    return bits;
  }

  // The bytes of one element.
  [[nodiscard]] std::string_view constant(int side, int component) const {
    const std::string_view all = wall(side).constants;
    const auto size = static_cast<std::size_t>(type_.size);
    return all.substr(all.size() == size ? 0 : static_cast<std::size_t>(component) * size, size);
  }

 private:
  static std::string velocity_text(const Vector<int>& velocity) { return cat("(", join(velocity), ")"); }
  static std::string side_text(int side) {
    return cat(side % 2 == 0 ? "below" : "above", " on axis ", side / 2);
  }

  [[nodiscard]] const WallRule& wall(int side) const { return walls_[static_cast<std::size_t>(side)]; }
  // In one element.
  [[nodiscard]] std::size_t numbers() const {
    return type_.scalar == Scalar::none ? 1 : static_cast<std::size_t>(type_.size / size_of(type_.scalar));
  }

  // The same Wall on all sides is meant for those that are walls.
  void check_periodic_sides(const WideGridOptions& grid) const {
    const auto given = [&](int side) -> const Wall& {
      return given_.walls.at(side / 2, side % 2 == 1, axes_);
    };
    bool are_alike = true;
    bool has_edge = false;
    for (int side = 0; side < 2 * axes_; ++side) {
      are_alike = are_alike && given(side) == given(0);
      has_edge = has_edge || !grid.periodic[static_cast<std::size_t>(side / 2)];
    }
    for (int side = 0; side < 2 * axes_ && !(are_alike && has_edge); ++side) {
      if (!grid.periodic[static_cast<std::size_t>(side / 2)] || given(side) == Wall()) continue;
      misuse("it has a wall ", side_text(side),
             ", but that axis is periodic: give no wall there, or take the period away");
    }
  }

  void check_wall(const WideGridOptions& grid, int side) const {
    const WallRule& rule = wall(side);
    const std::string name = cat("its wall ", side_text(side));
    if (rule.kind != WallKind::none && !grid.walls) misuse(name, " needs a grid with .walls = true");
    if (rule.kind == WallKind::constant) {
      const std::size_t values = rule.constants.size() / static_cast<std::size_t>(rule.type.size);
      if (rule.type.name != type_.name || (values != 1 && values != components_))
        misuse(name, " has ", values, " x ", rule.type.name, " as its constant, but a cell has ", components_,
               " x ", type_.name);
    }
    if (rule.kind < WallKind::mirror) return;
    if (rule.signs.size() != 1 && rule.signs.size() != components_ * numbers())
      misuse(name, " has ", rule.signs.size(), " signs, but a cell has ", components_ * numbers(),
             " numbers");
    if (rule.signs.size() > 1 && numbers() > 32)
      misuse(name, " can give signs to at most 32 numbers of one ", type_.name, ", which has ", numbers());
    for (const int sign : rule.signs) {
      if (sign != 1 && sign != -1) misuse(name, " has the sign ", sign, ", but that must be 1 or -1");
      if (sign < 0 && type_.scalar != Scalar::float32 && type_.scalar != Scalar::float64)
        misuse(name, " cannot change the sign of ", type_.name,
               ": that needs floats or doubles (see ScalarOf)");
    }
    // A mirror that shows more than the grid shows what lies beyond the opposite wall.
    const int axis = side / 2;
    const std::int64_t shown =
        grid.cells[axis] - (rule.kind == WallKind::mirror_about_cell ? 1 - stagger_[axis] : 0);
    const std::int64_t layers = (side % 2 == 0 ? layers_.lower : layers_.upper)[axis];
    if (layers > shown && (shown == 0 || wall(side + 1 - side % 2 * 2).kind < WallKind::constant))
      misuse(name, " has ", layers, " layers to fill, but only ", shown, " cells to mirror");
  }

  void check_velocity(const WideGridOptions& grid, const Vector<int>& velocity) const {
    if (static_cast<int>(velocity.size()) != axes_)
      misuse("the velocity ", velocity_text(velocity), " does not fit a grid of ", axes_, " axes");
    int moving = 0;
    for (int axis = 0; axis < axes_; ++axis) {
      const int speed = velocity[axis];
      if (speed > layers_.lower[axis] || speed < -layers_.upper[axis])
        misuse("the velocity ", velocity_text(velocity), " reads beyond its layers on axis ", axis);
      moving += speed != 0 ? 1 : 0;
    }
    if (moving > 1 && !grid.corners)
      misuse("the velocity ", velocity_text(velocity), " needs a grid with .corners = true");
  }

  GhostOptions given_;
  Widths<max_axes> layers_ = 0;
  std::array<WallRule, side_count> walls_{};  // none on periodic axes
  int axes_;
  WideIndex stagger_;
  ElementType type_;
  std::size_t components_;
};

}  // namespace halocline::detail
