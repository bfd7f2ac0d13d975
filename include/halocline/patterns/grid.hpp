// A structured grid, divided among the ranks.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/detail/grid/any_grid.hpp>

#include <algorithm>

namespace halocline {

template <int N>
class Grid;

namespace detail {
template <int N>
const Decomposition& decomposition_of(const Grid<N>& grid);
}

/// A grid of 1, 2 or 3 dimensions in which each rank owns one box. Copies are cheap.
///
/// A rank's local indices start at 0 with its first owned cell, so ghosts before it have negative ones. The
/// global index is the local one plus `owned().begin`.
template <int N>
class Grid {
 public:
  /// Collective. Divides the cells as evenly as they go. Ranks are numbered as by `MPI_Cart_create`,
  /// unless `options.tile_by_node` is set.
  Grid(const Communicator& comm, const GridOptions<N>& options)
      : Grid(detail::divide_grid(comm, detail::widen(options)), comm, options) {}

  /// Collective. Keeps a decomposition that exists: each rank gives the global cells that it owns. The boxes
  /// must tile the grid, but need not line up. `options.ranks` is not used, and `options.tile_by_node` is
  /// a SetupError.
  Grid(const Communicator& comm, const GridOptions<N>& options, const PerRank<Box<N>>& owned)
      : Grid(detail::tile_grid(comm, detail::widen(options), widen_all(owned)), comm, options) {}

  /// Collective. Keeps the decomposition of the `MPI_Cart` communicator that `comm` was made from. Each rank
  /// gives the number of cells that it owns; `cells`, `periodic` and `ranks` follow from that, and are not
  /// used. `tile_by_node` is a SetupError.
  static Grid from_cartesian(const Communicator& comm, const Index<N>& local_cells,
                             GridOptions<N> options = {}) {
    detail::AnyGridOptions found = detail::widen(options);
    const detail::AnyBox box = detail::read_cartesian(comm, detail::widen(local_cells, 1), found);
    options.cells = detail::narrow<N>(found.cells);
    std::copy_n(found.periodic.begin(), N, options.periodic.begin());
    std::copy_n(found.ranks.begin(), N, options.ranks.begin());
    return Grid(comm, options, detail::narrow<N>(box));
  }

  /// The ranks.
  [[nodiscard]] const Communicator& comm() const {
    static_cast<void>(state());
    return comm_;
  }
  /// The description, with `ranks` filled in where the library chose them.
  [[nodiscard]] const GridOptions<N>& options() const { return state().options; }

  /// The global cells that a rank of this process owns.
  [[nodiscard]] Box<N> owned(int local = only_rank) const { return owned_by(comm().rank(local)); }
  /// The global cells that any rank owns.
  [[nodiscard]] Box<N> owned_by(int rank) const {
    static_cast<void>(comm().process_of(rank));
    return detail::narrow<N>(state().decomposition.box(rank));
  }
  /// The owned cells, in local indices.
  [[nodiscard]] Box<N> local_box(int local = only_rank) const {
    const Box<N> box = owned(local);
    return {{}, box.end - box.begin};
  }
  /// The owned cells and the ghosts, in local indices: the cells of a field.
  [[nodiscard]] Box<N> ghosted_box(int local = only_rank) const {
    return detail::with_ghosts(local_box(local), options().halo);
  }

  /// The owned cells that are further than the halo from every side that is exchanged, in local indices. A
  /// stencil as wide as the halo can update them during an exchange. May be empty.
  [[nodiscard]] Box<N> interior(int local = only_rank) const {
    Box<N> box = local_box(local);
    for (int axis = 0; axis < N; ++axis) {
      // The wider side counts for both: on the other, those are the cells that are sent.
      const std::int64_t width = std::max(options().halo.lower[axis], options().halo.upper[axis]);
      if (has_neighbour(axis, false, local)) box.begin[axis] = std::min(width, box.end[axis]);
      if (has_neighbour(axis, true, local)) box.end[axis] = std::max(box.end[axis] - width, box.begin[axis]);
    }
    return box;
  }

