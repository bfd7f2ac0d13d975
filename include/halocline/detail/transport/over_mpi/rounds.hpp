// Who talks to whom in a collective between nodes, or between processes. The pattern is fixed, so a sum has
// the same bits in every run, whatever MPI would have chosen.
#pragma once

#include <halocline/detail/core/vector.hpp>

#include <bit>

namespace halocline::detail {

// A node sends its value, receives another, or both. It then combines the two, the lower node's first.
struct Round {
  static constexpr int nobody = -1;

  int to = nobody;
  int from = nobody;
  bool replaces = false;  // what is received is the result
};

// Recursive doubling. The nodes beyond a power of two first hand in their values, and get the result last.
inline Vector<Round> all_reduce_rounds(int node, int nodes) {
  const auto paired = static_cast<int>(std::bit_floor(static_cast<unsigned>(nodes)));
  if (node >= paired) return {{.to = node - paired}, {.from = node - paired, .replaces = true}};
  const bool has_guest = node < nodes - paired;
  Vector<Round> rounds;
  if (has_guest) rounds.push_back({.from = node + paired});
  for (int bit = 1; bit < paired; bit *= 2) rounds.push_back({.to = node ^ bit, .from = node ^ bit});
  if (has_guest) rounds.push_back({.to = node + paired});
  return rounds;
}

// A binomial tree.
inline Vector<Round> broadcast_rounds(int node, int nodes, int root) {
  const int place = (node - root + nodes) % nodes;
  Vector<Round> rounds;
  for (int informed = 1; informed < nodes; informed *= 2) {
    if (place < informed && place + informed < nodes) rounds.push_back({.to = (node + informed) % nodes});
    if (place >= informed && place < 2 * informed)
      rounds.push_back({.from = (node - informed + nodes) % nodes, .replaces = true});
  }
  return rounds;
}

}  // namespace halocline::detail
