// Which rank gets which block under GridOptions::tile_by_node. Pure arithmetic, like the decomposition.
//
// The ranks are put in a sequence, node after node (NodeOrder), and so are the blocks (Strips). A rank gets
// the block at its own place. Both sequences are permutations, so any pair of them gives a right halo, and
// only the traffic depends on the choice. To choose, each rank counts the ghosts that it would get from other
// nodes under each candidate, and the least sum wins.
#pragma once

#include <halocline/core/span.hpp>
#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/decomposition/lattice.hpp>

#include <optional>

namespace halocline::detail {

// The ranks of a job, node after node.
class NodeOrder {
 public:
  // For nodes of `node_size` ranks that take turns to get `run` consecutive ones: a `run` of 1 is
  // round-robin, and one of `node_size` fills a node at a time. It needs no table.
  NodeOrder(int ranks, int node_size, int run) : nodes_(ranks / node_size), size_(node_size), run_(run) {}
  // For any nodes, each named by a number below that of the ranks. The largest come first, so that a small
  // one does not shift all the others off their tiles.
  explicit NodeOrder(const Vector<int>& node_of_rank) : places_(node_of_rank.size()) {
    Vector<int> sizes(node_of_rank.size());
    for (const int node : node_of_rank) ++sizes[node];
    SortedOrder sorted;
    for (const int node : node_of_rank) sorted.add(-sizes[node], node);
    int place = 0;
    for (const std::size_t rank : sorted.positions()) places_[rank] = place++;
  }

  // The `run` that deals `node`, a list of rising ranks, to one node of a job of `ranks`; 0 if none does.
  static int run_of(const Vector<int>& node, int ranks) {
    const auto size = static_cast<int>(node.size());
    int run = 1;
    while (run < size && node[run] == node[0] + run) ++run;
    if (ranks % size != 0 || size % run != 0) return 0;
    const NodeOrder order(ranks, size, run);
    int place = order.place_of(node[0]) / size * size;
    for (const int rank : node) {
      if (order.place_of(rank) != place++) return 0;
    }
    return run;
  }

  [[nodiscard]] int place_of(int rank) const {
    if (!places_.empty()) return places_[rank];
    const int turn = rank / run_;
    return turn % nodes_ * size_ + turn / nodes_ * run_ + rank % run_;
  }

  // Searches the table, if there is one: for set-up only.
  [[nodiscard]] int rank_at(int place) const {
    if (!places_.empty())
      return static_cast<int>(std::find(places_.begin(), places_.end(), place) - places_.begin());
    const int turn = place % size_ / run_ * nodes_ + place / size_;
    return turn * run_ + place % run_;
  }

 private:
  int nodes_ = 1;
  int size_ = 1;
  int run_ = 1;
  Vector<int> places_;  // by rank; empty for nodes that take turns
};

inline int blocks_in(const std::array<int, max_axes>& lattice) {
  int blocks = 1;
  for (const int count : lattice) blocks *= count;
  return blocks;
}

// The blocks of a lattice, cut into parallel strips and counted layer by layer along each. A node's blocks
// are then a piece of a strip, and a box if they fill whole layers. Every other strip runs backwards, so that
// a node which passes the end of one goes on in the blocks next to it.
struct Strips {
  std::array<int, max_axes> lattice{};
  int along = 0;                       // the axis of the strips
  std::array<int, max_axes> widths{};  // in blocks, and 1 on that axis; the last strip may be narrower

  // Each axis across the strips narrows the lattice down to a slice, and the last slice is the strip. `slice`
  // counts those before it, and an odd one is walked backwards.
  [[nodiscard]] int place_of(const WideIndex& block) const {
    int blocks = blocks_in(lattice);
    int place = 0;
    int slice = 0;
    int in_layer = 0;
    const auto walked = [&](std::size_t axis) {
      const auto at = static_cast<int>(block[static_cast<int>(axis)]);
      return slice % 2 == 0 ? at : lattice[axis] - 1 - at;
    };
    const auto last = static_cast<std::size_t>(along);
    for (std::size_t axis = 0; axis < max_axes; ++axis) {
      if (axis == last) continue;
      const int at = walked(axis);
      const int begin = at - at % widths[axis];
      const int width = std::min(widths[axis], lattice[axis] - begin);
      const int plane = blocks / lattice[axis];
      place += begin * plane;
      blocks = width * plane;
      in_layer = in_layer * width + at - begin;
      slice = slice * ((lattice[axis] - 1) / widths[axis] + 1) + begin / widths[axis];
    }
    return place + walked(last) * (blocks / lattice[last]) + in_layer;
  }

