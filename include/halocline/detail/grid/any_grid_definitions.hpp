// The functions that any_grid.hpp declares.
#pragma once

#include <halocline/detail/comm/context.hpp>
#include <halocline/detail/grid/any_grid.hpp>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

inline Decomposition check_on_all_ranks(const Communicator& comm,
                                        const std::function<Decomposition()>& make) {
  std::optional<Decomposition> decomposition;
  comm.collectively([&] {
    decomposition = make();
    for (int local = 0; local < comm.local_size(); ++local) decomposition->check(comm.rank(local));
  });
  return std::move(*decomposition);
}

// Rising, as the host's are.
inline std::vector<int> ranks_of_this_node(const Context& context) {
  const std::uint64_t label = context.topology.find(context.rank(0)).node_label;
  std::vector<int> ranks;
  for (const RankOnHost& each : context.topology.ranks()) {
    if (each.node_label == label) ranks.push_back(each.rank);
  }
  return ranks;
}

// Collective. Only nodes that differ in size, or get their ranks in no regular turns, need a table.
inline std::optional<NodeTiles> choose_tiles(const Communicator& comm, const AnyGridOptions& options) {
  const Context& context = *context_of(comm);
  if (context.one_node) return {};
  const std::vector<int> node = ranks_of_this_node(context);
  const auto size = static_cast<int>(node.size());
  const int run = NodeOrder::run_of(node, comm.size());
  const auto [largest, minus_smallest, longest_run, minus_shortest_run] =
      context.group.max(std::array<std::int64_t, 4>{size, -size, run, -run});
  std::vector<int> node_of_rank;
  if (largest != -minus_smallest || longest_run != -minus_shortest_run || longest_run == 0) {
    const std::vector<int> mine(static_cast<std::size_t>(comm.local_size()), context.topology.node());
    node_of_rank.resize(static_cast<std::size_t>(comm.size()));
    gather_from_ranks(comm, mine.data(), node_of_rank.data(), sizeof(int));
  }
  TileChoice choice(options,
                    node_of_rank.empty() ? NodeOrder(comm.size(), size, run) : NodeOrder(node_of_rank),
                    static_cast<int>(largest));
  for (int local = 0; local < comm.local_size(); ++local) choice.count(comm.rank(local), node);
  const Span<std::uint64_t> counts = choice.counts();
  context.group.all_reduce(counts.data(), static_cast<int>(counts.size()), MPI_UINT64_T, MPI_SUM);
  return choice.best();
}

HALOCLINE_DEFINE Decomposition divide_grid(const Communicator& comm, const AnyGridOptions& options) {
  require_same(comm, "making a Grid", "the grid", describe(options));
  if (!options.tile_by_node)
    return check_on_all_ranks(comm, [&] { return Decomposition(options, comm.size()); });
  std::optional<Decomposition> lattice;
  comm.collectively([&] { lattice.emplace(options, comm.size()); });
  lattice->renumber(choose_tiles(comm, lattice->options()));
  return check_on_all_ranks(comm, [&] { return std::move(*lattice); });
}

HALOCLINE_DEFINE Decomposition tile_grid(const Communicator& comm, const AnyGridOptions& options,
                                         const PerRank<AnyBox>& owned) {
  require_same(comm, "making a Grid of given boxes", "the grid", describe(options));
  comm.collectively([&] {
    if (options.tile_by_node)
      misuse("tile_by_node chooses each rank's box, so it cannot go with boxes of your own: leave out one");
    expect_per_rank("a box", owned.size(), comm.local_size());
  });
  std::vector<AnyBox> boxes(static_cast<std::size_t>(comm.size()));
  gather_from_ranks(comm, owned.begin(), boxes.data(), sizeof(AnyBox));
  return check_on_all_ranks(comm, [&] { return Decomposition(options, std::move(boxes)); });
}

HALOCLINE_DEFINE AnyBox read_cartesian(const Communicator& comm, const AnyIndex& local_cells,
                                       AnyGridOptions& options) {
  std::array<int, max_axes> periods{};
  std::array<int, max_axes> at{};
  collectively(comm, "in Grid::from_cartesian", [&] {
    if (options.tile_by_node) {
      misuse(
          "tile_by_node chooses each rank's block, but from_cartesian keeps those of the MPI_Cart "
          "communicator: leave out the option, or use Grid(comm, options)");
    }
    int topology = MPI_UNDEFINED;
    int axes = 0;
    HALOCLINE_MPI(MPI_Topo_test(comm.mpi(), &topology));
    if (topology == MPI_CART) HALOCLINE_MPI(MPI_Cartdim_get(comm.mpi(), &axes));
    if (axes != options.axes || comm.local_size() != 1) {
      misuse("from_cartesian needs an MPI_Cart communicator of ", options.axes,
             " dimensions and one rank in each process, but got ", axes, " dimensions and ",
             comm.local_size(), " ranks");
    }
    HALOCLINE_MPI(MPI_Cart_get(comm.mpi(), axes, options.ranks.data(), periods.data(), at.data()));
    for (int axis = 0; axis < axes; ++axis) {
      if (local_cells[axis] < 1 || local_cells[axis] >= size_limit / comm.size())
        misuse("rank ", comm.rank(), " cannot own ", text_of(local_cells, axes), " cells");
    }
  });
  AnyBox box;
  std::string error;
  for (int axis = 0; axis < options.axes; ++axis) {
    const auto a = static_cast<std::size_t>(axis);
    const auto mine = static_cast<std::size_t>(at[a]);
    std::vector<std::int64_t> sizes(static_cast<std::size_t>(options.ranks[a]));
    sizes[mine] = local_cells[axis];
    take_maxima(comm, sizes);
    if (sizes[mine] != local_cells[axis]) {
      error = cat("rank ", comm.rank(), " has ", local_cells[axis], " cells on axis ", axis,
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
  return box;
}

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
