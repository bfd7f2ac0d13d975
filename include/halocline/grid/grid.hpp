// A structured grid, divided among the ranks.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/detail/decomposition/block_boxes.hpp>
#include <halocline/detail/decomposition/grid_setup.hpp>

namespace halocline {

template <int N>
class Grid;

namespace detail {
template <int N>
const std::shared_ptr<const Decomposition>& decomposition_of(const Grid<N>& grid);
}

/// A grid of 1 to 6 axes, divided into blocks. Copies are cheap.
///
/// A block's local indices start at 0 with its first owned cell, so ghosts before it have negative ones. The
/// global index is the local one plus `owned().begin`. An argument `local`, here and in a Field, numbers the
/// blocks of this process. Each rank has one unless the grid is from_boxes(), so that is the local rank.
template <int N>
class Grid {
 public:
  /// Collective. Divides the cells as evenly as they go. Ranks are numbered as by `MPI_Cart_create`,
  /// unless `options.tile_by_node` is set.
  /// @throws SetupError if the options are wrong, or differ between ranks.
  Grid(const Communicator& comm, const GridOptions<N>& options)
      : Grid(detail::divide_grid(comm, detail::widen(options)), comm, options) {}

  /// Collective. Keeps a decomposition that exists.
  /// @param owned The global cells of this rank. The boxes need not line up, and may be empty.
  /// @throws SetupError if boxes overlap or leave cells out without `options.gaps`, if they contradict
  ///   `options.ranks`, and for `options.tile_by_node`.
  Grid(const Communicator& comm, const GridOptions<N>& options, const PerRank<Box<N>>& owned)
      : Grid(detail::tile_grid(comm, detail::widen(options), widen_all(owned)), comm, options) {}

  /// Collective. Keeps a decomposition with any number of boxes for each rank, or none. Each is a block with
  /// ghosts of its own.
  /// @param owned The boxes of this rank, in global cells. Blocks are numbered as they are listed, rank after
  ///   rank.
  /// @throws SetupError if boxes overlap or leave cells out without `options.gaps`.
  static Grid from_boxes(const Communicator& comm, const GridOptions<N>& options,
                         const PerRank<std::vector<Box<N>>>& owned) {
    PerRank<std::size_t> counts;
    for (const std::vector<Box<N>>& list : owned) counts.push_back(list.size());
    const auto append = [&](detail::Vector<detail::WideBox>& boxes) {
      for (const std::vector<Box<N>>& list : owned) {
        for (const Box<N>& box : list) boxes.push_back(detail::widen(box));
      }
    };
    return Grid(detail::tile_grid_with_lists(comm, detail::widen(options), counts, append), comm, options);
  }

  /// Collective. Keeps the decomposition of the `MPI_Cart` communicator that `comm` was made from. The
  /// options `cells`, `periodic` and `ranks` follow from it.
  /// @param local_cells The number of cells that this rank owns, on each axis.
  /// @param cut_axes The grid's axis for each dimension of the communicator, by default 0, 1 and so on. Any
  ///   other axes stay whole, and `periodic` counts for them.
  /// @throws SetupError if the options contradict the communicator, and for `options.tile_by_node`.
  static Grid from_cartesian(const Communicator& comm, const Index<N>& local_cells,
                             GridOptions<N> options = {}, const std::vector<int>& cut_axes = {}) {
    detail::WideGridOptions found = detail::widen(options);
    const detail::WideBox box = detail::read_cartesian(comm, detail::widen(local_cells, 1), cut_axes, found);
    options.cells = detail::narrow<N>(found.cells);
    std::copy(found.periodic.data(), found.periodic.data() + N, options.periodic.data());
    std::copy(found.ranks.data(), found.ranks.data() + N, options.ranks.data());
    return Grid(comm, options, detail::narrow<N>(box));
  }

  /// The ranks.
  [[nodiscard]] const Communicator& comm() const {
    static_cast<void>(state());
    return comm_;
  }
  /// The description, with `ranks` filled in where the library chose them.
  [[nodiscard]] const GridOptions<N>& options() const { return state().options; }

  /// The number of blocks in this process.
  [[nodiscard]] int blocks() const { return state().own.count; }
  /// The rank of this process that owns a block, as for Communicator::device.
  [[nodiscard]] int local_rank_of(int local) const {
    return state().decomposition->rank_of(block(local)) - comm().rank(0);
  }

