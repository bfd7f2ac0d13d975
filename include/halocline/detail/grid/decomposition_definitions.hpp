// The functions that decomposition.hpp declares.
#pragma once

#include <halocline/detail/grid/decomposition.hpp>
#include <halocline/detail/grid/lattice.hpp>

#include <algorithm>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

HALOCLINE_DEFINE std::string describe(const AnyGridOptions& options) {
  const int axes = options.axes;
  return cat("{cells ", text_of(options.cells, axes), ", halo ", text_of(options.halo.lower, axes), " and ",
             text_of(options.halo.upper, axes), ", periodic ", text_of(options.periodic, axes), ", ",
             options.corners ? "corners" : "faces", ", ranks ", text_of(options.ranks, axes), ", ",
             options.order == Order::row_major ? "row" : "column", "-major",
             options.tile_by_node ? ", tile_by_node}" : "}");
}

// Afterwards no sum or product of a grid's extents and widths can overflow.
inline AnyGridOptions check_grid(const AnyGridOptions& options) {
  std::int64_t cells = 1;
  for (int axis = 0; axis < options.axes; ++axis) {
    if (options.cells[axis] < 1)
      misuse("a grid needs at least one cell on each axis, but has ", text_of(options.cells, options.axes));
    if (options.halo.lower[axis] < 0 || options.halo.upper[axis] < 0 ||
        options.ranks[static_cast<std::size_t>(axis)] < 0) {
      misuse("a grid's halo and ranks cannot be negative: ", describe(options));
    }
    cells = checked_product(cells, options.cells[axis]);
  }
  double stored = 1;
  for (int axis = 0; axis < options.axes; ++axis) {
    stored *= static_cast<double>(options.cells[axis]) + static_cast<double>(options.halo.lower[axis]) +
              static_cast<double>(options.halo.upper[axis]);
  }
  if (stored >= 2.0 * size_limit)
    misuse("a grid's cells and halo must together stay below 2^61 cells: ", describe(options));
  return options;
}

HALOCLINE_DEFINE Decomposition::Decomposition(const AnyGridOptions& options, int ranks)
    : options_(check_grid(options)) {
  options_.ranks = choose_lattice(ranks);
}

HALOCLINE_DEFINE Decomposition::Decomposition(const AnyGridOptions& options, std::vector<AnyBox> boxes)
    : options_(check_grid(options)), boxes_(std::move(boxes)) {
  std::int64_t cells = 0;
  for (std::size_t rank = 0; rank < boxes_.size(); ++rank) {
    const AnyBox& box = boxes_[rank];
    if (box.empty()) misuse("rank ", rank, " owns no cell: its box is ", text_of(box, options_.axes));
    if (intersect(box, whole()) != box) {
      misuse("rank ", rank, " owns ", text_of(box, options_.axes), ", which is not inside the grid's ",
             text_of(options_.cells, options_.axes), " cells");
    }
    cells = std::min(cells + box.size(), whole().size());
  }
  if (cells < whole().size())
    misuse("the ranks' boxes leave gaps: they hold ", cells, " of the grid's ", whole().size(), " cells");
}

HALOCLINE_DEFINE AnyIndex Decomposition::coordinates(int rank) const {
  return tiles_ ? tiles_->strips.block_at(tiles_->order.place_of(rank))
                : row_major_block(options_.ranks, rank);
}

HALOCLINE_DEFINE int Decomposition::rank_at(const AnyIndex& block) const {
  return tiles_ ? tiles_->order.rank_at(tiles_->strips.place_of(block))
                : row_major_rank(options_.ranks, block);
}

HALOCLINE_DEFINE AnyBox Decomposition::box(int rank) const {
  if (!boxes_.empty()) return boxes_[static_cast<std::size_t>(rank)];
  const AnyIndex at = coordinates(rank);
  AnyBox result;
  for (int axis = 0; axis < max_axes; ++axis) {
    result.begin[axis] = first_cell(options_, axis, at[axis]);
    result.end[axis] = first_cell(options_, axis, at[axis] + 1);
  }
  return result;
}

HALOCLINE_DEFINE bool Decomposition::is_divided(int axis) const {
  if (boxes_.empty()) return blocks(axis) > 1;
  return std::any_of(boxes_.begin(), boxes_.end(), [&](const AnyBox& box) { return box.begin[axis] > 0; });
}

