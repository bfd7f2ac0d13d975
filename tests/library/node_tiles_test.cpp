// GridOptions::tile_by_node: the pure choice against counts made from boxes alone, and real exchanges.
#include "halo_case.hpp"
#include "support/pretend_nodes.hpp"

#include <map>

namespace testing {
namespace {

using hc::detail::Decomposition;
using hc::detail::WideBox;
using hc::detail::WideGridOptions;
using hc::detail::WideIndex;

std::vector<WideBox> boxes_by_rank(const Decomposition& decomposition, std::size_t ranks) {
  std::vector<WideBox> boxes;
  for (std::size_t rank = 0; rank < ranks; ++rank) boxes.push_back(decomposition.box(static_cast<int>(rank)));
  return boxes;
}

// Paints each cell with its node, and looks up every ghost. Fails unless the boxes hold each cell once.
std::int64_t ghosts_between_nodes(const WideGridOptions& options, const std::vector<WideBox>& boxes,
                                  const std::vector<int>& node_of_rank) {
  const WideBox whole{{}, options.cells};
  std::vector<int> painted(static_cast<std::size_t>(whole.size()), -1);
  const auto paint = [&](const WideIndex& cell) -> int& {
    std::int64_t number = 0;
    for (int axis = 0; axis < options.axes; ++axis)
      number = number * options.cells[axis] + (cell[axis] + options.cells[axis]) % options.cells[axis];
    return painted[static_cast<std::size_t>(number)];
  };
  for (std::size_t rank = 0; rank < boxes.size(); ++rank) {
    each_cell<hc::max_axes>(boxes[rank], [&](const WideIndex& cell) {
      if (std::exchange(paint(cell), node_of_rank[rank]) >= 0) FAIL("rank " << rank << " shares a cell");
    });
  }
  if (std::ranges::count(painted, -1) > 0) FAIL("a cell has no owner");
  std::int64_t ghosts = 0;
  for (std::size_t rank = 0; rank < boxes.size(); ++rank) {
    const WideBox& box = boxes[rank];
    each_cell<hc::max_axes>(hc::detail::with_ghosts(box, options.halo), [&](const WideIndex& cell) {
      int outside = 0;
      for (int axis = 0; axis < options.axes; ++axis) {
        const bool beyond = cell[axis] < 0 || cell[axis] >= options.cells[axis];
        if (beyond && !options.periodic[static_cast<std::size_t>(axis)]) return;
        outside += cell[axis] < box.begin[axis] || cell[axis] >= box.end[axis] ? 1 : 0;
      }
      if ((outside == 1 || options.corners) && paint(cell) != node_of_rank[rank]) ++ghosts;
    });
  }
  return ghosts;
}

// The least traffic of all ways to fill the lattice with equal boxes of `size` blocks.
std::int64_t least_of_equal_boxes(const WideGridOptions& options, const std::vector<WideBox>& row_major,
                                  int size) {
  const auto [l0, l1, l2] = std::array{options.ranks[0], options.ranks[1], options.ranks[2]};
  std::int64_t least = INT64_MAX;
  for (int a = 1; a <= l0; ++a) {
    for (int b = 1; b <= l1; ++b) {
      const int c = size / (a * b);
      if (a * b * c != size || l0 % a != 0 || l1 % b != 0 || l2 % c != 0) continue;
      std::vector<int> nodes;
      for (int i = 0; i < l0 * l1 * l2; ++i)
        nodes.push_back((i / l2 / l1 / a * l1 + i / l2 % l1 / b) * l2 + i % l2 / c);
      least = std::min(least, ghosts_between_nodes(options, row_major, nodes));
    }
  }
  return least;
}

WideGridOptions random_lattice(std::mt19937& random) {
  WideGridOptions options = hc::detail::widen(hc::GridOptions<1>{});
  options.axes = pick(random, 1, 6) == 1 ? 1 : pick(random, 2, 3);
  options.corners = pick(random, 0, 1) == 0;
  for (int axis = 0; axis < options.axes; ++axis) {
    const int blocks = pick(random, 1, options.axes == 3 ? 6 : 12);
    options.ranks[static_cast<std::size_t>(axis)] = blocks;
    options.periodic[static_cast<std::size_t>(axis)] = pick(random, 0, 1) == 0;
    options.cells[axis] = pick(random, 2 * blocks, 4 * blocks);
    options.halo.lower[axis] = pick(random, 0, 2);
    options.halo.upper[axis] = pick(random, 0, 2);
  }
  return options;
}

enum class Placement { in_turns, shuffled, last_is_short, any_sizes };

std::vector<int> random_nodes(std::mt19937& random, int ranks, Placement placement) {
  const auto divisor_of = [&](int number) {
    for (;;) {
      if (const int divisor = pick(random, 1, std::min(number, 16)); number % divisor == 0) return divisor;
    }
  };
  const int size = placement == Placement::last_is_short ? pick(random, 2, 9) : divisor_of(ranks);
  const int run = divisor_of(size);
  std::vector<int> nodes;
  for (int rank = 0; rank < ranks; ++rank) {
    nodes.push_back(placement == Placement::any_sizes       ? pick(random, 0, ranks / 6)
                    : placement == Placement::last_is_short ? rank / size
                                                            : rank / run % (ranks / size));
    if (placement == Placement::shuffled)
      std::swap(nodes.back(), nodes[static_cast<std::size_t>(pick(random, 0, rank))]);
  }
  return nodes;
}

// The neighbours must be those that a search through all the boxes finds.
void expect_true_neighbours(const Decomposition& tiled, const std::vector<WideBox>& boxes, int rank) {
  const auto listed = [&](const Decomposition& decomposition) {
    std::multiset<std::string> texts;
    const WideBox around = hc::detail::with_ghosts(tiled.box(rank), tiled.options().halo);
    for (const auto& [other, image] : decomposition.images_in(around))
      texts.insert(cat(other, " at ", hc::detail::text_of(image, tiled.options().axes)));
    return texts;
  };
  REQUIRE(listed(tiled) == listed(Decomposition(tiled.options(), boxes)));
}

// The blocks that the smallest box around each node spans on each axis.
std::multiset<std::array<std::int64_t, 3>> tile_shapes(const hc::GridOptions<3>& options,
                                                       const std::vector<int>& nodes) {
  Decomposition tiled(hc::detail::widen(options), static_cast<int>(nodes.size()));
  tiled.renumber(tiles_of_job(hc::detail::widen(options), nodes));
  std::multiset<std::array<std::int64_t, 3>> shapes;
  for (const auto& [node, ranks] : ranks_by_node(nodes)) {
    std::array<std::int64_t, 3> shape{};
    for (int axis = 0; axis < 3; ++axis) {
      std::set<std::int64_t> begins;
      for (const int rank : ranks) begins.insert(tiled.box(rank).begin[axis] / tiled.box(rank).extent(axis));
      shape[static_cast<std::size_t>(axis)] = *begins.rbegin() - *begins.begin() + 1;
    }
    shapes.insert(shape);
  }
  return shapes;
}

std::vector<int> nodes_of_sizes(const std::vector<int>& sizes) {
  std::vector<int> nodes;
  for (const int size : sizes)
    nodes.insert(nodes.end(), static_cast<std::size_t>(size), static_cast<int>(nodes.size()));
  return nodes;
}

// Returns whether any rank has another block than without the option.
template <int N>
bool check_tiled_grid(const hc::Communicator& comm, hc::GridOptions<N> options) {
  const hc::Grid<N> plain(comm, options);
  options.tile_by_node = true;
  const hc::Grid<N> grid(comm, options);
  REQUIRE(grid.options().tile_by_node);
  REQUIRE(grid.options().ranks == plain.options().ranks);
  std::vector<int> nodes;
  for (const hc::RankInfo& info : comm.gather_rank_info()) nodes.push_back(info.node);
  Decomposition expected(hc::detail::widen(options), comm.size());
  expected.renumber(tiles_of_job(hc::detail::widen(options), nodes));
  bool moved = false;
  for (int rank = 0; rank < comm.size(); ++rank) {
    REQUIRE(hc::detail::widen(grid.owned_by(rank)) == expected.box(rank));
    moved = moved || grid.owned_by(rank) != plain.owned_by(rank);
  }
  check_halo(grid, {}, Storage::library);
  return moved;
}

}  // namespace

TEST_CASE("Tiles of random jobs hold each cell once, and no equal boxes have less traffic",
          "[local][tiles]") {
  std::map<std::string, int> reached;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const WideGridOptions options = random_lattice(random);
    const int ranks = options.ranks[0] * options.ranks[1] * options.ranks[2];
    const auto placement = static_cast<Placement>(seed % 4);
    const std::vector<int> nodes = random_nodes(random, ranks, placement);
    INFO("seed " << seed << ": " << hc::detail::describe(options));
    Decomposition decomposition(options, ranks);
    const std::vector<WideBox> row_major = boxes_by_rank(decomposition, nodes.size());
    const auto tiles = tiles_of_job(options, nodes);
    decomposition.renumber(tiles);
    const std::vector<WideBox> boxes = boxes_by_rank(decomposition, nodes.size());
    for (int i = 0; i < 4; ++i) expect_true_neighbours(decomposition, boxes, pick(random, 0, ranks - 1));

    const std::int64_t before = ghosts_between_nodes(options, row_major, nodes);
    const std::int64_t after = ghosts_between_nodes(options, boxes, nodes);
    REQUIRE((tiles ? after < before : boxes == row_major));
    const auto size = static_cast<int>(std::ranges::count(nodes, nodes[0]));
    const int run = common_run(nodes);
    if (placement == Placement::in_turns) REQUIRE(run > 0);
    if (placement == Placement::in_turns || placement == Placement::shuffled) {
      const std::int64_t least = least_of_equal_boxes(options, row_major, size);
      REQUIRE(after <= least);
      reached["fewer than any equal boxes"] += after < least ? 1 : 0;
    }
    reached["one node"] += size == ranks ? 1 : 0;
    if (!tiles) continue;
    const hc::detail::Strips& strips = tiles->strips;
    reached["round-robin"] += run == 1 ? 1 : 0;
    reached["turns of several ranks"] += run > 1 && run < size ? 1 : 0;
    reached["equal nodes in a table"] += run == 0 && placement == Placement::shuffled ? 1 : 0;
    reached["a short last node"] += run == 0 && placement == Placement::last_is_short ? 1 : 0;
    reached["nodes of any size"] += placement == Placement::any_sizes ? 1 : 0;
    reached["a narrow last strip"] += strips.lattice[0] % strips.widths[0] +
                                                  strips.lattice[1] % strips.widths[1] +
                                                  strips.lattice[2] % strips.widths[2] >
                                              0
                                          ? 1
                                          : 0;
  }
  CHECK(reached.size() == 8);
  for (const auto& [what, times] : reached) {
    INFO(what);
    CHECK(times >= 3);
  }
}

