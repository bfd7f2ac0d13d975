// The grids of the halo and step patterns, and how the hand-written variants see them.
#pragma once

#include <halocline/grid/field.hpp>

#include "by_hand/halo.hpp"

namespace halocline::bench {

template <int N>
GridOptions<N> weakly_scaled(int ranks, std::int64_t side, std::int64_t width, bool periodic) {
  GridOptions<N> options{.halo = width, .corners = true};
  // It gives the fewest ranks to the last axis, whose faces are the slowest to pack.
  MPI_Dims_create(ranks, N, options.ranks.data());
  options.periodic.fill(periodic);
  for (int axis = 0; axis < N; ++axis)
    options.cells[axis] = side * options.ranks[static_cast<std::size_t>(axis)];
  return options;
}

template <int N>
Index<3> in_3d(const Index<N>& index, std::int64_t first) {
  if constexpr (N == 3) {
    return index;
  } else {
    return {first, index[0], index[1]};
  }
}

template <int N>
Subdomain subdomain_of(const Grid<N>& grid, std::type_identity_t<Span<Field<double, N>>> fields,
                       int block = 0) {
  Subdomain domain;
  domain.cells = in_3d(grid.local_box(block).end, 1);
  domain.width = in_3d(grid.options().halo.lower, 0);
  domain.origin = in_3d(grid.owned(block).begin, 0);
  domain.global_cells = in_3d(grid.options().cells, 1);
  domain.periodic = grid.options().periodic[0];
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const View<double, N> view = fields[i].view(block);
    domain.fields.emplace_back(view.data(), Box<3>{in_3d(view.box().begin, 0), in_3d(view.box().end, 1)},
                               in_3d(view.strides(), 0));
  }
  return domain;
}

}  // namespace halocline::bench