HALOCLINE_DEFINE std::vector<Neighbour> Decomposition::neighbours(int rank) const {
  // The wider side counts for both, so that two blocks either both list each other or neither does.
  Widths<max_axes> reach;
  for (int axis = 0; axis < max_axes; ++axis) {
    reach.lower[axis] = reach.upper[axis] =
        std::max({std::int64_t{1}, options_.halo.lower[axis], options_.halo.upper[axis]});
  }
  const AnyBox around = with_ghosts(box(rank), reach);
  std::vector<Neighbour> found;
  const auto consider = [&](int other, const AnyIndex& wraps) {
    AnyIndex shift;
    for (int axis = 0; axis < options_.axes; ++axis) {
      if (wraps[axis] != 0 && !periodic(axis)) return;
      shift[axis] = wraps[axis] * options_.cells[axis];
    }
    const AnyBox image = box(other).shifted(shift);
    if ((other != rank || wraps != AnyIndex{}) && !intersect(image, around).empty())
      found.push_back({other, wraps, image});
  };
  for (const AnyIndex& direction : all_directions(options_.axes)) {
    for (int other = 0; other < static_cast<int>(boxes_.size()); ++other) consider(other, direction);
    if (!boxes_.empty()) continue;
    // In a lattice that passes check(), no halo reaches beyond the next block.
    AnyIndex at = coordinates(rank) + direction;
    AnyIndex wraps;
    for (int axis = 0; axis < options_.axes; ++axis) {
      wraps[axis] = at[axis] < 0 ? -1 : at[axis] / blocks(axis);
      at[axis] -= wraps[axis] * blocks(axis);
    }
    consider(rank_at(at), wraps);
  }
  return found;
}

HALOCLINE_DEFINE void Decomposition::check(int rank) const {
  const AnyBox own = box(rank);
  for (const auto& [other, wraps, image] : neighbours(rank)) {
    if (!intersect(own, image).empty()) {
      misuse("the boxes of rank ", rank, ", ", text_of(own, options_.axes), ", and rank ", other, ", ",
             text_of(image, options_.axes), ", overlap");
    }
    if (intersect(with_ghosts(own, Widths<max_axes>(1)), image).empty()) continue;
    for (int axis = 0; axis < options_.axes; ++axis) {
      const std::int64_t width = image.end[axis] == own.begin[axis]   ? options_.halo.lower[axis]
                                 : image.begin[axis] == own.end[axis] ? options_.halo.upper[axis]
                                                                      : 0;
      if (width <= image.extent(axis)) continue;
      misuse("the halo of rank ", rank, " is ", width, " cells wide on axis ", axis,
             ", wider than the block of its neighbour, rank ", other, ", which has ", image.extent(axis),
             ": use fewer ranks on that axis, or a narrower halo");
    }
  }
}

// Ghost cells that a block gets from other ranks, or a negative number for a lattice that cannot be.
HALOCLINE_DEFINE double Decomposition::traffic(const std::array<int, max_axes>& lattice) const {
  // Faces across the contiguous axis are slower to pack, which breaks ties.
  constexpr double strided = 1.01;
  constexpr double too_thin = 1e30;
  double total = 0;
  for (int axis = 0; axis < max_axes; ++axis) {
    const int count = lattice[static_cast<std::size_t>(axis)];
    if ((blocks(axis) != 0 && blocks(axis) != count) || count > options_.cells[axis]) return -1;
    if (count == 1) continue;
    if (options_.cells[axis] / count < std::max(options_.halo.lower[axis], options_.halo.upper[axis]))
      total += too_thin;
    const auto layers = static_cast<double>(options_.halo.lower[axis] + options_.halo.upper[axis]);
    total += layers * (count - (periodic(axis) ? 0 : 1)) / static_cast<double>(options_.cells[axis]) *
             (axis == axis_by_speed(options_.axes, options_.order, 0) ? strided : 1);
  }
  return total;
}

HALOCLINE_DEFINE std::array<int, max_axes> Decomposition::choose_lattice(int ranks) const {
  std::vector<int> divisors;
  for (int divisor = 1; divisor <= ranks / divisor; ++divisor) {
    if (ranks % divisor != 0) continue;
    divisors.push_back(ranks / divisor);
    divisors.push_back(divisor);
  }
  std::array<int, max_axes> best{};
  double least = -1;
  for (const int first : divisors) {
    for (const int second : divisors) {
      if (ranks / first % second != 0) continue;
      const std::array<int, max_axes> lattice{first, second, ranks / first / second};
      const double cost = traffic(lattice);
      if (cost >= 0 && (least < 0 || cost < least)) {
        least = cost;
        best = lattice;
      }
    }
  }
  if (least < 0) {
    misuse("cannot divide ", text_of(options_.cells, options_.axes), " cells among ", ranks, " ranks as ",
           text_of(options_.ranks, options_.axes), " blocks, 0 meaning any: the blocks must multiply to ",
           ranks, ", and each needs a cell");
  }
  return best;
}

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