TEST_CASE("A tile's shape follows the cells, the halo and the periods", "[local][tiles]") {
  const std::vector<int> nodes = nodes_of_sizes(std::vector(16, 4));
  const auto all_are = [&](const hc::GridOptions<3>& options, const std::array<std::int64_t, 3>& shape) {
    return tile_shapes(options, nodes).count(shape) == 16;
  };
  CHECK(all_are({.cells = {64, 64, 1}, .ranks = {8, 8, 1}}, {2, 2, 1}));
  CHECK(all_are({.cells = {64, 640, 1}, .ranks = {8, 8, 1}}, {4, 1, 1}));
  CHECK(all_are({.cells = {64, 64, 1}, .halo = {8, 1, 0}, .ranks = {8, 8, 1}}, {4, 1, 1}));
  // A tile that spans a periodic axis keeps the wrap inside the node too.
  CHECK(all_are({.cells = {32, 112, 1}, .ranks = {4, 16, 1}}, {2, 2, 1}));
  CHECK(all_are({.cells = {32, 144, 1}, .periodic = {true, false, false}, .ranks = {4, 16, 1}}, {4, 1, 1}));
}

TEST_CASE("Small nodes leave the others their tiles", "[local][tiles]") {
  const auto shapes = tile_shapes({.cells = {64, 64, 64}}, nodes_of_sizes({3, 8, 8, 8, 8, 1, 8, 8, 8, 4}));
  CHECK(shapes.count({2, 2, 2}) == 7);
}

