// Which rank gets which block under GridOptions::tile_by_node. Pure arithmetic, like the decomposition.
//
// The ranks are put in a sequence, node after node (NodeOrder), and so are the blocks (Strips). A rank gets
// the block at its own place. Both sequences are permutations, so any pair of them gives a right halo, and
// only the traffic depends on the choice. To choose, each rank counts the ghosts that it would get from other
// nodes under each candidate, and the least sum wins.
#pragma once

#include <halocline/core/span.hpp>
#include <halocline/detail/decomposition/wide_axes.hpp>

#include <optional>
#include <vector>

namespace halocline::detail {

// The ranks of a job, node after node.
class NodeOrder {
 public:
  // For nodes of `node_size` ranks that take turns to get `run` consecutive ones: a `run` of 1 is
  // round-robin, and one of `node_size` fills a node at a time. It needs no table.
  NodeOrder(int ranks, int node_size, int run) : nodes_(ranks / node_size), size_(node_size), run_(run) {}
  // For any nodes, each named by a number below that of the ranks. The largest come first, so that a small
  // one does not shift all the others off their tiles.
  explicit NodeOrder(const std::vector<int>& node_of_rank);

  // The `run` that deals `node`, a list of rising ranks, to one node of a job of `ranks`; 0 if none does.
  static int run_of(const std::vector<int>& node, int ranks);

  [[nodiscard]] int place_of(int rank) const;
  // Searches the table, if there is one: for set-up only.
  [[nodiscard]] int rank_at(int place) const;

 private:
  int nodes_ = 1;
  int size_ = 1;
  int run_ = 1;
  std::vector<int> places_;  // by rank; empty for nodes that take turns
};

// The blocks of a lattice, cut into parallel strips and counted layer by layer along each. A node's blocks
// are then a piece of a strip, and a box if they fill whole layers. Every other strip runs backwards, so that
// a node which passes the end of one goes on in the blocks next to it.
struct Strips {
  std::array<int, max_axes> lattice{};
  int along = 0;                       // the axis of the strips
  std::array<int, max_axes> widths{};  // in blocks, and 1 on that axis; the last strip may be narrower

  [[nodiscard]] int place_of(const WideIndex& block) const;
  [[nodiscard]] WideIndex block_at(int place) const;
};

struct NodeTiles {
  NodeOrder order;
  Strips strips;
};

// The contest between the row-major numbering and all the strips whose layers fit in a node. The strips
// include every way to fill the lattice with equal boxes, one for each node.
class TileChoice {
 public:
  // `options.ranks` must be filled in.
  TileChoice(const WideGridOptions& options, NodeOrder order, int largest_node);

  // Adds the ghosts that `rank` gets from outside `node`, which lists the ranks of its node, rising.
  void count(int rank, const std::vector<int>& node);
  // The counts so far, which a job sums over its processes. Integers, so that all get the same sums.
  [[nodiscard]] Span<std::uint64_t> counts() { return counts_; }
  // Once every rank is counted. Nothing, unless tiles beat the row-major numbering.
  [[nodiscard]] std::optional<NodeTiles> best() const;

 private:
  WideGridOptions options_;
  NodeOrder order_;
  std::vector<Strips> candidates_;
  std::vector<std::uint64_t> counts_;  // for the row-major numbering, and then for each candidate
};

}  // namespace halocline::detail
