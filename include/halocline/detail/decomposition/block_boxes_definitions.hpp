// The functions that block_boxes.hpp declares.
#pragma once

#include <halocline/detail/decomposition/block_boxes.hpp>
#include <halocline/detail/decomposition/halo_marks.hpp>

namespace halocline::detail {

HALOCLINE_DEFINE WideBox grid_interior(const Decomposition& grid, int block) {
  return grid.interior(block, {}, grid.marks().final_layers());
}

// A field does not know its walls, so it allows for any.
HALOCLINE_DEFINE WideBox field_interior(const Decomposition& grid, int block, const WideIndex& stagger) {
  return grid.interior(block, stagger, {.about_cell = grid.options().walls ? ~0U : 0U});
}

// Whether a Halo may fill ghosts beyond the ends of `axis`.
inline bool has_walls(const WideGridOptions& options, int axis) {
  return options.walls && !options.periodic[static_cast<std::size_t>(axis)] &&
         options.halo.lower[axis] + options.halo.upper[axis] > 0;
}

// Whether the ghosts along `axis` go stale with each step.
inline bool is_exchanged(const Decomposition& grid, int axis) {
  return grid.options().periodic[static_cast<std::size_t>(axis)] || grid.is_divided(axis) ||
         has_walls(grid.options(), axis);
}

HALOCLINE_DEFINE int depth_of(const Decomposition& grid, int radius) {
  if (radius < 1) misuse("a stencil's radius must be 1 or more, not ", radius);
  const WideGridOptions& options = grid.options();
  std::int64_t narrowest = grid.has_gaps() ? radius : INT32_MAX;
  for (int axis = 0; axis < options.axes; ++axis) {
    if (is_exchanged(grid, axis))
      narrowest = std::min({narrowest, options.halo.lower[axis], options.halo.upper[axis]});
  }
  return static_cast<int>(narrowest / radius);
}

// Whether the steps compute the ghosts beyond the walls too. Throws if nothing renews those before `substep`.
inline bool passes_walls(const GhostKinds& walls, int substep) {
  if (substep > 0 && !walls.has_fields())
    misuse("on a grid with .walls = true, valid() depends on the Walls: make the Halo first");
  const bool go_stale = walls.other || (walls.mirrored && walls.open);
  if (substep > 0 && go_stale && !walls.are_refilled) {
    misuse("substep ", substep,
           " would read stale ghosts beyond the walls, since a step cannot compute those of this grid's "
           "Halos: before each substep but the first, call halo.exchange(stream, fields, {.walls_only = "
           "true})");
  }
  return walls.mirrored && !go_stale;
}

HALOCLINE_DEFINE WideBox valid_box(const Decomposition& grid, int block, const WideIndex& stagger,
                                   int substep, int radius) {
  const WideGridOptions& options = grid.options();
  const int steps = depth_of(grid, radius);
  if (substep > 0 && grid.has_gaps()) {
    misuse("there is no substep ", substep,
           " on a grid with gaps, since a box of ghosts would cover the values that you keep there: exchange "
           "in every step");
  }
  if (substep < 0 || substep >= steps) {
    misuse("there is no substep ", substep, ": this halo allows ", steps, " steps of radius ", radius,
           " after an exchange");
  }
  int exchanged = 0;
  bool walled = false;
  for (int axis = 0; axis < options.axes; ++axis) {
    exchanged += is_exchanged(grid, axis) ? 1 : 0;
    walled = walled || has_walls(options, axis);
  }
  if (exchanged > 1 && steps > 1 && !options.corners)
    misuse("several steps after one exchange need a grid with .corners = true");
  const GhostKinds ghosts = grid.marks().ghosts();
  const bool passes = walled && passes_walls(ghosts, substep);
  const std::int64_t margin = std::int64_t{steps - 1 - substep} * radius;
  for (int axis = 0; axis < options.axes && margin > 0 && ghosts.has_fields(); ++axis) {
    if (!is_exchanged(grid, axis) || ghosts.layers[axis] >= margin + radius) continue;
    misuse("substep ", substep, " reads ", margin + radius, " layers of ghosts on axis ", axis,
           ", but no Halo of this grid fills that many: give the field neither layers nor velocities");
  }
  const WideBox owned = grid.box(block);
  WideBox box = grid.local_box(block, stagger);
  for (int axis = 0; axis < options.axes && !owned.empty(); ++axis) {
    const bool goes_on =
        options.periodic[static_cast<std::size_t>(axis)] || (passes && has_walls(options, axis));
    box.begin[axis] -= goes_on ? margin : std::min(margin, owned.begin[axis]);
    box.end[axis] += goes_on ? margin : std::min(margin, options.cells[axis] - owned.end[axis]);
  }
  return box;
}

}  // namespace halocline::detail
