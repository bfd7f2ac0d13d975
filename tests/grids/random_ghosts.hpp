// Seeded layers, walls and velocities, and the GhostOptions that say them.
#pragma once

#include "global_array.hpp"

namespace testing {

// With `all_ghosts`, the field wants every layer, and has no velocities.
inline GhostChoices random_choices(std::mt19937& random, const hc::detail::WideGridOptions& grid,
                                   const TestField& field, bool all_ghosts = false) {
  GhostChoices choices{.layers = grid.halo};
  const bool fewer = !all_ghosts && one_in(random, 3);
  const bool walls = !one_in(random, 4);
  for (int axis = 0; axis < grid.axes; ++axis) {
    for (std::int64_t* layers : {&choices.layers.lower[axis], &choices.layers.upper[axis]})
      *layers = fewer ? pick(random, 0, static_cast<int>(*layers)) : *layers;
    const bool is_short =
        grid.cells[axis] <= std::max(choices.layers.lower[axis], choices.layers.upper[axis]);
    for (const int side : {2 * axis, 2 * axis + 1}) {
      const auto s = static_cast<std::size_t>(side);
      // A mirror that shows more than the grid needs a rule behind the opposite wall.
      if (walls && !grid.periodic[static_cast<std::size_t>(axis)])
        choices.edges[s] = static_cast<Edge>(pick(random, is_short ? 2 : 0, grid.cells[axis] == 1 ? 3 : 4));
      const bool alike = one_in(random, 2);
      for (int which = 0; which < field.numbers(); ++which) {
        choices.signs[s].push_back(alike && which > 0 ? choices.signs[s][0] : 1 - 2 * pick(random, 0, 1));
        choices.constants[s].push_back(alike && which > 0 ? choices.constants[s][0]
                                                          : pick(random, 3000, 4000));
      }
    }
  }
  choices.velocities.resize(
      !all_ghosts && one_in(random, 5) ? static_cast<std::size_t>(field.options.components.count()) : 0);
  for (Point& velocity : choices.velocities) {
    const int only = pick(random, 0, grid.axes - 1);
    for (int axis = 0; axis < grid.axes; ++axis) {
      if (grid.corners || axis == only)
        velocity[axis] = pick(random, -static_cast<int>(choices.layers.upper[axis]),
                              static_cast<int>(choices.layers.lower[axis]));
    }
  }
  return choices;
}

inline hc::Wall wall_of(const GhostChoices& choices, std::size_t side, const TestField& field) {
  const auto alike = [](const auto& list) {
    return std::count(list.begin(), list.end(), list[0]) == std::ssize(list);
  };
  const std::vector<int>& all = choices.signs[side];
  const std::vector<int> signs = alike(all) ? std::vector{all[0]} : all;
  if (choices.edges[side] == Edge::mirror) return hc::Wall::mirror(signs);
  if (choices.edges[side] == Edge::mirror_about_cell) return hc::Wall::mirror_about_cell(signs);
  if (choices.edges[side] != Edge::constant)
    return choices.edges[side] == Edge::own ? hc::Wall::own() : hc::Wall();
  const std::vector<double>& constants = choices.constants[side];
  if (field.in_element == 1)
    return alike(constants) ? hc::Wall::constant(constants[0]) : hc::Wall::constant(constants);
  std::vector<std::array<float, 3>> vectors(constants.size() / 3);
  for (std::size_t i = 0; i < constants.size(); ++i) vectors[i / 3][i % 3] = static_cast<float>(constants[i]);
  return hc::Wall::constant(vectors);
}

inline hc::GhostOptions ghost_options_of(const GhostChoices& choices, int axes, const TestField& field) {
  const auto list_of = [&](const Point& point) {
    std::vector<std::int64_t> list;
    for (int axis = 0; axis < axes; ++axis) list.push_back(point[axis]);
    return list;
  };
  std::vector<hc::Wall> walls[2];
  for (std::size_t side = 0; side < 2 * static_cast<std::size_t>(axes); ++side)
    walls[side % 2].push_back(wall_of(choices, side, field));
  hc::GhostOptions ghosts{{list_of(choices.layers.lower), list_of(choices.layers.upper)},
                          {walls[0], walls[1]}};
  for (const Point& velocity : choices.velocities) {
    const std::vector<std::int64_t> speeds = list_of(velocity);
    ghosts.velocities.emplace_back(speeds.begin(), speeds.end());
  }
  return ghosts;
}

}  // namespace testing
