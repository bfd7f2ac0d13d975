// Which molecules may interact, found with cell lists.
#pragma once

#include "domains.hpp"
#include "queue.hpp"

namespace md {

// Lists each pair of owned molecules once, and each pair of an owned molecule and a ghost.
class PairList {
 public:
  struct View {
    const int* counts;
    const int* partners;
    std::int64_t width;  // of a row of partners
  };

  // `reach` is the largest distance between listed oxygens; ghosts lie within it of `domain`.
  PairList(Queue queue, Region domain, double reach);

  // `oxygens` has the owned molecules, then the ghosts. Waits for the stream.
  void build(hc::Span<const Vec3d> oxygens, std::size_t owned);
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
};

}  // namespace md
