// Checks halo exchanges on seeded random grids.
#pragma once

#include "halo_case.hpp"

namespace testing {

// Cuts boxes in two until there is one for each rank, at multiples of `thinnest`. tiling_test.cpp cuts
// anywhere.
template <int N>
std::vector<hc::Box<N>> random_boxes(std::mt19937& random, const hc::Index<N>& cells, int ranks,
                                     int thinnest) {
  std::vector<hc::Box<N>> boxes{{{}, cells}};
  while (static_cast<int>(boxes.size()) < ranks) {
    const auto which = static_cast<std::size_t>(pick(random, 0, static_cast<int>(boxes.size()) - 1));
    const int axis = pick(random, 0, N - 1);
    hc::Box<N> upper = boxes[which];
    const auto extent = static_cast<int>(upper.extent(axis));
    if (extent < 2 * thinnest) continue;
    boxes[which].end[axis] = upper.begin[axis] += pick(random, 1, extent / thinnest - 1) * thinnest;
    boxes.push_back(upper);
  }
  return boxes;
}

template <int N>
void check_random_grid(const hc::Communicator& comm, const hc::PlanOptions& plan, unsigned seed) {
  INFO("seed " << seed);
  constexpr int widest = 3;
  std::mt19937 random(seed);
  hc::GridOptions<N> options;
  for (int axis = 0; axis < N; ++axis) {
    options.cells[axis] = pick(random, widest, 14);
    options.halo.lower[axis] = pick(random, 0, widest);
    options.halo.upper[axis] = pick(random, 0, widest);
    options.periodic[static_cast<std::size_t>(axis)] = pick(random, 0, 2) > 0;
  }
  options.cells[pick(random, 0, N - 1)] += std::int64_t{widest} * comm.size();
  options.corners = pick(random, 0, 2) > 0;
  options.order = pick(random, 0, 1) == 0 ? hc::Order::row_major : hc::Order::column_major;
  const auto storage = static_cast<Storage>(pick(random, 0, 3));
  const auto op = static_cast<hc::Op>(pick(random, 0, 2));
  if (pick(random, 0, 1) == 0) return check_halo(hc::Grid<N>(comm, options), plan, storage, op);
  const auto boxes = random_boxes(random, options.cells, comm.size(), widest);
  const std::vector mine(boxes.begin() + comm.rank(0), boxes.begin() + comm.rank(0) + comm.local_size());
  check_halo(hc::Grid<N>(comm, options, mine), plan, storage, op);
}

inline void check_random_grids(const hc::Communicator& comm, const hc::PlanOptions& plan, unsigned first_seed,
                               unsigned count) {
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    if (seed % 5 == 0) check_random_grid<1>(comm, plan, seed);
    if (seed % 5 == 1 || seed % 5 == 2) check_random_grid<2>(comm, plan, seed);
    if (seed % 5 > 2) check_random_grid<3>(comm, plan, seed);
  }
}

}  // namespace testing
