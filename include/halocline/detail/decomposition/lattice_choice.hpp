// Chooses how many blocks a grid has on each axis.
#pragma once

#include <halocline/detail/decomposition/wide_axes.hpp>

#include <optional>
#include <utility>

namespace halocline::detail {

using Lattice = std::array<int, max_axes>;

// What speaks against a lattice, the weightiest first: the pieces into which it cuts the axes without ghosts,
// which users want whole; the axes on which its blocks are thinner than the halo; and the ghosts that come
// from other ranks.
inline std::array<double, 3> drawbacks_of(const WideGridOptions& options, const Lattice& lattice) {
  // Faces across the contiguous axis are slower to pack, which breaks ties.
  constexpr double strided = 1.01;
  double pieces = 1;
  double thin = 0;
  double traffic = 0;
  for (int axis = 0; axis < options.axes; ++axis) {
    const auto a = static_cast<std::size_t>(axis);
    const int count = lattice[a];
    if (count == 1) continue;
    const std::int64_t lower = options.halo.lower[axis];
    const std::int64_t upper = options.halo.upper[axis];
    if (lower + upper == 0) pieces *= count;
    if (options.cells[axis] / count < std::max(lower, upper)) ++thin;
    traffic += static_cast<double>(lower + upper) * (count - (options.periodic[a] ? 0 : 1)) /
               static_cast<double>(options.cells[axis]) *
               (axis == axis_by_speed(options.axes, options.order, 0) ? strided : 1);
  }
  return {pieces, thin, traffic};
}

// The lattices of `ranks` blocks that keep to `options.ranks`, and in which each block has a cell.
inline Vector<Lattice> possible_lattices(const WideGridOptions& options, int ranks) {
  Vector<int> divisors;
  for (int divisor = 1; divisor <= ranks / divisor; ++divisor) {
    if (ranks % divisor != 0) continue;
    divisors.push_back(ranks / divisor);
    divisors.push_back(divisor);
  }
  // Each axis takes its count out of the next one's, which holds all that is left.
  Vector<Lattice> lattices{{ranks, 1, 1, 1, 1, 1}};
  for (int axis = 0; axis < options.axes; ++axis) {
    const auto a = static_cast<std::size_t>(axis);
    const bool is_last = axis == options.axes - 1;
    for (const Lattice& begun : std::exchange(lattices, {})) {
      for (const int count : divisors) {
        if (is_last ? count != begun[a] : begun[a] % count != 0) continue;
        if ((options.ranks[a] != 0 && options.ranks[a] != count) || count > options.cells[axis]) continue;
        Lattice& lattice = lattices.emplace_back(begun);
        if (!is_last) lattice[a + 1] = begun[a] / count;
        lattice[a] = count;
      }
    }
  }
  return lattices;
}

inline Lattice choose_lattice(const WideGridOptions& options, int ranks) {
  std::optional<Lattice> best;
  std::array<double, 3> least{};
  for (const Lattice& lattice : possible_lattices(options, ranks)) {
    const std::array<double, 3> drawbacks = drawbacks_of(options, lattice);
    if (best && drawbacks >= least) continue;
    best = lattice;
    least = drawbacks;
  }
  if (!best) {
    misuse("cannot divide ", text_of(options.cells, options.axes), " cells among ", ranks, " ranks as ",
           text_of(options.ranks, options.axes), " blocks, 0 meaning any: the blocks must multiply to ",
           ranks, ", and each needs a cell. To leave ranks without cells, give the boxes yourself");
  }
  return *best;
}

}  // namespace halocline::detail
