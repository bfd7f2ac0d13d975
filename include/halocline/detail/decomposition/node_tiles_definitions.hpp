// The functions that node_tiles.hpp declares.
#pragma once

#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/decomposition/lattice.hpp>
#include <halocline/detail/decomposition/node_tiles.hpp>

#include <functional>

namespace halocline::detail {

HALOCLINE_DEFINE NodeOrder::NodeOrder(const std::vector<int>& node_of_rank) : places_(node_of_rank.size()) {
  std::vector<int> sizes(node_of_rank.size());
  for (const int node : node_of_rank) ++sizes[static_cast<std::size_t>(node)];
  SortedOrder sorted;
  for (const int node : node_of_rank) sorted.add(-sizes[static_cast<std::size_t>(node)], node);
  int place = 0;
  for (const std::size_t rank : sorted.positions()) places_[rank] = place++;
}

HALOCLINE_DEFINE int NodeOrder::run_of(const std::vector<int>& node, int ranks) {
  const auto size = static_cast<int>(node.size());
  int run = 1;
  while (run < size && node[static_cast<std::size_t>(run)] == node[0] + run) ++run;
  if (ranks % size != 0 || size % run != 0) return 0;
  const NodeOrder order(ranks, size, run);
  int place = order.place_of(node[0]) / size * size;
  for (const int rank : node) {
    if (order.place_of(rank) != place++) return 0;
  }
  return run;
}

HALOCLINE_DEFINE int NodeOrder::place_of(int rank) const {
  if (!places_.empty()) return places_[static_cast<std::size_t>(rank)];
  const int turn = rank / run_;
  return turn % nodes_ * size_ + turn / nodes_ * run_ + rank % run_;
}

HALOCLINE_DEFINE int NodeOrder::rank_at(int place) const {
  if (!places_.empty())
    return static_cast<int>(std::find(places_.begin(), places_.end(), place) - places_.begin());
  const int turn = place % size_ / run_ * nodes_ + place / size_;
  return turn * run_ + place % run_;
}

inline int blocks_in(const std::array<int, max_axes>& lattice) {
  int blocks = 1;
  for (const int count : lattice) blocks *= count;
  return blocks;
}

// Each axis across the strips narrows the lattice down to a slice, and the last slice is the strip. `slice`
// counts those before it, and an odd one is walked backwards.
HALOCLINE_DEFINE int Strips::place_of(const WideIndex& block) const {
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

HALOCLINE_DEFINE WideIndex Strips::block_at(int place) const {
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
    const std::int64_t at = axis == along ? place / layer : strip.begin[axis] + in_layer % strip.extent(axis);
    if (axis != along) in_layer /= strip.extent(axis);
    block[axis] = backwards[a] ? lattice[a] - 1 - at : at;
  }
  return block;
}

// The strips along one axis whose layers have `most` blocks or fewer.
inline std::vector<Strips> strips_along(const std::array<int, max_axes>& lattice, int along, int most) {
  std::vector<Strips> found{{lattice, along}};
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
                                   const std::vector<WideIndex>& directions,
                                   const std::function<bool(const WideIndex&)>& is_remote) {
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

HALOCLINE_DEFINE TileChoice::TileChoice(const WideGridOptions& options, NodeOrder order, int largest_node)
    : options_(options), order_(std::move(order)) {
  for (int axis = 0; axis < options.axes; ++axis) {
    if (options.ranks[static_cast<std::size_t>(axis)] == 1) continue;
    for (const Strips& strips : strips_along(options.ranks, axis, largest_node))
      candidates_.push_back(strips);
  }
  counts_.resize(1 + candidates_.size());
}

HALOCLINE_DEFINE void TileChoice::count(int rank, const std::vector<int>& node) {
  const std::vector<WideIndex> directions = exchanged_directions(options_);
  counts_[0] +=
      remote_ghosts(options_, row_major_block(options_.ranks, rank), directions, [&](const WideIndex& other) {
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

HALOCLINE_DEFINE std::optional<NodeTiles> TileChoice::best() const {
  const auto least = std::min_element(counts_.begin(), counts_.end()) - counts_.begin();
  if (least == 0) return {};
  return NodeTiles{order_, candidates_[static_cast<std::size_t>(least - 1)]};
}

}  // namespace halocline::detail