  [[nodiscard]] WideIndex block_at(int place) const {
    int blocks = blocks_in(lattice);
    int slice = 0;
    WideBox strip;  // in the directions of the walk
    std::array<bool, max_axes> backwards{};
    const auto last = static_cast<std::size_t>(along);
    for (std::size_t axis = 0; axis < max_axes; ++axis) {
      if (axis == last) continue;
      const int plane = blocks / lattice[axis];
      const int begin = place / plane / widths[axis] * widths[axis];
      const int width = std::min(widths[axis], lattice[axis] - begin);
      strip.begin[static_cast<int>(axis)] = begin;
      strip.end[static_cast<int>(axis)] = begin + width;
      backwards[axis] = slice % 2 != 0;
      place -= begin * plane;
      blocks = width * plane;
      slice = slice * ((lattice[axis] - 1) / widths[axis] + 1) + begin / widths[axis];
    }
    backwards[last] = slice % 2 != 0;
    const int layer = blocks / lattice[last];
    std::int64_t in_layer = place % layer;
    WideIndex block;
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      const auto a = static_cast<std::size_t>(axis);
      const std::int64_t at =
          axis == along ? place / layer : strip.begin[axis] + in_layer % strip.extent(axis);
      if (axis != along) in_layer /= strip.extent(axis);
      block[axis] = backwards[a] ? lattice[a] - 1 - at : at;
    }
    return block;
  }
};

struct NodeTiles {
  NodeOrder order;
  Strips strips;
};

// The strips along one axis whose layers have `most` blocks or fewer.
inline Vector<Strips> strips_along(const std::array<int, max_axes>& lattice, int along, int most) {
  Vector<Strips> found{{lattice, along}};
  found[0].widths.fill(1);
  for (std::size_t axis = 0; axis < max_axes; ++axis) {
    if (axis == static_cast<std::size_t>(along)) continue;
    const std::size_t known = found.size();
    for (int width = 2; width <= std::min(lattice[axis], most); ++width) {
      // Of the widths that make one number of strips, the least is the most even.
      if ((lattice[axis] - 1) / width == (lattice[axis] - 1) / (width - 1)) continue;
      for (std::size_t i = 0; i < known; ++i) {
        Strips wider = found[i];
        wider.widths[axis] = width;
        if (blocks_in(wider.widths) <= most) found.push_back(wider);
      }
    }
  }
  return found;
}

// The ghosts of `block` that come from the blocks for which `is_remote` holds.
inline std::uint64_t remote_ghosts(const WideGridOptions& options, const WideIndex& block,
                                   const Vector<WideIndex>& directions,
                                   FunctionRef<bool(const WideIndex&)> is_remote) {
  std::uint64_t total = 0;
  for (const WideIndex& direction : directions) {
    WideIndex other = block + direction;
    std::int64_t cells = 1;
    for (int axis = 0; axis < options.axes; ++axis) {
      const int blocks = options.ranks[static_cast<std::size_t>(axis)];
      if (other[axis] < 0 || other[axis] == blocks) {
        if (!options.periodic[static_cast<std::size_t>(axis)]) cells = 0;
        other[axis] -= direction[axis] * blocks;
      }
      cells *= direction[axis] < 0 ? options.halo.lower[axis]
               : direction[axis] > 0
                   ? options.halo.upper[axis]
                   : first_cell(options, axis, block[axis] + 1) - first_cell(options, axis, block[axis]);
    }
    if (cells > 0 && is_remote(other)) total += static_cast<std::uint64_t>(cells);
  }
  return total;
}

// The contest between the row-major numbering and all the strips whose layers fit in a node. The strips
// include every way to fill the lattice with equal boxes, one for each node.
class TileChoice {
 public:
  // `options.ranks` must be filled in.
  TileChoice(const WideGridOptions& options, NodeOrder order, int largest_node)
      : options_(options), order_(std::move(order)) {
    for (int axis = 0; axis < options.axes; ++axis) {
      if (options.ranks[static_cast<std::size_t>(axis)] == 1) continue;
      for (const Strips& strips : strips_along(options.ranks, axis, largest_node))
        candidates_.push_back(strips);
    }
    counts_.resize(1 + candidates_.size());
  }

  // Adds the ghosts that `rank` gets from outside `node`, which lists the ranks of its node, rising.
  void count(int rank, const Vector<int>& node) {
    const Vector<WideIndex> directions = exchanged_directions(options_);
    counts_[0] += remote_ghosts(
        options_, row_major_block(options_.ranks, rank), directions, [&](const WideIndex& other) {
          return !std::binary_search(node.begin(), node.end(), row_major_rank(options_.ranks, other));
        });
    const int first = order_.place_of(node[0]);
    const int end = first + static_cast<int>(node.size());
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const Strips& strips = candidates_[i];
      counts_[1 + i] += remote_ghosts(options_, strips.block_at(order_.place_of(rank)), directions,
                                      [&](const WideIndex& other) {
                                        const int place = strips.place_of(other);
                                        return place < first || place >= end;
                                      });
    }
  }

  // The counts so far, which a job sums over its processes. Integers, so that all get the same sums.
  [[nodiscard]] Span<std::uint64_t> counts() { return counts_; }
  // Once every rank is counted. Nothing, unless tiles beat the row-major numbering.
  [[nodiscard]] std::optional<NodeTiles> best() const {
    const auto least = std::min_element(counts_.begin(), counts_.end()) - counts_.begin();
    if (least == 0) return {};
    return NodeTiles{order_, candidates_[static_cast<std::size_t>(least - 1)]};
  }

 private:
  WideGridOptions options_;
  NodeOrder order_;
  Vector<Strips> candidates_;
  Vector<std::uint64_t> counts_;  // for the row-major numbering, and then for each candidate
};

}  // namespace halocline::detail
