#include "jacobi/model.hpp"

#include <algorithm>
#include <cmath>

#include "common/text.hpp"
#include "jacobi/kernels/pass.hpp"

namespace jacobi {
namespace {

// A cut between columns costs this much more than one between rows: its cells have to be packed, and a
// narrow strip leaves most of a warp idle.
constexpr double column_cut_cost = 4;

// The largest block, which the others wait for.
class BlockModel {
 public:
  BlockModel(const Problem& problem, const hc::Index<2>& ranks, const Processor& processor)
      : problem_(problem), ranks_(ranks), processor_(processor) {}

  // The cells of the block with `margin` more on each side that has a neighbour.
  [[nodiscard]] double cells(int margin) const {
    double count = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const bool both = ranks_[axis] > 2 || (axis == 0 && problem_.periodic());
      const double sides = both ? 2 : static_cast<double>(ranks_[axis] - 1);
      const double extent =
          std::ceil(static_cast<double>(problem_.cells()[axis]) / static_cast<double>(ranks_[axis]));
      count *= std::max(extent + sides * margin, 0.0);
    }
    return count;
  }

  // Without the overhead of the pass.
  [[nodiscard]] double work(double count, int iterations) const {
    const double instructions = (problem_.has_source() ? 1.5 : 1.0) * problem_.item_bytes / sizeof(float);
    return count * std::max(problem_.arrays() * problem_.item_bytes / processor_.memory_bandwidth,
                            iterations * instructions / processor_.update_rate);
  }

 private:
  const Problem& problem_;
  hc::Index<2> ranks_;
  const Processor& processor_;
};

}  // namespace

Processor Processor::h200() {
  return {.memory_bandwidth = 4.27e12,
          .update_rate = 2.35e12,
          .pass_overhead = 1e-6,
          .iteration_overhead = 0.7e-6};
}

Processor Processor::cpu_core() {
  return {.memory_bandwidth = 1.5e10, .update_rate = 2.5e9, .pass_overhead = 1e-7, .iteration_overhead = 0};
}

hc::Index<2> choose_ranks(const Problem& problem, int ranks) {
  const hc::Index<2> cells = problem.cells();
  hc::Index<2> best;
  double least = HUGE_VAL;
  for (int across = 1; across <= ranks; ++across) {
    const int down = ranks / across;
    if (across * down != ranks || down > cells[0] || across > cells[1]) continue;
    const double cost = static_cast<double>(cells[1]) * (down - 1) +
                        column_cut_cost * static_cast<double>(cells[0]) * (across - 1);
    if (cost < least) best = {down, across};
    least = std::min(least, cost);
  }
  if (best[0] == 0) {
    common::misuse("a grid of ", problem.nx, " x ", problem.ny, " points is too small for ", ranks, " ranks");
  }
  return best;
}

int depth_limit(const Problem& problem, const hc::Index<2>& ranks) {
  std::int64_t limit = max_depth;
  for (int axis = 0; axis < 2; ++axis) {
    if (has_ghosts(problem, ranks, axis)) limit = std::min(limit, problem.cells()[axis] / ranks[axis]);
  }
  return static_cast<int>(limit);
}

double seconds_per_iteration(const Problem& problem, const hc::Index<2>& ranks, int depth,
                             const Processor& processor, const Link& link) {
  const BlockModel block(problem, ranks, processor);
  const auto count = static_cast<double>(ranks[0] * ranks[1]);
  const double bytes = (block.cells(depth) - block.cells(0)) * problem.item_bytes;
  const double exchange = count > 1 ? link.latency + bytes / link.bandwidth : 0;

  double round = 0;
  for (int done = 0; done < depth; done += max_pass_depth) {
    const int iterations = std::min(depth - done, max_pass_depth);
    const double cells = block.cells(depth - done - iterations);
    const double overhead = processor.pass_overhead + iterations * processor.iteration_overhead;
    round += overhead + block.work(cells, iterations);
    if (done > 0 || bytes == 0) continue;
    // The first pass works on the interior during the exchange, and on the edges after it.
    round += overhead + std::max(exchange - block.work(block.cells(-iterations), iterations), 0.0);
  }
  return round / depth + link.latency * std::ceil(std::log2(count)) / batch_iterations;
}

int best_depth(const Problem& problem, const hc::Index<2>& ranks, const Processor& processor,
               const Link& link) {
  const auto seconds = [&](int depth) {
    return seconds_per_iteration(problem, ranks, depth, processor, link);
  };
  int best = 1;
  for (int depth = 2; depth <= depth_limit(problem, ranks); depth *= 2) {
    // Past one pass the halo takes noticeable memory, so it has to gain more than the model's error.
    if (seconds(depth) < (depth > max_pass_depth ? 0.9 : 1) * seconds(best)) best = depth;
  }
  return best;
}

}  // namespace jacobi
