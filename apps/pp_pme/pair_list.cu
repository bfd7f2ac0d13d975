#include "pair_list.hpp"

#include <halocline/core/for_each.hpp>

#include <algorithm>

namespace md {
namespace {

// Cells of half the reach enclose the sphere more tightly than whole ones.
constexpr int cells_per_reach = 2;

HALOCLINE_HOST_DEVICE int clamped(int value, int end) {
  return value < 0 ? 0 : value >= end ? end - 1 : value;
}

HALOCLINE_HOST_DEVICE Vec3i cell_of(const PairList::Cells& cells, Vec3d position) {
  const Vec3i cell = ((1 / cells.side) * (position - cells.origin)).as<int>();
  return {clamped(cell.x, cells.shape.x), clamped(cell.y, cells.shape.y), clamped(cell.z, cells.shape.z)};
}

HALOCLINE_HOST_DEVICE std::int64_t index_of(const PairList::Cells& cells, Vec3i cell) {
  return (std::int64_t{cell.x} * cells.shape.y + cell.y) * cells.shape.z + cell.z;
}

// Links hold a molecule's index plus one, so that cleared memory is an empty list.
struct LinkIntoCell {
  PairList::Cells cells;
  const Vec3d* oxygens;
  int* first;
  int* next;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t molecule) const {
    int& head = first[index_of(cells, cell_of(cells, oxygens[molecule]))];
#ifdef __CUDA_ARCH__
    next[molecule] = atomicExch(&head, static_cast<int>(molecule) + 1);
#else
    next[molecule] = std::exchange(head, static_cast<int>(molecule) + 1);
#endif
  }
};

// Counts every partner, but stores only those that fit the row.
struct FindPartners {
  PairList::Cells cells;
  const Vec3d* oxygens;
  const int* first;
  const int* next;
  int owned;
  double reach_squared;
  int width;
  int* counts;
  int* partners;

  // Alternating by parity gives every molecule about half of its owned neighbours.
  HALOCLINE_HOST_DEVICE bool lists(int i, int j) const {
    return j >= owned || (i != j && (i < j) == (((i ^ j) & 1) == 1));
  }

  HALOCLINE_HOST_DEVICE int search(int i, Vec3i cell, int count) const {
    const Vec3d oxygen = oxygens[i];
    for (int j = first[index_of(cells, cell)] - 1; j >= 0; j = next[j] - 1) {
      const Vec3d apart = oxygens[j] - oxygen;
      if (dot(apart, apart) > reach_squared || !lists(i, j)) continue;
      if (count < width) partners[std::int64_t{i} * width + count] = j;
      ++count;
    }
    return count;
  }

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t molecule) const {
    const Vec3i home = cell_of(cells, oxygens[molecule]);
    Vec3i low;
    Vec3i high;
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = clamped(home[axis] - cells_per_reach, cells.shape[axis]);
      high[axis] = clamped(home[axis] + cells_per_reach, cells.shape[axis]);
    }
    int count = 0;
    for (int x = low.x; x <= high.x; ++x) {
      for (int y = low.y; y <= high.y; ++y) {
        for (int z = low.z; z <= high.z; ++z) count = search(static_cast<int>(molecule), {x, y, z}, count);
      }
    }
    counts[molecule] = count;
  }
};

PairList::Cells cells_around(Region domain, double reach) {
  const Vec3d margin{reach, reach, reach};
  const double side = reach / cells_per_reach;
  const Vec3d extent = domain.high - domain.low + 2 * margin;
  return {domain.low - margin, ((1 / side) * extent).as<int>() + Vec3i{1, 1, 1}, side};
}

}  // namespace

PairList::PairList(Queue queue, Region domain, double reach)
    : queue_(queue),
      reach_(reach),
      cells_(cells_around(domain, reach)),
      first_in_cell_(queue.device, static_cast<std::size_t>(index_of(cells_, {cells_.shape.x, 0, 0}))),
      next_in_cell_(queue.device),
      counts_(queue.device),
      partners_(queue.device) {}

void PairList::build(hc::Span<const Vec3d> oxygens, std::size_t owned) {
  const auto [device, stream] = queue_;
  next_in_cell_.resize(stream, oxygens.size());
  counts_.resize(stream, owned);
  clear(queue_, first_in_cell_);
  hc::for_each(device, stream, oxygens.size(),
               LinkIntoCell{cells_, oxygens.data(), first_in_cell_.data(), next_in_cell_.data()});
  while (true) {
    partners_.resize(stream, owned * static_cast<std::size_t>(width_));
    hc::for_each(
        device, stream, owned,
        FindPartners{cells_, oxygens.data(), first_in_cell_.data(), next_in_cell_.data(),
                     static_cast<int>(owned), reach_ * reach_, width_, counts_.data(), partners_.data()});
    int longest = 0;
    for (const int count : counts_.to_host(stream)) longest = std::max(longest, count);
    if (longest <= width_) return;
    width_ = longest + longest / 8;
  }
}

}  // namespace md