TEST_CASE("Grids that are tiled by node get the cells of the global index", "[tiles]") {
  needs_ranks(3);
  const int process = world().process();
  const int last = world().size() - 1;
  // One node at a time, round-robin, and the two ends against the rest.
  const int node = GENERATE_COPY(process / 2, process % 2, process == 0 || process == last ? 0 : 1);
  // Where even processes own more ranks, the nodes differ in size.
  const std::size_t more = world().device().is_gpu() ? 0 : GENERATE(0U, 1U);
  const std::size_t each = world().device().is_gpu() ? 1 : GENERATE(1U, 2U);
  const hc::Communicator comm(MPI_COMM_WORLD,
                              {.devices = std::vector(each + (process % 2 == 0 ? more : 0), world().device()),
                               .node = cat("node ", node)});
  const int across = comm.size() % 2 == 0 ? 2 : 1;
  // The wide halo lies on each axis in turn, so no numbering is the best for all.
  bool moved = check_tiled_grid<1>(comm, {.cells = 3 * comm.size() + 2, .halo = {1, 2}, .periodic = {false}});
  moved |= check_tiled_grid<2>(comm, {.cells = {3 * comm.size() + 1, 61},
                                      .halo = {3, 1},
                                      .periodic = {true, false},
                                      .corners = true,
                                      .ranks = {0, across}});
  moved |= check_tiled_grid<3>(comm, {.cells = {7, 3, comm.size() + 3},
                                      .halo = {{3, 1, 0}, {2, 1, 1}},
                                      .periodic = {false, true, true},
                                      .corners = true,
                                      .ranks = {across, 1, 0},
                                      .order = hc::Order::column_major});
  // Consecutive ranks are already the best for a single row of blocks, and real hosts cut the labelled nodes
  // into smaller ones.
  if (across > 1 && hc::detail::context_of(world())->one_node) CHECK(moved);
}

