// Grids.
#include "arrays.hpp"
#include "objects.hpp"

#include <halocline/detail/decomposition/block_boxes.hpp>
#include <halocline/detail/decomposition/grid_setup.hpp>

namespace halocline::c {
namespace {

static_assert(HC_MAX_AXES == max_axes);

detail::WideGridOptions read_options(const hc_grid_options* given) {
  const hc_grid_options read = read_sized(&required(given, "options"), "hc_grid_options");
  if (read.axes < 1 || read.axes > max_axes) misuse("a grid has 1 to ", max_axes, " axes, not ", read.axes);
  detail::WideGridOptions options{{.halo = 0,
                                   .corners = read.corners != 0,
                                   .order = read.column_major != 0 ? Order::column_major : Order::row_major,
                                   .tile_by_node = read.tile_by_node != 0,
                                   .gaps = read.gaps != 0,
                                   .walls = read.walls != 0},
                                  read.axes};
  for (int axis = 0; axis < max_axes; ++axis) {
    const auto a = static_cast<std::size_t>(axis);
    const bool has_widths = read.lower_halo[a] != 0 || read.upper_halo[a] != 0;
    if (axis >= read.axes) {
      if (has_widths || read.cells[a] != 0 || read.periodic[a] != 0 || read.ranks[a] != 0)
        misuse("the options describe axis ", axis, ", but `axes` is ", read.axes);
      options.cells[axis] = options.ranks[a] = 1;
      continue;
    }
    if (has_widths && read.halo != 0) misuse("give either `halo`, or `lower_halo` and `upper_halo`");
    options.cells[axis] = read.cells[a];
    options.halo.lower[axis] = read.halo + read.lower_halo[a];
    options.halo.upper[axis] = read.halo + read.upper_halo[a];
    options.periodic[a] = read.periodic[a] != 0;
    options.ranks[a] = read.ranks[a];
  }
  return options;
}

// `divide` is collective.
template <class Divide>
hc_status create_grid(hc_comm handle, const hc_grid_options* given, hc_grid* grid, const Divide& divide) {
  return create<GridObject>(grid, [&] {
    const Communicator comm = *find<CommObject>(handle);
    const auto options =
        read_collectively(comm, "reading the options of a grid", [&] { return read_options(given); });
    return std::make_shared<GridObject>(GridObject{comm, divide(comm, options)});
  });
}

void write_box(const GridObject& grid, const detail::WideBox& cells, hc_box* box) {
  required(box, "box") = {};
  for (int axis = 0; axis < grid.blocks->options().axes; ++axis) {
    box->begin[axis] = cells.begin[axis];
    box->end[axis] = cells.end[axis];
  }
}

}  // namespace
}  // namespace halocline::c

using namespace halocline;
using namespace halocline::c;

hc_status hc_grid_create(hc_comm comm, const hc_grid_options* options, hc_grid* grid) {
  return create_grid(comm, options, grid, detail::divide_grid);
}

hc_status hc_grid_create_with_box(hc_comm comm, const hc_grid_options* options, const hc_box* owned,
                                  hc_grid* grid) {
  return create_grid(comm, options, grid,
                     [&](const Communicator& ranks, const detail::WideGridOptions& read) {
                       ranks.collectively([&] { required(owned, "owned"); });
                       detail::WideBox box;
                       for (int axis = 0; axis < max_axes; ++axis) {
                         box.begin[axis] = axis < read.axes ? owned->begin[axis] : 0;
                         box.end[axis] = axis < read.axes ? owned->end[axis] : 1;
                       }
                       return detail::tile_grid(ranks, read, box);
                     });
}

hc_status hc_grid_free(hc_grid* grid) { return destroy<GridObject>(grid); }

hc_status hc_grid_comm(hc_grid grid, hc_comm* comm) {
  return create<CommObject>(comm, [&] { return std::make_shared<CommObject>(find<GridObject>(grid)->comm); });
}

hc_status hc_grid_owned(hc_grid grid, hc_box* box) {
  return guarded([&] {
    const auto object = find<GridObject>(grid);
    write_box(*object, object->blocks->box(object->comm.rank()), box);
  });
}

hc_status hc_grid_owned_by(hc_grid grid, int rank, hc_box* box) {
  return guarded([&] {
    const auto object = find<GridObject>(grid);
    write_box(*object, object->blocks->box(object->comm.process_of(rank)), box);
  });
}

hc_status hc_grid_interior(hc_grid grid, hc_box* box) {
  return guarded([&] {
    const auto object = find<GridObject>(grid);
    const int block = object->comm.rank();
    write_box(*object,
              detail::grid_interior(*object->blocks, block).shifted(object->blocks->box(block).begin), box);
  });
}

hc_status hc_grid_field_boxes(hc_grid grid, const int* stagger, hc_field_boxes* boxes) {
  return guarded([&] {
    const auto object = find<GridObject>(grid);
    const detail::Decomposition& blocks = *object->blocks;
    const int block = object->comm.rank();
    detail::WideIndex points;
    for (int axis = 0; stagger != nullptr && axis < blocks.options().axes; ++axis)
      points[axis] = stagger[axis] != 0 ? 1 : 0;
    const detail::WideIndex origin = blocks.box(block).begin;
    const detail::WideBox interior =
        stagger != nullptr ? detail::field_interior(blocks, block, points) : blocks.interior(block);
    hc_field_boxes known{};
    known.size = checked_size(required(boxes, "boxes"), "hc_field_boxes");
    write_box(*object, blocks.local_box(block, points).shifted(origin), &known.owned);
    write_box(*object, blocks.local_box(block, points, blocks.options().halo).shifted(origin),
              &known.ghosted);
    write_box(*object, interior.shifted(origin), &known.interior);
    write_sized(known, boxes);
  });
}

hc_status hc_grid_array(hc_grid grid, hc_type type, void* data, hc_array* array) {
  return guarded([&] {
    const auto object = find<GridObject>(grid);
    const detail::WideGridOptions& options = object->blocks->options();
    const detail::WideBox cells = object->blocks->local_box(object->comm.rank(), {}, options.halo);
    entry_of(type);
    required(array, "array") = {};
    array->data = data;
    array->type = type;
    array->axes = options.axes;
    array->layout = options.order == Order::row_major ? HC_ROW_MAJOR : HC_COLUMN_MAJOR;
    for (int axis = 0; axis < options.axes; ++axis) array->shape[axis] = cells.extent(axis);
  });
}
