// Which cells a rank's halo exchange moves. Pure, like the decomposition.
#pragma once

#include <halocline/detail/exchange/spec.hpp>
#include <halocline/detail/grid/decomposition.hpp>
#include <halocline/detail/grid/field_description.hpp>
#include <halocline/detail/grid/lattice.hpp>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

// Cells that a rank sends to or receives from a peer, in its local indices.
struct HaloBox {
  int peer = 0;
  std::uint64_t key = 0;  // the same at both ends
  AnyBox box{};
};

struct HaloBoxes {
  std::vector<HaloBox> sends;
  std::vector<HaloBox> receives;
};

// The ghosts of `block` that lie in `direction`.
inline AnyBox ghosts(AnyBox block, const AnyIndex& direction, const Widths<max_axes>& halo) {
  for (int axis = 0; axis < max_axes; ++axis) {
    if (direction[axis] < 0) {
      block.end[axis] = block.begin[axis];
      block.begin[axis] -= halo.lower[axis];
    } else if (direction[axis] > 0) {
      block.begin[axis] = block.end[axis];
      block.end[axis] += halo.upper[axis];
    }
  }
  return block;
}

// Two ranks on a periodic axis are each other's neighbour twice. The key tells those messages apart: it holds
// the side and the wrap as the receiver sees them.
inline HaloBoxes halo_boxes(const Decomposition& decomposition, int rank) {
  const AnyGridOptions& options = decomposition.options();
  const AnyBox own = decomposition.box(rank);
  const auto key = [&](const AnyIndex& direction, const AnyIndex& wraps) {
    std::int64_t code = 0;
    for (int axis = 0; axis < options.axes; ++axis)
      code = 9 * code + 3 * (direction[axis] + 1) + wraps[axis] + 1;
    return static_cast<std::uint64_t>(code);
  };
  const std::vector<AnyIndex> directions = all_directions(options.axes);
  HaloBoxes boxes;
  for (const Neighbour& neighbour : decomposition.neighbours(rank)) {
    for (const AnyIndex& direction : directions) {
      if (!is_exchanged_towards(options, direction)) continue;
      const AnyBox in = intersect(ghosts(own, direction, options.halo), neighbour.box);
      const AnyBox out = intersect(ghosts(neighbour.box, direction, options.halo), own);
      const AnyIndex to_local = AnyIndex{} - own.begin;
      if (!in.empty())
        boxes.receives.push_back({neighbour.rank, key(direction, neighbour.wraps), in.shifted(to_local)});
      if (!out.empty())
        boxes.sends.push_back(
            {neighbour.rank, key(direction, AnyIndex{} - neighbour.wraps), out.shifted(to_local)});
    }
  }
  return boxes;
}

// Both ends walk a box in the grid's order, whatever their strides.
inline RankSpec halo_parts(const Decomposition& decomposition, int rank,
                           Span<const FieldDescription> fields) {
  const AnyGridOptions& options = decomposition.options();
  const HaloBoxes boxes = halo_boxes(decomposition, rank);
  RankSpec spec;
  for (std::size_t number = 0; number < fields.size(); ++number) {
    const FieldDescription& field = fields[number];
    const auto part = [&](const HaloBox& cells) {
      std::array<Axis, 3> axes{};
      std::int64_t first = 0;
      for (int step = 0; step < options.axes; ++step) {
        const int axis = axis_by_speed(options.axes, options.order, step);
        axes[static_cast<std::size_t>(step)] = {cells.box.extent(axis), field.strides[axis]};
        first += (cells.box.begin[axis] - field.box.begin[axis]) * field.strides[axis];
      }
      return strided_part(cells.peer, cells.key, static_cast<int>(number), field.type->size, first, axes);
    };
    spec.arrays.push_back({*field.type, field.data, field.bytes()});
    for (const HaloBox& cells : boxes.sends) spec.sends.push_back(part(cells));
    for (const HaloBox& cells : boxes.receives) spec.receives.push_back(part(cells));
  }
  return spec;
}

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
