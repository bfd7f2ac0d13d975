// Builds the halo plan of every rank of a large job in this one process, with the code that a real job runs,
// up to where it would talk to its peers: the parts, their check against the other end, and the messages.
#include <halocline/detail/exchange/links.hpp>
#include <halocline/detail/grid/halo_parts.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstdio>
#include <ctime>

namespace halocline::detail {
namespace {

// The most that any rank has, and the mean time that one takes.
struct Cost {
  std::size_t peers = 0;
  std::size_t parts = 0;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  double microseconds = 0;
};

// What one rank tells one peer.
struct Signatures {
  std::vector<PartSignature> sends;
  std::vector<PartSignature> receives;
};

template <int N>
class Job {
 public:
  Job(const GridOptions<N>& options, int ranks) : options_(widen(options)), ranks_(ranks) {}

  Cost check_all() {
    Cost cost;
    const std::clock_t start = std::clock();
    for (int rank = 0; rank < ranks_; ++rank) {
      std::map<int, Link> links = plan(rank);
      Cost own{.peers = links.size()};
      for (auto& [peer, link] : links) {
        if (peer <= rank) meet(rank, peer, link);
        own.parts += link.sends.parts.size();
        for (const Part& part : link.sends.parts) own.bytes += part.bytes;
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
  // Each rank of a real job also divides the grid for itself.
  std::map<int, Link> plan(int rank) {
    const Decomposition decomposition(options_, ranks_);
    decomposition.check(rank);
    const AnyBox stored = with_ghosts(decomposition.box(rank), options_.halo);
    FieldDescription field{.type = &element_type<double>(),
                           .axes = N,
                           .box = stored.shifted(AnyIndex{} - decomposition.box(rank).begin)};
    std::int64_t stride = 1;
    for (int axis = N - 1; axis >= 0; stride *= stored.extent(axis--)) field.strides[axis] = stride;
    const RankSpec spec = halo_parts(decomposition, rank, {&field, 1});
    std::map<int, Link> links = sort_parts(spec, rank, ranks_);
    for (const auto& [peer, link] : links) {
      told_[{rank, peer}] = {signatures_of({}, spec, link.sends.parts),
                             signatures_of({}, spec, link.receives.parts)};
    }
    check_cells(decomposition, rank);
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
    const HaloBoxes boxes = halo_boxes(decomposition, rank);
    const AnyBox owned = decomposition.box(rank);
    const auto note = [&](int from, int to, const HaloBox& cells) {
      AnyBox global = cells.box.shifted(owned.begin);
      for (int axis = 0; axis < N; ++axis) {
        const std::int64_t length = options_.cells[axis];
        const std::int64_t shift = (global.begin[axis] + length) % length - global.begin[axis];
        global.begin[axis] += shift;
        global.end[axis] += shift;
      }
      const auto [entry, is_first] = open_.emplace(std::tuple(from, to, cells.key), global);
      if (is_first) return;
      if (entry->second != global) FAIL("rank " << from << " sends the wrong cells to rank " << to);
      open_.erase(entry);
    };
    AnyBox expected = with_ghosts(owned, options_.halo);
    for (int axis = 0; axis < N; ++axis) {
      if (options_.periodic[axis]) continue;
      expected.begin[axis] = std::max<std::int64_t>(expected.begin[axis], 0);
      expected.end[axis] = std::min(expected.end[axis], options_.cells[axis]);
    }
    std::int64_t filled = owned.size();
    for (const HaloBox& cells : boxes.sends) note(rank, cells.peer, cells);
    for (const HaloBox& cells : boxes.receives) {
      note(cells.peer, rank, cells);
      filled += cells.box.size();
    }
    if (filled != expected.size()) FAIL("the ghosts of rank " << rank << " are not filled exactly once");
    if (rank == ranks_ - 1) REQUIRE(open_.empty());
  }

  AnyGridOptions options_;
  int ranks_;
  std::map<std::pair<int, int>, Signatures> told_;
  std::map<std::tuple<int, int, std::uint64_t>, AnyBox> open_;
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

}  // namespace
}  // namespace halocline::detail
