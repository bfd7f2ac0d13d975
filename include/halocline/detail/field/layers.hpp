// What GhostOptions::layers comes to on a grid.
#pragma once

#include <halocline/detail/decomposition/wide_axes.hpp>
#include <halocline/grid/ghost_options.hpp>

namespace halocline::detail {

// Side 2 * axis is the lower one, and the next the upper one.
inline std::string side_text(int side) {
  return cat(side % 2 == 0 ? "below" : "above", " on axis ", side / 2);
}

// Throws UsageError for more than the grid has.
inline Widths<max_axes> layers_within(const WideGridOptions& grid, const PerSide<std::int64_t>& layers) {
  Widths<max_axes> widths = grid.halo;
  for (int side = 0; side < 2 * grid.axes; ++side) {
    std::int64_t& width = (side % 2 == 0 ? widths.lower : widths.upper)[side / 2];
    const std::int64_t asked = layers.at(side / 2, side % 2 == 1, grid.axes);
    if (asked != every_layer && (asked < 0 || asked > width))
      misuse("it asks for ", asked, " layers ", side_text(side), ", but the grid has ", width);
    width = std::min(asked, width);
  }
  return widths;
}

}  // namespace halocline::detail
