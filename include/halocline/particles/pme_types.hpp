// What a PmeChannel is told, and what it tells.
#pragma once

#include <halocline/detail/plan/spec.hpp>
#include <halocline/particles/live_count.hpp>
#include <halocline/plan/options.hpp>

namespace halocline {

/// Choices for a PmeChannel. All ranks must make the same ones.
struct PmeChannelOptions {
  /// For the plans that carry coordinates, charges and forces.
  PlanOptions plan{};
  /// Gives each sender's coordinates a plan of their own, for finish_slice(). Without it they come in one
  /// launch.
  bool pipelined = false;
};

/// Where the atoms of one PP rank lie in the arrays of its PME rank.
struct PmeSlice {
  int rank = 0;           ///< The PP rank.
  std::size_t first = 0;  ///< Its first atom.
  std::size_t count = 0;  ///< May be 0. For a LiveCount it is the room.
};

/// What PME ranks report on the steps that need it.
struct PmeResult {
  double energy = 0;               ///< The reciprocal energy.
  std::array<double, 9> virial{};  ///< Row by row.

  /// Adds each number of `other`.
  PmeResult& operator+=(const PmeResult& other) {
    energy += other.energy;
    for (std::size_t i = 0; i < virial.size(); ++i) virial[i] += other.virial[i];
    return *this;
  }
};

namespace detail {

struct PmeArrays {
  Array coordinates{};
  Array charges{};
  Array forces{};
};

}  // namespace detail
}  // namespace halocline
