// Builds the halo plan of every rank of a large job in this one process, with the code that a real job runs
// between its talks with its peers: the moves, their parts, the check against the other end, and the
// messages.
#include <halocline/detail/halo/block_neighbours.hpp>
#include <halocline/detail/halo/ghost_moves.hpp>
#include <halocline/detail/plan/box_parts.hpp>
#include <halocline/detail/plan/links.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstdio>
#include <ctime>
#include <map>

#include "support/pretend_nodes.hpp"

namespace halocline::detail {
namespace {

// The most that any rank has, and the mean time that one takes.
struct Cost {
  std::size_t peers = 0;
  std::size_t parts = 0;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  double microseconds = 0;
  std::int64_t bytes_between_nodes = 0;  // of all ranks together
};

struct RankMoves {
  Vector<Move> sends;
  Vector<Move> receives;
};

// What one rank tells one peer.
struct Signatures {
  Vector<PartSignature> sends;
  Vector<PartSignature> receives;
};

template <int N>
class Job {
 public:
  Job(const GridOptions<N>& options, int ranks) : options_(widen(options)), ranks_(ranks) {}
  Job(const GridOptions<N>& options, const std::vector<int>& node_of_rank)
      : options_(widen(options)), ranks_(static_cast<int>(node_of_rank.size())), nodes_(node_of_rank) {
    if (options.tile_by_node) tiles_ = testing::tiles_of_job(options_, nodes_);
  }

  Cost check_all() {
    Cost cost;
    const std::clock_t start = std::clock();
    moves_.resize(static_cast<std::size_t>(ranks_));
    for (int rank = 0; rank < ranks_; ++rank) find_moves(rank);
    for (int rank = 0; rank < ranks_; ++rank) {
      Map<int, Link> links = plan(rank);
      Cost own{.peers = links.size()};
      for (auto& [peer, link] : links) {
        if (peer <= rank) meet(rank, peer, link);
        own.parts += link.sends.parts.size();
        for (const Part& part : link.sends.parts) {
          own.bytes += part.bytes;
          if (node_of(rank) != node_of(peer)) cost.bytes_between_nodes += part.bytes;
        }
      }
      cost.peers = std::max(cost.peers, own.peers);
      cost.parts = std::max(cost.parts, own.parts);
      cost.bytes = std::max(cost.bytes, own.bytes);
    }
    cost.microseconds = 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / ranks_;
    cost.messages = most_messages_;
    REQUIRE(told_.empty());
    return cost;
  }

 private:
  [[nodiscard]] int node_of(int rank) const {
    return nodes_.empty() ? 0 : nodes_[static_cast<std::size_t>(rank)];
  }

  // Each rank of a real job also divides the grid for itself.
  [[nodiscard]] Decomposition divide() const {
    Decomposition decomposition(options_, ranks_);
    decomposition.renumber(tiles_);
    return decomposition;
  }

  // Each rank finds both its sends and its receives.
  void find_moves(int rank) {
    const Decomposition decomposition = divide();
    RankMoves& own = moves_[static_cast<std::size_t>(rank)];
    GhostMoves finder(decomposition, {.lower = options_.halo.lower, .upper = options_.halo.upper},
                      Way::direct);
    std::map<std::pair<int, int>, std::uint64_t> keys;
    BlockNeighbours(decomposition, rank, {})
        .for_each(false, [&](int block, const Vector<BlockImage>& holders) {
          finder.find(block, holders, [&](Move& move) {
            move.key = keys[{move.from_block, move.to_block}]++;
            if (move.from_block == rank) own.sends.push_back(move);
            if (move.to_block == rank) own.receives.push_back(move);
          });
        });
    check_cells(decomposition, rank);
  }

