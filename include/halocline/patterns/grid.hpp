// A structured grid, divided among the ranks.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/detail/grid/decomposition.hpp>

namespace halocline {

template <int N>
class Grid;

namespace detail {
template <int N>
const Decomposition<N>& decomposition_of(const Grid<N>& grid);
}

/// A grid of 1, 2 or 3 dimensions in which each rank owns one box. Copies are cheap.
///
/// A rank's local indices start at 0 with its first owned cell, so ghosts before it have negative ones. The
/// global index is the local one plus `owned().begin`.
template <int N>
class Grid {
 public:
  /// Collective. Divides the cells as evenly as they go. Ranks are numbered as by `MPI_Cart_create`.
  [[gnu::noinline]] Grid(const Communicator& comm, const GridOptions<N>& options) : comm_(comm) {
    agree_on(options);
    finish([&] { return detail::Decomposition<N>(options, comm.size()); });
  }

  /// Collective. Keeps a decomposition that exists: each rank gives the global cells that it owns. The boxes
  /// must tile the grid, but need not line up. `options.ranks` is not used.
  Grid(const Communicator& comm, const GridOptions<N>& options, const PerRank<Box<N>>& owned) : comm_(comm) {
    agree_on(options);
    comm.collectively([&] { detail::expect_per_rank("a box", owned.size(), comm.local_size()); });
    std::vector<Box<N>> boxes(static_cast<std::size_t>(comm.size()));
    detail::gather_from_ranks(comm, owned.begin(), boxes.data(), sizeof(Box<N>));
    finish([&] { return detail::Decomposition<N>(options, std::move(boxes)); });
  }

  /// Collective. Keeps the decomposition of the `MPI_Cart` communicator that `comm` was made from. Each rank
  /// gives the number of cells that it owns; `cells`, `periodic` and `ranks` follow from that, and are not
  /// used.
  static Grid from_cartesian(const Communicator& comm, const Index<N>& local_cells,
                             GridOptions<N> options = {}) {
    std::array<int, N> periods{};
    std::array<int, N> at{};
    comm.collectively([&] {
      int topology = MPI_UNDEFINED;
      int axes = 0;
      HALOCLINE_MPI(MPI_Topo_test(comm.mpi(), &topology));
      if (topology == MPI_CART) HALOCLINE_MPI(MPI_Cartdim_get(comm.mpi(), &axes));
      if (axes != N || comm.local_size() != 1) {
        detail::misuse("from_cartesian needs an MPI_Cart communicator of ", N,
                       " dimensions and one rank in each process, but got ", axes, " dimensions and ",
                       comm.local_size(), " ranks");
      }
      HALOCLINE_MPI(MPI_Cart_get(comm.mpi(), N, options.ranks.data(), periods.data(), at.data()));
    });
    Box<N> box;
    std::string error;
    for (std::size_t a = 0; a < N; ++a) {
      const int axis = static_cast<int>(a);
      const auto mine = static_cast<std::size_t>(at[a]);
      std::vector<std::int64_t> sizes(static_cast<std::size_t>(options.ranks[a]));
      sizes[mine] = local_cells[axis];
      detail::take_maxima(comm, sizes);
      if (sizes[mine] != local_cells[axis]) {
        error = detail::cat("rank ", comm.rank(), " has ", local_cells[axis], " cells on axis ", axis,
                            ", but another rank at coordinate ", mine, " has ", sizes[mine]);
      }
      options.periodic[a] = periods[a] != 0;
      options.cells[axis] = 0;
      for (std::size_t block = 0; block < sizes.size(); ++block) {
        if (block == mine) box.begin[axis] = options.cells[axis];
        options.cells[axis] += sizes[block];
      }
    }
    comm.agree(error);
    box.end = box.begin + local_cells;
    return Grid(comm, options, box);
  }

  /// The ranks.
  [[nodiscard]] const Communicator& comm() const { return comm_; }
  /// The description, with `ranks` filled in where the library chose them.
  [[nodiscard]] const GridOptions<N>& options() const { return decomposition_->options(); }

  /// The global cells that a rank of this process owns.
  [[nodiscard]] Box<N> owned(int local = only_rank) const { return owned_by(comm_.rank(local)); }
  /// The global cells that any rank owns.
  [[nodiscard]] Box<N> owned_by(int rank) const {
    static_cast<void>(comm_.process_of(rank));
    return decomposition_->box(rank);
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
      const int axis = detail::axis_by_speed<N>(options().order, step);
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
  friend const detail::Decomposition<N>& detail::decomposition_of<N>(const Grid& grid);

  void agree_on(const GridOptions<N>& options) const {
    detail::require_same(comm_, "the grid", detail::describe(options));
  }

  void finish(const std::function<detail::Decomposition<N>()>& divide) {
    comm_.collectively([&] {
      decomposition_ = std::make_shared<const detail::Decomposition<N>>(divide());
      for (int local = 0; local < comm_.local_size(); ++local) decomposition_->check(comm_.rank(local));
    });
  }

  [[nodiscard]] bool is_exchanged(int axis) const {
    return options().periodic[static_cast<std::size_t>(axis)] || decomposition_->is_divided(axis);
  }

  [[nodiscard]] bool has_neighbour(int axis, bool upper, int local) const {
    const Box<N> box = owned(local);
    return options().periodic[static_cast<std::size_t>(axis)] ||
           (upper ? box.end[axis] < options().cells[axis] : box.begin[axis] > 0);
  }

  Communicator comm_;
  std::shared_ptr<const detail::Decomposition<N>> decomposition_;
};

/// @cond
template <int N>
const detail::Decomposition<N>& detail::decomposition_of(const Grid<N>& grid) {
  return *grid.decomposition_;
}
/// @endcond

}  // namespace halocline