  /// The other owned cells, as up to 2N boxes that are not empty and do not overlap, in local indices.
  [[nodiscard]] std::vector<Box<N>> boundary(int local = only_rank) const {
    const Box<N> inner = interior(local);
    Box<N> rest = local_box(local);
    std::vector<Box<N>> boxes;
    for (int step = N - 1; step >= 0; --step) {
      const int axis = detail::axis_by_speed(N, options().order, step);
      Box<N> below = rest;
      Box<N> above = rest;
      rest.begin[axis] = below.end[axis] = inner.begin[axis];
      rest.end[axis] = above.begin[axis] = inner.end[axis];
      if (!below.empty()) boxes.push_back(below);
      if (!above.empty()) boxes.push_back(above);
    }
    return boxes;
  }

  /// How many steps of a stencil that reaches `radius` cells one exchange allows. Axes on which no rank
  /// has a neighbour do not count; if there are no others, the result is huge.
  [[nodiscard]] int depth(int radius = 1) const {
    if (radius < 1) detail::misuse("a stencil's radius must be 1 or more, not ", radius);
    std::int64_t narrowest = INT32_MAX;
    for (int axis = 0; axis < N; ++axis) {
      if (is_exchanged(axis))
        narrowest = std::min({narrowest, options().halo.lower[axis], options().halo.upper[axis]});
    }
    return static_cast<int>(narrowest / radius);
  }

  /// The cells that step `substep` after an exchange can compute, counting from 0, in local indices. They
  /// shrink by `radius` with each step, to the owned cells at the last, and never pass an edge that is not
  /// periodic.
  [[nodiscard]] Box<N> valid(int substep, int radius = 1, int local = only_rank) const {
    const int steps = depth(radius);
    if (substep < 0 || substep >= steps) {
      detail::misuse("there is no substep ", substep, ": this halo allows ", steps, " steps of radius ",
                     radius, " after an exchange");
    }
    int exchanged = 0;
    for (int axis = 0; axis < N; ++axis) exchanged += is_exchanged(axis) ? 1 : 0;
    if (exchanged > 1 && steps > 1 && !options().corners) {
      detail::misuse("several steps after one exchange need a grid with .corners = true");
    }
    const std::int64_t margin = std::int64_t{steps - 1 - substep} * radius;
    Box<N> box = local_box(local);
    for (int axis = 0; axis < N; ++axis) {
      if (has_neighbour(axis, false, local)) box.begin[axis] -= margin;
      if (has_neighbour(axis, true, local)) box.end[axis] += margin;
    }
    return box;
  }

 private:
  friend const detail::Decomposition& detail::decomposition_of<N>(const Grid& grid);

  struct State {
    GridOptions<N> options;
    detail::Decomposition decomposition;
  };

  Grid(detail::Decomposition&& decomposition, Communicator comm, GridOptions<N> options)
      : comm_(std::move(comm)) {
    std::copy_n(decomposition.options().ranks.begin(), N, options.ranks.begin());
    state_ = std::make_shared<const State>(State{options, std::move(decomposition)});
  }

  static PerRank<detail::AnyBox> widen_all(const PerRank<Box<N>>& boxes) {
    PerRank<detail::AnyBox> wide;
    for (const Box<N>& box : boxes) wide.push_back(detail::widen(box));
    return wide;
  }

  [[nodiscard]] const State& state() const {
    if (!state_) detail::misuse("this Grid has been moved from");
    return *state_;
  }

  [[nodiscard]] bool is_exchanged(int axis) const {
    return options().periodic[static_cast<std::size_t>(axis)] || state().decomposition.is_divided(axis);
  }

  [[nodiscard]] bool has_neighbour(int axis, bool upper, int local) const {
    const Box<N> box = owned(local);
    return options().periodic[static_cast<std::size_t>(axis)] ||
           (upper ? box.end[axis] < options().cells[axis] : box.begin[axis] > 0);
  }

  Communicator comm_;
  std::shared_ptr<const State> state_;
};

/// @cond
template <int N>
const detail::Decomposition& detail::decomposition_of(const Grid<N>& grid) {
  return grid.state().decomposition;
}
/// @endcond

}  // namespace halocline