  Map<int, Link> plan(int rank) {
    const WideBox stored = divide().local_box(rank, {}, options_.halo);
    RankSpec spec{.arrays = {{element_type<double>()}}};
    const auto add = [&](int peer, std::uint64_t key, const WideBox& cells, Vector<Part>& parts) {
      StridedBox box;
      std::int64_t stride = 1;
      for (int axis = N - 1; axis >= 0; stride *= stored.extent(axis--)) {
        box.first += (cells.begin[axis] - stored.begin[axis]) * stride;
        box.axes.push_back({cells.extent(axis), stride});
      }
      add_box_parts({.peer = peer, .key = key}, sizeof(double), box, parts);
    };
    const RankMoves own = std::move(moves_[static_cast<std::size_t>(rank)]);
    for (const Move& move : own.sends) add(move.to_block, move.key, move.from, spec.sends);
    for (const Move& move : own.receives) add(move.from_block, move.key, move.to, spec.receives);
    Map<int, Link> links = sort_parts(spec, rank, ranks_);
    for (const auto& [peer, link] : links) {
      told_[{rank, peer}] = {signatures_of({}, spec, link.sends.parts),
                             signatures_of({}, spec, link.receives.parts)};
    }
    return links;
  }

  // Throws unless the two ends agree in their keys, counts and types.
  void meet(int rank, int peer, Link& link) {
    const Signatures& ours = told_.at({rank, peer});
    const Signatures& theirs = told_.at({peer, rank});
    compare(rank, ours.sends, peer, theirs.receives);
    compare(peer, theirs.sends, rank, ours.receives);
    form_messages(link.sends, ours.sends, theirs.receives);
    most_messages_ = std::max<std::int64_t>(most_messages_, std::ranges::count(link.sends.starts_message, 1));
    told_.erase({rank, peer});
    told_.erase({peer, rank});
  }

  // Independent of the library's own check: both ends must mean the same global cells.
  void check_cells(const Decomposition& decomposition, int rank) {
    const WideBox owned = decomposition.box(rank);
    WideBox expected = with_ghosts(owned, options_.halo);
    for (int axis = 0; axis < N; ++axis) {
      if (options_.periodic[axis]) continue;
      expected.begin[axis] = std::max<std::int64_t>(expected.begin[axis], 0);
      expected.end[axis] = std::min(expected.end[axis], options_.cells[axis]);
    }
    std::int64_t filled = owned.size();
    for (const Move& move : moves_[static_cast<std::size_t>(rank)].receives) {
      WideIndex wraps;
      for (int axis = 0; axis < N; ++axis) {
        const std::int64_t first = move.to.begin[axis] + owned.begin[axis];
        wraps[axis] = (first + options_.cells[axis]) % options_.cells[axis] - first;
      }
      const WideBox holder = decomposition.box(move.from_block);
      const WideBox sent = move.from.shifted(holder.begin);
      if (sent != move.to.shifted(owned.begin + wraps) || intersect(sent, holder) != sent)
        FAIL("rank " << move.from_block << " sends the wrong cells to rank " << rank);
      filled += move.to.size();
    }
    std::int64_t with_faces = owned.size();
    for (int axis = 0; axis < N; ++axis)
      with_faces += owned.size() / owned.extent(axis) * (expected.extent(axis) - owned.extent(axis));
    if (filled != (options_.corners ? expected.size() : with_faces))
      FAIL("the ghosts of rank " << rank << " are not filled exactly once");
  }

