#include "pair_list.hpp"

#include <halocline/core/for_each.hpp>

namespace md {
namespace {

// Cells of half the reach enclose the sphere more tightly than whole ones.
constexpr int cells_per_reach = 2;
constexpr int layers = 2;

HALOCLINE_HOST_DEVICE int clamped(int value, int end) {
  return value < 0 ? 0 : value >= end ? end - 1 : value;
}

HALOCLINE_HOST_DEVICE std::int64_t columns_of(const PairList::Cells& cells) {
  return std::int64_t{cells.shape.x} * cells.shape.y;
}

// The molecules and their cells, as the kernels of the sort and the search see them.
struct Binned {
  PairList::Cells cells;
  const hc::ParticleCounts* present;
  const Vec3d* oxygens;
  int* bounds;

  HALOCLINE_HOST_DEVICE Vec3i cell_of(std::int64_t molecule) const {
    const Vec3i cell = ((1 / cells.side) * (oxygens[molecule] - cells.origin)).as<int>();
    return {clamped(cell.x, cells.shape.x), clamped(cell.y, cells.shape.y), clamped(cell.z, cells.shape.z)};
  }
  HALOCLINE_HOST_DEVICE int* column(std::int64_t number) const {
    return bounds + number * (cells.shape.z + 1);
  }
  HALOCLINE_HOST_DEVICE int* column(bool of_ghosts, int x, int y) const {
    return column((of_ghosts ? columns_of(cells) : 0) + std::int64_t{x} * cells.shape.y + y);
  }
  HALOCLINE_HOST_DEVICE int& bound_of(std::int64_t molecule) const {
    const Vec3i cell = cell_of(molecule);
    return column(molecule >= present->owned, cell.x, cell.y)[cell.z];
  }
  HALOCLINE_HOST_DEVICE bool has(std::int64_t molecule) const {
    return molecule < present->owned + present->ghosts;
  }
};

struct CountInCell {
  Binned binned;
  int* places;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t molecule) const {
    if (binned.has(molecule)) places[molecule] = add_to(binned.bound_of(molecule), 1);
  }
};

// Turns the numbers of molecules in a column's cells into slots. The columns of a layer take their slots in
// any order, which spares a scan over all cells.
struct PlaceColumn {
  Binned binned;
  int* taken;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t number) const {
    int* const bounds = binned.column(number);
    int total = 0;
    for (int z = 0; z < binned.cells.shape.z; ++z) total += bounds[z];
    int slot = number < columns_of(binned.cells)
                   ? add_to(taken[0], total)
                   : add_to(taken[1], total) + static_cast<int>(binned.present->owned);
    for (int z = 0; z <= binned.cells.shape.z; ++z) {
      const int count = bounds[z];
      bounds[z] = slot;
      slot += count;
    }
  }
};

struct TakeSlot {
  Binned binned;
  const int* places;
  double units_per_nm;
  int* sorted;
  Spot* spots;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t molecule) const {
    if (!binned.has(molecule)) return;
    const int slot = binned.bound_of(molecule) + places[molecule];
    sorted[slot] = static_cast<int>(molecule);
    spots[slot] = Spot::at(binned.oxygens[molecule], units_per_nm);
  }
};

// An item is an owned molecule and one of the columns around it. The molecule lists all ghosts there, and the
// owned molecules that come after it. It counts every partner, but stores only those that fit the row.
struct FindPartners {
  static constexpr int across = 2 * cells_per_reach + 1;
  static constexpr int columns = across * across;

  Binned binned;
  const int* sorted;
  const Spot* spots;
  float reach_squared;
  int width;
  int* counts;
  int* partners;
  int* longest;

  HALOCLINE_HOST_DEVICE void search(std::int64_t slot, int first, int end) const {
    constexpr int batch = 32;
    const Spot own = spots[slot];
    for (; first < end; first += batch) {
      std::uint32_t found = 0;
      int count = 0;
      for (int k = 0; k < batch && first + k < end; ++k) {
        const Vec3f apart = spots[first + k] - own;
        const bool is_near = dot(apart, apart) <= reach_squared;
        found |= (is_near ? 1U : 0U) << k;
        count += is_near ? 1 : 0;
      }
      if (count == 0) continue;
      int place = add_to(counts[slot], count);
      if (place + count > width) {
        raise_to(*longest, place + count);
        continue;
      }
      for (int other = first; found != 0; ++other, found >>= 1U) {
        if ((found & 1U) != 0) partners[slot * width + place++] = other;
      }
    }
  }

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t column, std::int64_t slot) const {
    if (slot >= binned.present->owned) return;
    const Vec3i shape = binned.cells.shape;
    const Vec3i home = binned.cell_of(sorted[slot]);
    const int x = home.x - cells_per_reach + static_cast<int>(column) / across;
    const int y = home.y - cells_per_reach + static_cast<int>(column) % across;
    if (x != clamped(x, shape.x) || y != clamped(y, shape.y)) return;
    const int low = clamped(home.z - cells_per_reach, shape.z);
    const int high = clamped(home.z + cells_per_reach, shape.z) + 1;
    const int* const ghosts = binned.column(true, x, y);
    search(slot, ghosts[low], ghosts[high]);
    const int* const owned = binned.column(false, x, y);
    if (column >= columns / 2)
      search(slot, column == columns / 2 ? static_cast<int>(slot) + 1 : owned[low], owned[high]);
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
      bounds_(queue.device, static_cast<std::size_t>(layers * columns_of(cells_) * (cells_.shape.z + 1))),
      places_(queue.device),
      taken_(queue.device, layers),
      sorted_(queue.device),
      spots_(queue.device),
      counts_(queue.device),
      partners_(queue.device),
      longest_(queue.device, 1) {}

void PairList::sort(const Molecules& molecules) {
  const auto [device, stream] = queue_;
  places_.resize(stream, molecules.room);
  sorted_.resize(stream, molecules.room);
  spots_.resize(stream, molecules.room);
  clear(queue_, bounds_);
  clear(queue_, taken_);
  const Binned binned{cells_, molecules.counts, molecules.oxygens.data(), bounds_.data()};
  hc::for_each(device, stream, molecules.room, CountInCell{binned, places_.data()});
  hc::for_each(device, stream, layers * columns_of(cells_), PlaceColumn{binned, taken_.data()});
  hc::for_each(device, stream, molecules.room,
               TakeSlot{binned, places_.data(), units_per_nm(), sorted_.data(), spots_.data()});
}

bool PairList::build(const Molecules& molecules) {
  const auto [device, stream] = queue_;
  const View before = view();
  sort(molecules);
  counts_.resize(stream, molecules.owned_room);
  const Binned binned{cells_, molecules.counts, molecules.oxygens.data(), bounds_.data()};
  const hc::Box<2> items{{0, 0}, {FindPartners::columns, static_cast<std::int64_t>(molecules.owned_room)}};
  while (true) {
    partners_.resize(stream, molecules.owned_room * static_cast<std::size_t>(width_));
    clear(queue_, counts_);
    clear(queue_, longest_);
    hc::for_each(device, stream, items,
                 FindPartners{binned, sorted_.data(), spots_.data(),
                              static_cast<float>(std::pow(reach_ * units_per_nm(), 2)), width_,
                              counts_.data(), partners_.data(), longest_.data()});
    const int longest = longest_.to_host(stream)[0];
    if (longest == 0) return view() != before;
    width_ = longest + longest / 8;
  }
}

}  // namespace md