  /// The global cells of a block of this process.
  [[nodiscard]] Box<N> owned(int local = only_rank) const {
    return detail::narrow<N>(state().decomposition->box(block(local)));
  }
  /// The global cells that `rank` owns.
  /// @throws UsageError if it has several blocks.
  [[nodiscard]] Box<N> owned_by(int rank) const {
    const std::vector<Box<N>> boxes = boxes_of(rank);
    if (boxes.size() > 1) detail::misuse("rank ", rank, " owns ", boxes.size(), " boxes: ask boxes_of");
    return boxes.empty() ? Box<N>{} : boxes.front();
  }
  /// The global cells of each block of `rank`.
  [[nodiscard]] std::vector<Box<N>> boxes_of(int rank) const {
    static_cast<void>(comm().process_of(rank));
    const detail::Decomposition& all = *state().decomposition;
    std::vector<Box<N>> boxes;
    for (int each = all.first_block(rank); each < all.first_block(rank + 1); ++each)
      boxes.push_back(detail::narrow<N>(all.box(each)));
    return boxes;
  }
  /// The owned cells, in local indices.
  [[nodiscard]] Box<N> local_box(int local = only_rank) const {
    const Box<N> box = owned(local);
    return {{}, box.end - box.begin};
  }
  /// The owned cells and the ghosts, in local indices: the cells of a field that is not staggered. An empty
  /// block has no ghosts.
  [[nodiscard]] Box<N> ghosted_box(int local = only_rank) const {
    const Box<N> box = local_box(local);
    return box.empty() ? box : detail::with_ghosts(box, options().halo);
  }

  /// The owned cells that an exchange leaves alone and whose stencils, if as wide as the halo, read no ghost.
  /// They can be updated during an exchange. In local indices, and may be empty.
  ///
  /// It allows for the Halos that were made on this grid before the first call, which reach one layer further
  /// on a staggered axis and behind Wall::mirror_about_cell, and it never changes. If such a Halo is made
  /// later, its start() is a UsageError. Field::interior has no such order, and covers a field's last points.
  [[nodiscard]] Box<N> interior(int local = only_rank) const {
    return detail::narrow<N>(detail::grid_interior(*state().decomposition, block(local)));
  }

  /// The owned cells outside interior(), in local indices, as up to 2N boxes that are not empty and do not
  /// overlap.
  [[nodiscard]] std::vector<Box<N>> boundary(int local = only_rank) const {
    return detail::boxes_around(interior(local), local_box(local), options().order);
  }

  /// How many steps of a stencil that reaches `radius` cells one exchange allows: at most one if the boxes
  /// leave gaps. Axes with neither neighbours nor walls do not count; if there are no others, the result is
  /// huge.
  [[nodiscard]] int depth(int radius = 1) const { return detail::depth_of(*state().decomposition, radius); }

  /// The cells that a step of a deep halo computes, in local indices. They shrink with each step, to the
  /// owned cells at the last, and stop at edges that are not periodic.
  ///
  /// Between the steps, Selection::walls_only renews the ghosts beyond a Wall. The exception is a grid whose
  /// Halos have only mirrors, and no sign of -1 about a value that lies on the wall. There the cells go on
  /// beyond the walls, so that a stencil which is symmetric about them computes the mirror images itself.
  /// @param substep The steps since the last full exchange, counting from 0.
  /// @param radius How many cells the stencil reaches.
  /// @throws UsageError if no Halo of the grid fills as many layers as the step reads, if the walls have not
  ///   been renewed, and after the first step on a grid with gaps.
  [[nodiscard]] Box<N> valid(int substep, int radius = 1, int local = only_rank) const {
    return detail::narrow<N>(detail::valid_box(*state().decomposition, block(local), {}, substep, radius));
  }

 private:
  friend const std::shared_ptr<const detail::Decomposition>& detail::decomposition_of<N>(const Grid& grid);

  struct State {
    GridOptions<N> options;
    detail::OwnBlocks own;
    std::shared_ptr<const detail::Decomposition> decomposition;
  };

  Grid(const detail::SharedGrid& decomposition, Communicator comm, GridOptions<N> options)
      : comm_(std::move(comm)) {
    for (std::size_t axis = 0; axis < N; ++axis) options.ranks[axis] = decomposition->options().ranks[axis];
    state_ = detail::shared<const State>(State{options, {comm_, *decomposition}, decomposition});
  }

  static PerRank<detail::WideBox> widen_all(const PerRank<Box<N>>& boxes) {
    PerRank<detail::WideBox> wide;
    for (const Box<N>& box : boxes) wide.push_back(detail::widen(box));
    return wide;
  }

  [[nodiscard]] const State& state() const {
    if (!state_) detail::misuse("this Grid has been moved from");
    return *state_;
  }

  [[nodiscard]] int block(int local) const {
    return state().own.first + static_cast<int>(state().own.index(local));
  }

  Communicator comm_;
  std::shared_ptr<const State> state_;
};

/// @cond
template <int N>
const std::shared_ptr<const detail::Decomposition>& detail::decomposition_of(const Grid<N>& grid) {
  return grid.state().decomposition;
}
/// @endcond

}  // namespace halocline
