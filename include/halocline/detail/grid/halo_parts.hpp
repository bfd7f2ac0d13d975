// Which cells a rank's halo exchange moves. Pure, like the decomposition.
#pragma once

#include <halocline/detail/exchange/spec.hpp>
#include <halocline/detail/grid/decomposition.hpp>

namespace halocline::detail {

// Cells that a rank sends to or receives from a peer, in its local indices.
template <int N>
struct HaloBox {
  int peer = 0;
  std::uint64_t key = 0;  // the same at both ends
  Box<N> box{};
};

template <int N>
struct HaloBoxes {
  std::vector<HaloBox<N>> sends;
  std::vector<HaloBox<N>> receives;
};

// The ghosts of `block` that lie in `direction`.
template <int N>
Box<N> ghosts(Box<N> block, const Index<N>& direction, const Widths<N>& halo) {
  for (int axis = 0; axis < N; ++axis) {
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
template <int N>
HaloBoxes<N> halo_boxes(const Decomposition<N>& decomposition, int rank) {
  const GridOptions<N>& options = decomposition.options();
  const Box<N> own = decomposition.box(rank);
  const auto key = [](const Index<N>& direction, const Index<N>& wraps) {
    std::int64_t code = 0;
    for (int axis = 0; axis < N; ++axis) code = 9 * code + 3 * (direction[axis] + 1) + wraps[axis] + 1;
    return static_cast<std::uint64_t>(code);
  };
  HaloBoxes<N> boxes;
  for (const Neighbour<N>& neighbour : decomposition.neighbours(rank)) {
    for_each_direction<N>([&](const Index<N>& direction) {
      int axes = 0;
      for (int axis = 0; axis < N; ++axis) axes += direction[axis] != 0 ? 1 : 0;
      if (axes == 0 || (axes > 1 && !options.corners)) return;
      const Box<N> in = intersect(ghosts(own, direction, options.halo), neighbour.box);
      const Box<N> out = intersect(ghosts(neighbour.box, direction, options.halo), own);
      const Index<N> to_local = Index<N>{} - own.begin;
      if (!in.empty())
        boxes.receives.push_back({neighbour.rank, key(direction, neighbour.wraps), in.shifted(to_local)});
      if (!out.empty())
        boxes.sends.push_back(
            {neighbour.rank, key(direction, Index<N>{} - neighbour.wraps), out.shifted(to_local)});
    });
  }
  return boxes;
}

// One rank's array of a field. It starts at the first ghost cell, and its strides count elements.
template <int N>
struct FieldArray {
  Array array{};
  Index<N> strides{};
  Box<N> box{};
};

// Both ends walk a box in the grid's order, whatever their strides.
template <int N>
RankSpec halo_parts(const Decomposition<N>& decomposition, int rank,
                    const std::vector<FieldArray<N>>& fields) {
  const GridOptions<N>& options = decomposition.options();
  const HaloBoxes<N> boxes = halo_boxes(decomposition, rank);
  RankSpec spec;
  for (const FieldArray<N>& field : fields) {
    const auto part = [&](const HaloBox<N>& cells) {
      std::array<Axis, 3> axes{};
      std::int64_t first = 0;
      for (int step = 0; step < N; ++step) {
        const int axis = axis_by_speed<N>(options.order, step);
        axes[static_cast<std::size_t>(step)] = {cells.box.extent(axis), field.strides[axis]};
        first += (cells.box.begin[axis] + options.halo.lower[axis]) * field.strides[axis];
      }
      return strided_part(cells.peer, cells.key, static_cast<int>(spec.arrays.size()), field.array.type.size,
                          first, axes);
    };
    for (const HaloBox<N>& cells : boxes.sends) spec.sends.push_back(part(cells));
    for (const HaloBox<N>& cells : boxes.receives) spec.receives.push_back(part(cells));
    spec.arrays.push_back(field.array);
  }
  return spec;
}

}  // namespace halocline::detail
