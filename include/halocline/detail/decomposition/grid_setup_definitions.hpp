// The functions that grid_setup.hpp declares.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/decomposition/grid_setup.hpp>
#include <halocline/detail/decomposition/node_tiles.hpp>

namespace halocline::detail {

inline SharedGrid check_on_all_ranks(const Communicator& comm, FunctionRef<Decomposition()> make) {
  std::shared_ptr<Decomposition> decomposition;
  comm.collectively([&] {
    decomposition = shared<Decomposition>(make());
    const OwnBlocks own(comm, *decomposition);
    for (int block = own.first; block < own.first + own.count; ++block) decomposition->check(block);
  });
  return decomposition;
}

// Rising, as the host's are.
inline Vector<int> ranks_of_this_node(const Context& context) {
  const std::uint64_t label = context.topology.find(context.rank(0)).node_label;
  Vector<int> ranks;
  for (const RankOnHost& each : context.topology.ranks()) {
    if (each.node_label == label) ranks.push_back(each.rank);
  }
  return ranks;
}

// Collective. Only nodes that differ in size, or get their ranks in no regular turns, need a table.
inline std::optional<NodeTiles> choose_tiles(const Communicator& comm, const WideGridOptions& options) {
  const Context& context = *context_of(comm);
  if (context.one_node) return {};
  const Vector<int> node = ranks_of_this_node(context);
  const auto size = static_cast<int>(node.size());
  const int run = NodeOrder::run_of(node, comm.size());
  const auto [largest, minus_smallest, longest_run, minus_shortest_run] =
      context.group.max(std::array<std::int64_t, 4>{size, -size, run, -run});
  Vector<int> node_of_rank;
  if (largest != -minus_smallest || longest_run != -minus_shortest_run || longest_run == 0) {
    const Vector<int> mine(static_cast<std::size_t>(comm.local_size()), context.topology.node());
    node_of_rank.resize(static_cast<std::size_t>(comm.size()));
    group_of(comm).gather_from_ranks(mine.data(), node_of_rank.data(), sizeof(int));
  }
  TileChoice choice(options,
                    node_of_rank.empty() ? NodeOrder(comm.size(), size, run) : NodeOrder(node_of_rank),
                    static_cast<int>(largest));
  for (int local = 0; local < comm.local_size(); ++local) choice.count(comm.rank(local), node);
  const Span<std::uint64_t> counts = choice.counts();
  context.group.all_reduce(counts.data(), static_cast<int>(counts.size()), MPI_UINT64_T, MPI_SUM);
  return choice.best();
}

HALOCLINE_DEFINE SharedGrid divide_grid(const Communicator& comm, const WideGridOptions& options) {
  require_same(comm, "making a Grid", "the grid", describe(options));
  if (!options.tile_by_node)
    return check_on_all_ranks(comm, [&] { return Decomposition(options, comm.size()); });
  std::optional<Decomposition> lattice;
  comm.collectively([&] { lattice.emplace(options, comm.size()); });
  lattice->renumber(choose_tiles(comm, lattice->options()));
  return check_on_all_ranks(comm, [&] { return std::move(*lattice); });
}

// Collective. `given` is the number of ranks for which this process has `what`.
inline void begin_tiling(const Communicator& comm, const WideGridOptions& options, const char* what,
                         int given) {
  require_same(comm, cat("making a Grid with ", what, " for each rank"), "the grid", describe(options));
  comm.collectively([&] {
    if (options.tile_by_node)
      misuse("tile_by_node chooses each rank's box, so it cannot go with boxes of your own: leave out one");
    expect_per_rank(what, given, comm.local_size());
  });
}

HALOCLINE_DEFINE SharedGrid tile_grid(const Communicator& comm, const WideGridOptions& options,
                                      const PerRank<WideBox>& owned) {
  begin_tiling(comm, options, "a box", owned.size());
  Vector<WideBox> boxes(static_cast<std::size_t>(comm.size()));
  group_of(comm).gather_from_ranks(owned.begin(), boxes.data(), sizeof(WideBox));
  return check_on_all_ranks(comm, [&] { return Decomposition(options, std::move(boxes)); });
}

HALOCLINE_DEFINE SharedGrid tile_grid_with_lists(const Communicator& comm, const WideGridOptions& options,
                                                 const PerRank<std::size_t>& own_counts,
                                                 FunctionRef<void(Vector<WideBox>&)> append) {
  constexpr std::size_t most_boxes = 1 << 24;
  begin_tiling(comm, options, "a list of boxes", own_counts.size());
  Vector<std::size_t> counts(static_cast<std::size_t>(comm.size()));
  group_of(comm).gather_from_ranks(own_counts.begin(), counts.data(), sizeof(std::size_t));
  Vector<WideBox> own;
  Vector<int> firsts{0};
  Vector<WideBox> boxes;
  comm.collectively([&] {
    std::size_t total = 0;
    for (const std::size_t count : counts) firsts.push_back(static_cast<int>(total += count));
    if (total > most_boxes) misuse("a grid can have at most ", most_boxes, " boxes, not ", total);
    append(own);
    boxes.resize(total);
  });
  group_of(comm).gather_from_ranks(own.data(), boxes.data(), sizeof(WideBox), firsts);
  return check_on_all_ranks(comm,
                            [&] { return Decomposition(options, std::move(boxes), std::move(firsts)); });
}

// Fills in the periods and the ranks of `options`, and returns this rank's place in the lattice.
inline WideIndex read_topology(const Communicator& comm, Vector<int>& cut_axes, WideGridOptions& options) {
  int topology = MPI_UNDEFINED;
  int dimensions = 0;
  HALOCLINE_MPI(MPI_Topo_test(comm.mpi(), &topology));
  if (topology == MPI_CART) HALOCLINE_MPI(MPI_Cartdim_get(comm.mpi(), &dimensions));
  if (dimensions < 1 || dimensions > options.axes || comm.local_size() != 1) {
    misuse("from_cartesian needs an MPI_Cart communicator of at most ", options.axes,
           " dimensions and one rank in each process, but got ", dimensions, " dimensions and ",
           comm.local_size(), " ranks");
  }
  const auto count = static_cast<std::size_t>(dimensions);
  if (cut_axes.empty()) {
    for (int axis = 0; axis < dimensions; ++axis) cut_axes.push_back(axis);
  }
  const auto is_wrong = [&](int axis) {
    return axis < 0 || axis >= options.axes || std::count(cut_axes.begin(), cut_axes.end(), axis) > 1;
  };
  if (cut_axes.size() != count || any_of(cut_axes, is_wrong)) {
    misuse("from_cartesian needs a different axis from 0 to ", options.axes - 1, " for each of the ",
           dimensions, " dimensions of its communicator, not (", join(cut_axes), ")");
  }
  std::array<int, max_axes> ranks{};
  std::array<int, max_axes> periods{};
  std::array<int, max_axes> coordinates{};
  HALOCLINE_MPI(MPI_Cart_get(comm.mpi(), dimensions, ranks.data(), periods.data(), coordinates.data()));
  WideIndex at;
  const WideGridOptions given = options;
  options.ranks.fill(1);
  for (std::size_t dimension = 0; dimension < count; ++dimension) {
    const int axis = cut_axes[dimension];
    if (given.periodic[static_cast<std::size_t>(axis)] && periods[dimension] == 0) {
      misuse("the options make axis ", axis, " periodic, but dimension ", dimension,
             " of the MPI_Cart communicator is not: give that period to MPI_Cart_create");
    }
    options.ranks[static_cast<std::size_t>(axis)] = ranks[dimension];
    options.periodic[static_cast<std::size_t>(axis)] = periods[dimension] != 0;
    at[axis] = coordinates[dimension];
  }
  for (std::size_t axis = 0; axis < max_axes; ++axis) {
    if (given.ranks[axis] == 0 || given.ranks[axis] == options.ranks[axis]) continue;
    misuse("the option ranks is ", text_of(given.ranks, options.axes), ", but the MPI_Cart communicator has ",
           text_of(options.ranks, options.axes), ": leave the option out");
  }
  return at;
}

HALOCLINE_DEFINE WideBox read_cartesian(const Communicator& comm, const WideIndex& local_cells,
                                        Vector<int> cut_axes, WideGridOptions& options) {
  WideIndex at;
  collectively(comm, "in Grid::from_cartesian", [&] {
    if (options.tile_by_node) {
      misuse(
          "tile_by_node chooses each rank's block, but from_cartesian keeps those of the MPI_Cart "
          "communicator: leave out the option, or use Grid(comm, options)");
    }
    at = read_topology(comm, cut_axes, options);
    for (int axis = 0; axis < options.axes; ++axis) {
      if (local_cells[axis] < 1 || local_cells[axis] >= size_limit / comm.size())
        misuse("rank ", comm.rank(), " cannot own ", text_of(local_cells, options.axes), " cells");
    }
  });
  group_of(comm).require_same("the axes that are cut", cat("(", join(cut_axes), ") of ", options.axes));
  WideBox box;
  std::string error;
  for (int axis = 0; axis < options.axes; ++axis) {
    const auto a = static_cast<std::size_t>(axis);
    const auto mine = static_cast<std::size_t>(at[axis]);
    Vector<std::int64_t> sizes(static_cast<std::size_t>(options.ranks[a]));
    sizes[mine] = local_cells[axis];
    group_of(comm).take_maxima(sizes);
    if (sizes[mine] != local_cells[axis]) {
      error = cat("rank ", comm.rank(), " has ", local_cells[axis], " cells on axis ", axis,
                  ", but another rank at coordinate ", mine, " has ", sizes[mine]);
    }
    const std::int64_t given = std::exchange(options.cells[axis], 0);
    for (std::size_t block = 0; block < sizes.size(); ++block) {
      if (block == mine) box.begin[axis] = options.cells[axis];
      options.cells[axis] += sizes[block];
    }
    if (error.empty() && given != 0 && given != options.cells[axis]) {
      error = cat("the option cells has ", given, " on axis ", axis, ", but the ranks' cells add up to ",
                  options.cells[axis], ": leave the option out");
    }
  }
  comm.agree(error);
  box.end = box.begin + local_cells;
  return box;
}

HALOCLINE_DEFINE std::size_t OwnBlocks::index(int local) const {
  if (!are_listed) return local_index(local, static_cast<std::size_t>(count));
  if (count == 0) misuse("this process owns no block");
  if (local == only_rank && count != 1) misuse("this process owns ", count, " blocks, so say which one");
  if (local < only_rank || local >= count) misuse("there is no block ", local, ": this process owns ", count);
  return static_cast<std::size_t>(std::max(local, 0));
}

}  // namespace halocline::detail
