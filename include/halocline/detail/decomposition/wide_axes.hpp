// Points, boxes and grids whose number of axes is known only at run time. The set-up of grids, fields and
// halos works on these, so it is compiled once. They have room for the most axes; an absent axis has the one
// cell 0.
#pragma once

#include <halocline/grid/grid_options.hpp>

namespace halocline::detail {

using WideIndex = Index<max_axes>;
using WideBox = Box<max_axes>;

struct WideGridOptions : GridOptions<max_axes> {
  int axes = max_axes;
};

template <int N>
WideIndex widen(const Index<N>& index, std::int64_t on_absent_axes = 0) {
  WideIndex wide;
  for (int axis = 0; axis < max_axes; ++axis) wide[axis] = axis < N ? index[axis] : on_absent_axes;
  return wide;
}

template <int N>
WideBox widen(const Box<N>& box) {
  return {widen(box.begin), widen(box.end, 1)};
}

template <int N>
WideGridOptions widen(const GridOptions<N>& options) {
  WideGridOptions wide{{.cells = widen(options.cells, 1),
                        .halo = {widen(options.halo.lower), widen(options.halo.upper)},
                        .corners = options.corners,
                        .order = options.order,
                        .tile_by_node = options.tile_by_node,
                        .gaps = options.gaps,
                        .walls = options.walls},
                       N};
  for (std::size_t axis = 0; axis < max_axes; ++axis) {
    wide.periodic[axis] = axis < N && options.periodic[axis];
    wide.ranks[axis] = axis < N ? options.ranks[axis] : 1;
  }
  return wide;
}

template <int N>
Index<N> narrow(const WideIndex& wide) {
  Index<N> index;
  for (int axis = 0; axis < N; ++axis) index[axis] = wide[axis];
  return index;
}

template <int N>
Box<N> narrow(const WideBox& wide) {
  return {narrow<N>(wide.begin), narrow<N>(wide.end)};
}

// "(3, 4)": the first `axes` entries.
template <class Values>
std::string text_of(const Values& values, int axes) {
  std::string text;
  for (int axis = 0; axis < axes; ++axis) text += cat(axis == 0 ? "(" : ", ", values[axis]);
  return text + ")";
}

inline std::string text_of(const WideBox& box, int axes) {
  return text_of(box.begin, axes) + " to " + text_of(box.end, axes);
}

}  // namespace halocline::detail