TEST_CASE("On one node tiles change nothing", "[tiles]") {
  if (!hc::detail::context_of(world())->one_node) SKIP("needs one node");
  CHECK_FALSE(check_tiled_grid<2>(world(), {.cells = {20, 21}, .periodic = {true, true}}));
}

TEST_CASE("Tiles that cannot be meant are refused on all ranks", "[tiles]") {
  const int size = world().size();
  const int rank = world().rank();
  const bool on_last = rank == size - 1;
  CHECK_THAT(setup_error([&] {
               hc::Grid<1>(world(), {.cells = size, .tile_by_node = true}, hc::Box<1>{rank, rank + 1});
             }),
             ContainsSubstring("cannot go with boxes of your own"));
  CHECK_THAT(setup_error([&] { hc::Grid<1>(world(), {.cells = 0, .tile_by_node = true}); }),
             ContainsSubstring("at least one cell"));

  const int periodic = 0;
  MPI_Comm cart = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &cart);
  const hc::Communicator comm(cart, {.node = cat("node ", rank % 2)});
  MPI_Comm_free(&cart);
  CHECK_THAT(setup_error([&] { hc::Grid<1>::from_cartesian(comm, 4, {.tile_by_node = on_last}); }),
             ContainsSubstring("from_cartesian keeps those of the MPI_Cart"));
  if (size > 1) {
    CHECK_THAT(setup_error([&] { hc::Grid<1>(comm, {.cells = 20, .tile_by_node = on_last}); }),
               ContainsSubstring("ranks disagree on the grid") && ContainsSubstring("tile_by_node"));
  }
  // What the message advises works, and so the communicator is still usable.
  check_tiled_grid<1>(comm, {.cells = 20});
}

}  // namespace testing
