// A latency and bandwidth model of the solver. It chooses the default depth, and predicts scaling.
#pragma once

#include "jacobi/problem.hpp"

namespace jacobi {

/// What one rank can do, in seconds and bytes.
struct Processor {
  double memory_bandwidth;    ///< of a copy: the bytes read plus the bytes written
  double update_rate;         ///< float cells of Laplace's equation, when memory is not the limit
  double pass_overhead;       ///< a pass over a tiny block takes this,
  double iteration_overhead;  ///< and this for each of its iterations

  static Processor h200();
  static Processor cpu_core();

  [[nodiscard]] Processor shared_by(int ranks) const {
    return {memory_bandwidth / ranks, update_rate / ranks, pass_overhead, iteration_overhead};
  }
};

/// An exchange in which a rank sends `bytes` in all takes latency + bytes / bandwidth.
struct Link {
  double latency = 0;
  double bandwidth = 1e30;
};

/// The number of blocks along y and x that makes the borders cheapest. Throws if no split fits the grid.
hc::Index<2> choose_ranks(const Problem& problem, int ranks);

/// The greatest depth that the blocks allow: ghost cells come from the nearest neighbour only.
int depth_limit(const Problem& problem, const hc::Index<2>& ranks);

double seconds_per_iteration(const Problem& problem, const hc::Index<2>& ranks, int depth,
                             const Processor& processor, const Link& link);

/// The power of two with the least modelled time.
int best_depth(const Problem& problem, const hc::Index<2>& ranks, const Processor& processor,
               const Link& link);

}  // namespace jacobi
