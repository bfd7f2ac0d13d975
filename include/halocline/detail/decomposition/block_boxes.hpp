// The boxes over which a stencil runs, for a Grid or a Field of any number of axes. All are in local indices.
#pragma once

#include <halocline/detail/decomposition/decomposition.hpp>

namespace halocline::detail {

// See Grid::interior.
WideBox grid_interior(const Decomposition& grid, int block);
// See Field::interior.
WideBox field_interior(const Decomposition& grid, int block, const WideIndex& stagger);
// See Grid::depth.
int depth_of(const Decomposition& grid, int radius);
// See Grid::valid.
WideBox valid_box(const Decomposition& grid, int block, const WideIndex& stagger, int substep, int radius);

// What is left of `rest` without `inner`, as boxes that are not empty. Those across the slowest axis are the
// largest.
template <int N>
std::vector<Box<N>> boxes_around(const Box<N>& inner, Box<N> rest, Order order) {
  std::vector<Box<N>> boxes;
  for (int step = N - 1; step >= 0; --step) {
    const int axis = axis_by_speed(N, order, step);
    Box<N> below = rest;
    Box<N> above = rest;
    rest.begin[axis] = below.end[axis] = inner.begin[axis];
    rest.end[axis] = above.begin[axis] = inner.end[axis];
    if (!below.empty()) boxes.push_back(below);
    if (!above.empty()) boxes.push_back(above);
  }
  return boxes;
}

}  // namespace halocline::detail
