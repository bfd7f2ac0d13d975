// What a ParticleHalo is told, and what it tells.
#pragma once

#include <halocline/core/error.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace halocline {

/// The space of a particle simulation: all points `origin + s[0] * edges[0] + s[1] * edges[1] + ...` whose
/// *fractions* s are at least 0 and below 1. A kernel may read and write it.
template <int N>
  requires(N == 2 || N == 3)
struct SimulationBox {
  double edges[N][N]{};  ///< A vector for each axis. Those of a triclinic box are not at right angles.
  double origin[N]{};    ///< The corner at which the edges begin.

  /// A box with right angles, which begins at `lower` and has edges of these `lengths`.
  static SimulationBox orthogonal(const std::array<double, N>& lengths,
                                  const std::array<double, N>& lower = {}) {
    SimulationBox box;
    for (std::size_t axis = 0; axis < N; ++axis) {
      box.edges[axis][axis] = lengths[axis];
      box.origin[axis] = lower[axis];
    }
    return box;
  }
};

/// Which of the particles around its domain a rank gets as ghosts.
enum class Shell {
  /// All within reach. Each owned particle then finds all its partners, and a pair across two domains is
  /// computed on both ranks.
  full,
  /// Those on half of the sides. The pairs of an owned particle with a ghost, or with a later owned particle,
  /// are then all pairs of the job, once each. The forces on the ghosts go home by accumulate().
  /// A neighbour list that itself picks half of the pairs by position needs the full shell.
  half,
};

/// For each axis, the fractions of the box at which one domain ends and the next begins, in rising order.
template <int N>
using Cuts = std::array<std::vector<double>, N>;

/// The box of a ParticleHalo, and how it is divided. It is the same on every rank.
template <int N>
struct ParticleOptions {
  SimulationBox<N> box{};  ///< The first box. ParticleHalo::set_box changes it.
  /// Particles are wrapped along a periodic axis. On the others, the first and the last domain also own
  /// whatever lies outside the box. By default no axis is periodic.
  std::array<bool, N> periodic{};
  double reach = -1;  ///< The greatest distance at which two particles interact. It must be given.
  /// Ghosts are chosen this much beyond the reach, so that they serve until a particle has moved half of it.
  double skin = 0;
  Shell shell = Shell::full;  ///< Which ghosts a rank gets.
  /// Domains on each axis. Where it is 0 and the axis has no cuts, it is chosen for the fewest ghosts.
  std::array<int, N> ranks{};
  Cuts<N> cuts{};  ///< An axis without any is cut evenly.
  /// Arrays and messages that grow get this share of room to spare, for the rebuilds that cannot grow them.
  double spare = 0.2;
  std::int64_t spare_particles =
      32;  ///< They also get room for so many more, which counts where they are empty.
};

/// A rebuild has found that an array of a fixed size is too short, on any rank. All ranks throw it.
class RoomError : public SetupError {
 public:
  using SetupError::SetupError;
};

/// How many particles a rank has. The owned ones come first in each array, and the ghosts follow them.
struct ParticleCounts {
  std::int64_t owned = 0;   ///< The particles in the rank's domain at the last rebuild.
  std::int64_t ghosts = 0;  ///< Copies of other ranks' particles, and periodic images of its own.
  /// 1 once ParticleHalo::check_moves has found that the job needs a rebuild, and 0 after that rebuild.
  std::int32_t needs_rebuild = 0;
};

/// The part of the box that a rank owns.
template <int N>
struct Domain {
  std::array<double, N> lower{};  ///< The fractions at which it begins.
  std::array<double, N> upper{};  ///< Those at which it ends.
};

}  // namespace halocline
