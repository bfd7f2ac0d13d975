// Structured grids, their halos, and redistributions. Programs include <halocline.h>.
#pragma once

#include <halocline/c/plans.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

/// A grid, the same on every rank. Its axes are in the order of an array's indices.
typedef struct hc_grid_options {
  size_t size;
  int axes;                         ///< From 1 to HC_MAX_AXES.
  int column_major;                 ///< Whether the first index is the contiguous one.
  int64_t cells[HC_MAX_AXES];       ///< The whole grid, without ghosts.
  int64_t halo;                     ///< The ghosts on every side of a block.
  int64_t lower_halo[HC_MAX_AXES];  ///< In place of `halo`: the ghosts before the block, on each axis.
  int64_t upper_halo[HC_MAX_AXES];  ///< In place of `halo`: those after it.
  int periodic[HC_MAX_AXES];        ///< Whether each axis wraps round.
  int ranks[HC_MAX_AXES];           ///< The blocks on each axis. Where it is 0, it is chosen.
  int corners;                      ///< Whether the ghosts at edges and corners are exchanged too.
  int tile_by_node;                 ///< Gives each node a compact tile of the blocks.
  int gaps;                         ///< Lets boxes of your own leave cells to no rank.
  int walls;                        ///< Lets a halo fill the ghosts beyond edges that are not periodic.
} hc_grid_options;

/// Global cells, from `begin` up to but not including `end`. They count from 0.
typedef struct hc_box {
  int64_t begin[HC_MAX_AXES];  ///< The first cell.
  int64_t end[HC_MAX_AXES];    ///< One past the last cell, on every axis.
} hc_box;

/// Collective. Divides the cells as evenly as they go.
hc_status hc_grid_create(hc_comm comm, const hc_grid_options* options, hc_grid* grid);
/// Collective. Keeps a decomposition that exists. `owned` is the cells of this rank, or an empty box.
hc_status hc_grid_create_with_box(hc_comm comm, const hc_grid_options* options, const hc_box* owned,
                                  hc_grid* grid);
/// Collective. Keeps a decomposition with `count` boxes in `owned` for this rank, each with ghosts of its
/// own. A rank that gives none gets one empty box. A field is then one array for each box. Plans take all
/// arrays of the first field, then those of the second and so on, and run only on the memory of their set-up.
hc_status hc_grid_create_with_boxes(hc_comm comm, const hc_grid_options* options, int count,
                                    const hc_box* owned, hc_grid* grid);
/// Frees a grid and sets the variable to null.
hc_status hc_grid_free(hc_grid* grid);

/// A new handle of the grid's communicator.
hc_status hc_grid_comm(hc_grid grid, hc_comm* comm);
/// Sets `box` to all cells of the grid.
hc_status hc_grid_cells(hc_grid grid, hc_box* box);
/// Sets `count` to the number of boxes that `rank` has.
hc_status hc_grid_count_boxes(hc_grid grid, int rank, int* count);
/// Sets `box` to the cells of the box `number` of `rank`.
hc_status hc_grid_box(hc_grid grid, int rank, int number, hc_box* box);

// The next five are for a rank with one box.

/// Sets `box` to the cells of this rank, which has one box.
hc_status hc_grid_owned(hc_grid grid, hc_box* box);
/// Sets `box` to the cells of `rank`, which has one box.
hc_status hc_grid_owned_by(hc_grid grid, int rank, hc_box* box);
/// Sets `box` to the cells of this rank's one box that a stencil as wide as the halo can update between
/// hc_start and hc_finish. It allows for the stagger and the walls of the halos that were made before it was
/// first asked for, and then stays the same. hc_start refuses a later halo that would reach into it.
hc_status hc_grid_interior(hc_grid grid, hc_box* box);
/// Fills in `array` for `data` of that `type`, which holds the cells and ghosts of this rank's one box
/// without padding. A rank without cells has no ghosts.
hc_status hc_grid_array(hc_grid grid, hc_type type, void* data, hc_array* array);