  WideGridOptions options_;
  int ranks_;
  std::vector<int> nodes_;
  std::optional<NodeTiles> tiles_;
  std::map<std::pair<int, int>, Signatures> told_;
  std::vector<RankMoves> moves_;
  std::int64_t most_messages_ = 0;
};

template <int N>
Cost cost_of(const GridOptions<N>& options, int ranks) {
  const Cost cost = Job<N>(options, ranks).check_all();
  std::printf("%dD, %5d ranks: %zu peers, %lld bytes, %.0f us to plan and check a rank\n", N, ranks,
              cost.peers, static_cast<long long>(cost.bytes), cost.microseconds);
  return cost;
}

void require_flat(const std::vector<Cost>& costs, std::size_t peers, std::int64_t bytes) {
  for (const Cost& cost : costs) {
    CHECK(cost.peers == peers);
    CHECK(cost.parts == peers);
    CHECK(cost.messages == 1);
    CHECK(cost.bytes == bytes);
    // Work that grew with the job would take 64 times as long in the largest.
    CHECK(cost.microseconds < 4 * costs.front().microseconds);
  }
}

// The three spare cells on each axis make the blocks uneven.
TEST_CASE("2D plans of up to 32768 ranks match, at a flat cost") {
  std::vector<Cost> costs;
  for (const auto& [down, across] : {std::pair(32, 16), std::pair(64, 64), std::pair(256, 128)}) {
    costs.push_back(cost_of<2>({.cells = {1024 * down + 3, 1024 * across + 3},
                                .halo = 8,
                                .periodic = {true, false},
                                .corners = true,
                                .ranks = {down, across}},
                               down * across));
  }
  require_flat(costs, 8, 8 * (1041 * 1041 - 1025 * 1025));
}

TEST_CASE("3D plans of up to 32768 ranks match, at a flat cost") {
  std::vector<Cost> costs;
  for (const int side : {8, 16, 32}) {
    const int cells = 128 * side + 3;
    costs.push_back(cost_of<3>(
        {.cells = {cells, cells, cells}, .halo = 2, .periodic = {true, true, false}, .corners = true},
        side * side * side));
  }
  require_flat(costs, 26, 8 * (133 * 133 * 133 - 129 * 129 * 129));
}

struct Crossing {
  std::int64_t plain = 0;
  std::int64_t tiled = 0;
};

// The bytes of one exchange that cross between nodes, on 512 ranks with 128^3 doubles each.
Crossing bytes_between_nodes(bool periodic, bool corners, const char* placement, int (*node_of)(int)) {
  std::vector<int> nodes;
  for (int rank = 0; rank < 512; ++rank) nodes.push_back(node_of(rank));
  GridOptions<3> options{
      .cells = {1024, 1024, 1024}, .periodic = {periodic, periodic, periodic}, .corners = corners};
  const std::int64_t plain = Job<3>(options, nodes).check_all().bytes_between_nodes;
  options.tile_by_node = true;
  const std::int64_t tiled = Job<3>(options, nodes).check_all().bytes_between_nodes;
  std::printf("512 ranks, %s, %s, %s: %lld bytes between nodes, and %lld with tiles, %.3f%% fewer\n",
              placement, periodic ? "periodic" : "walls", corners ? "corners" : "faces",
              static_cast<long long>(plain), static_cast<long long>(tiled),
              100 - 100 * static_cast<double>(tiled) / static_cast<double>(plain));
  return {plain, tiled};
}

constexpr std::int64_t length = 1024;
constexpr std::int64_t bytes_of_a_cut = length * length * 2 * 8;  // across the whole grid, in both directions

int eight_a_node(int rank) { return rank / 8; }

// Without tiles a node is a row of 8 blocks, so two axes have all their cuts between nodes. With cubes of
// 2 x 2 x 2, each of the three has every other one.
TEST_CASE("Tiles cut the faces between nodes by a quarter or more") {
  for (const bool periodic : {false, true}) {
    const auto [plain, tiled] = bytes_between_nodes(periodic, false, "8 a node", eight_a_node);
    CHECK(plain == 2 * (periodic ? 8 : 7) * bytes_of_a_cut);
    CHECK(tiled == 3 * (periodic ? 4 : 3) * bytes_of_a_cut);
    CHECK(4 * tiled <= 3 * plain);
  }
}

// Along an axis the blocks and their ghosts span `all` cells, of which `paired` lie in a block's own pair.
// What stays inside a node is a product over the axes.
TEST_CASE("Tiles are cubes when edges and corners count too") {
  for (const bool periodic : {false, true}) {
    const std::int64_t all = length + 2 * (periodic ? 8 : 7);
    const std::int64_t paired = length + 2 * 4;
    const auto [plain, tiled] = bytes_between_nodes(periodic, true, "8 a node", eight_a_node);
    CHECK(plain == 8 * (all * all * all - all * length * length));
    CHECK(tiled == 8 * (all * all * all - paired * paired * paired));
  }
}

TEST_CASE("Tiles help round-robin ranks, and nodes that do not divide the job") {
  CHECK(bytes_between_nodes(false, false, "8 a node, round-robin", [](int rank) {
          return rank % 64;
        }).tiled == 3 * 3 * bytes_of_a_cut);
  const auto [plain, tiled] =
      bytes_between_nodes(false, false, "6 a node", [](int rank) { return rank / 6; });
  CHECK(tiled < plain);
}

}  // namespace
}  // namespace halocline::detail
