#include "pair_list.hpp"

#include <halocline/core/for_each.hpp>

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
  const hc::ParticleCounts* present;
  const Vec3d* oxygens;
  int* first;
  int* next;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t molecule) const {
    if (molecule >= present->owned + present->ghosts) return;
    int& head = first[index_of(cells, cell_of(cells, oxygens[molecule]))];
    next[molecule] = replace(head, static_cast<int>(molecule) + 1);
  }
};

// An item is one molecule and one of the columns of cells around it. It counts every partner, but stores only
// those that fit the row.
struct FindPartners {
  static constexpr int across = 2 * cells_per_reach + 1;
  static constexpr int columns = across * across;

  PairList::Cells cells;
  const hc::ParticleCounts* present;
  const Vec3d* oxygens;
  const int* first;
  const int* next;
  double reach_squared;
  int width;
  int* counts;
  int* partners;
  int* longest;

  // Alternating by parity gives every molecule about half of its owned neighbours.
  HALOCLINE_HOST_DEVICE static bool lists(int i, int j, int owned) {
    return j >= owned || (i != j && (i < j) == (((i ^ j) & 1) == 1));
  }

  HALOCLINE_HOST_DEVICE void add(int i, int j) const {
    const int place = add_to(counts[i], 1);
    if (place >= width) raise_to(*longest, place + 1);
    if (place < width) partners[std::int64_t{i} * width + place] = j;
  }

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t item) const {
    const auto i = static_cast<int>(item / columns);
    const auto column = static_cast<int>(item % columns);
    const auto owned = static_cast<int>(present->owned);
    if (i >= owned) return;
    const Vec3d oxygen = oxygens[i];
    const Vec3i home = cell_of(cells, oxygen);
    const int x = home.x - cells_per_reach + column / across;
    const int y = home.y - cells_per_reach + column % across;
    if (x != clamped(x, cells.shape.x) || y != clamped(y, cells.shape.y)) return;
    const int last = clamped(home.z + cells_per_reach, cells.shape.z);
    for (int z = clamped(home.z - cells_per_reach, cells.shape.z); z <= last; ++z) {
      for (int j = first[index_of(cells, {x, y, z})] - 1; j >= 0; j = next[j] - 1) {
        if (!lists(i, j, owned)) continue;
        const Vec3d apart = oxygens[j] - oxygen;
        if (dot(apart, apart) <= reach_squared) add(i, j);
      }
    }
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
      partners_(queue.device),
      longest_(queue.device, 1) {}

bool PairList::build(const Molecules& molecules) {
  const auto [device, stream] = queue_;
  const View before = view();
  next_in_cell_.resize(stream, molecules.room);
  counts_.resize(stream, molecules.owned_room);
  clear(queue_, first_in_cell_);
  hc::for_each(device, stream, molecules.room,
               LinkIntoCell{cells_, molecules.counts, molecules.oxygens.data(), first_in_cell_.data(),
                            next_in_cell_.data()});
  while (true) {
    partners_.resize(stream, molecules.owned_room * static_cast<std::size_t>(width_));
    clear(queue_, counts_);
    clear(queue_, longest_);
    hc::for_each(device, stream, molecules.owned_room * FindPartners::columns,
                 FindPartners{cells_, molecules.counts, molecules.oxygens.data(), first_in_cell_.data(),
                              next_in_cell_.data(), reach_ * reach_, width_, counts_.data(), partners_.data(),
                              longest_.data()});
    const int longest = longest_.to_host(stream)[0];
    if (longest == 0) return view() != before;
    width_ = longest + longest / 8;
  }
}

}  // namespace md
