// Which molecules may interact, found with cell lists.
#pragma once

#include "molecules.hpp"

namespace md {

struct Region {
  Vec3d low, high;
};

// An oxygen's position in fixed point. The numbers wrap round, so that the way between two near molecules is
// as exact in a large box as in a small one.
struct alignas(16) Spot {
  std::uint32_t x, y, z;

  HALOCLINE_HOST_DEVICE static Spot at(Vec3d position, double units_per_nm) {
    const Vec<std::uint32_t> units = (units_per_nm * position).as<std::int64_t>().as<std::uint32_t>();
    return {units.x, units.y, units.z};
  }
  HALOCLINE_HOST_DEVICE friend Spot operator+(Spot a, Spot b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  HALOCLINE_HOST_DEVICE friend Vec3f operator-(Spot a, Spot b) {
    return Vec<std::uint32_t>{a.x - b.x, a.y - b.y, a.z - b.z}.as<std::int32_t>().as<float>();
  }
};

// Lists each pair of owned molecules once, and each pair of an owned molecule and a ghost. It numbers the
// molecules by *slots*, in which neighbours lie together, with the owned ones before the ghosts. Most
// partners in a row are then in the slot after the last, so a warp loads them together.
class PairList {
 public:
  struct View {
    const int* molecules;  // in each slot
    const Spot* spots;     // at the time of the search
    const int* counts;
    const int* partners;
    std::int64_t width;  // of a row of partners

    bool operator==(const View&) const = default;
  };

  // `reach` is the largest distance between listed oxygens; ghosts lie within it of `domain`.
  PairList(Queue queue, Region domain, double reach);

  // Gives a row to each of the `owned_room`. Waits for the stream, and returns whether view() has changed.
  bool build(const Molecules& molecules);
  View view() const { return {sorted_.data(), spots_.data(), counts_.data(), partners_.data(), width_}; }
  // For a Spot, whose differences then hold up to twice the reach.
  double units_per_nm() const { return std::exp2(std::floor(30 - std::log2(reach_))); }

  // There are two layers of them: one for the owned molecules, and one for the ghosts.
  struct Cells {
    Vec3d origin;
    Vec3i shape;
    double side;
  };

 private:
  void sort(const Molecules& molecules);

  Queue queue_;
  double reach_;
  Cells cells_;
  int width_ = 0;
  hc::Buffer<int> bounds_;  // for each column of cells: the first slot of each cell, and the end
  hc::Buffer<int> places_;  // of each molecule in its cell
  hc::Buffer<int> taken_;   // slots of each layer
  hc::Buffer<int> sorted_;
  hc::Buffer<Spot> spots_;
  hc::Buffer<int> counts_;
  hc::Buffer<int> partners_;
  hc::Buffer<int> longest_;  // of the rows that did not fit
};

}  // namespace md
