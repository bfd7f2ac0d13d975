// Which molecules may interact, found with cell lists.
#pragma once

#include "molecules.hpp"

namespace md {

struct Region {
  Vec3d low, high;
};

// Lists each pair of owned molecules once, and each pair of an owned molecule and a ghost.
class PairList {
 public:
  struct View {
    const int* counts;
    const int* partners;
    std::int64_t width;  // of a row of partners

    bool operator==(const View&) const = default;
  };

  // `reach` is the largest distance between listed oxygens; ghosts lie within it of `domain`.
  PairList(Queue queue, Region domain, double reach);

  // Gives a row to each of the `owned_room`. Waits for the stream, and returns whether view() has changed.
  bool build(const Molecules& molecules);
  View view() const { return {counts_.data(), partners_.data(), width_}; }

  struct Cells {
    Vec3d origin;
    Vec3i shape;
    double side;
  };

 private:
  Queue queue_;
  double reach_;
  Cells cells_;
  int width_ = 0;
  hc::Buffer<int> first_in_cell_;
  hc::Buffer<int> next_in_cell_;
  hc::Buffer<int> counts_;
  hc::Buffer<int> partners_;
  hc::Buffer<int> longest_;  // of the rows that did not fit
};

}  // namespace md