/// What this rank holds of a field. A block of n cells has n + 1 points on a staggered axis, and shares the
/// outer ones with its neighbours. All boxes are global, and empty on a rank without cells.
typedef struct hc_field_boxes {
  size_t size;
  hc_box owned;     ///< Its cells or points.
  hc_box ghosted;   ///< The same with their ghosts: the shape of an array, which begins at `ghosted.begin`.
  hc_box interior;  ///< Those that a stencil as wide as the halo can update between hc_start and hc_finish.
} hc_field_boxes;

/// Fills in `boxes`, whose `size` you have set. `stagger` has an entry for each axis of the grid, and the
/// interior allows for any wall. Null stands for a field that has neither stagger nor HC_MIRROR_ABOUT_CELL.
hc_status hc_grid_field_boxes(hc_grid grid, const int* stagger, hc_field_boxes* boxes);
/// Fills in `boxes` for the box `number` of this rank and for `stagger`, as hc_grid_field_boxes does.
hc_status hc_grid_field_boxes_at(hc_grid grid, int number, const int* stagger, hc_field_boxes* boxes);

/// Sets `depth` to the number of steps that one exchange allows, for a stencil that reaches `radius` cells.
hc_status hc_grid_depth(hc_grid grid, int radius, int* depth);
/// Sets `box` to the global cells or points around this rank's box `number` that a step of a deep halo
/// computes. `substep` counts the steps since the exchange from 0, the stencil reaches `radius` cells, and
/// `stagger` may be null.
hc_status hc_grid_valid(hc_grid grid, int number, const int* stagger, int substep, int radius, hc_box* box);

/// Collective. Copies the cells of `whole`, which the rank `root` has, into the `count` arrays of one field,
/// whose options are `field`. `whole` has no ghosts, may lie in host memory also where the rank has a GPU,
/// and is ignored on other ranks. The call waits for `stream` and plans each time, so it is for input and
/// output, and not for every step.
hc_status hc_grid_scatter(hc_grid grid, hc_stream stream, int root, const hc_array* whole, int count,
                          const hc_array* arrays, const hc_field_options* field);
/// Collective. Copies the cells of one field, whose options are `field`, into `whole` on the rank `root`,
/// under the rules of hc_grid_scatter. Cells that no rank owns keep their values.
hc_status hc_grid_gather(hc_grid grid, hc_stream stream, int root, const hc_array* whole, int count,
                         const hc_array* arrays, const hc_field_options* field);

/// Collective. A plan that fills the ghosts of `count` arrays. With more than 32, it keeps their memory.
hc_status hc_halo_create(hc_grid grid, int count, const hc_array* arrays, const hc_field_options* fields,
                         const hc_plan_options* options, hc_plan* plan);
/// Collective. Gives a halo another grid of its communicator, and keeps its buffers and connections. If there
/// are as many fields as before, one without options keeps those of the field in its place.
hc_status hc_halo_replan(hc_plan plan, hc_grid grid, int count, const hc_array* arrays,
                         const hc_field_options* fields);
/// Gives the constant walls of a halo's field `number` the values in `field`, for the work that is queued
/// next. It reads only the walls of `field`, and their kinds and signs must stay the same.
hc_status hc_halo_set_walls(hc_plan plan, hc_stream stream, int number, const hc_field_options* field);

/// Collective. A plan that copies the cells of arrays on `from` into arrays on `to`. Here and when it runs,
/// the sources come first among the `count` arrays, and then their targets. Axis k of `to` is axis `axes[k]`
/// of `from`; null keeps the order. hc_accumulate combines in place of copying.
hc_status hc_redistribution_create(hc_grid from, hc_grid to, const int* axes, int count,
                                   const hc_array* arrays, const hc_field_options* fields,
                                   const hc_plan_options* options, hc_plan* plan);

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
