// The geometry of a box. Every product that is added to something goes through fma, so that the CPU and the
// GPU round alike and agree on each particle's owner.
#pragma once

#include <halocline/particles/particle_halo.hpp>

#include <cmath>
#include <cstring>

namespace halocline::detail {

// Works on the bits, so that -ffast-math cannot remove it.
HALOCLINE_HOST_DEVICE inline bool is_below(double value, double limit) {
  std::uint64_t bits[2];
  memcpy(&bits[0], &value, sizeof value);
  memcpy(&bits[1], &limit, sizeof limit);
  return bits[0] << 1U < bits[1] << 1U;
}

inline constexpr double huge_length = 1e100;

// Without an instruction for it, fma is a call. So it is spared where a box with right angles has its zeros.
HALOCLINE_HOST_DEVICE inline double dot(const double (&a)[3], const double (&b)[3]) {
#if !defined(__CUDA_ARCH__) && !defined(FP_FAST_FMA)
  if ((a[0] != 0) + (a[1] != 0) + (a[2] != 0) == 1) return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
#endif
  return fma(a[0], b[0], fma(a[1], b[1], a[2] * b[2]));
}

struct Point {
  double at[3];
};

struct Frame {
  SimulationBox<3> box;
  double inverse[3][3];  // a point's fraction on an axis is its distance from the origin, times a row
  double shell[3];       // the reach and the skin, as a fraction on each axis

  // False if the box has no volume, or a number that is not finite.
  HALOCLINE_HOST_DEVICE bool assign(const SimulationBox<3>& given, double distance) {
    box = given;
    for (int axis = 0; axis < 3; ++axis) {
      const double (&b)[3] = box.edges[(axis + 1) % 3];
      const double (&c)[3] = box.edges[(axis + 2) % 3];
      for (int k = 0; k < 3; ++k)
        inverse[axis][k] = fma(b[(k + 1) % 3], c[(k + 2) % 3], -(b[(k + 2) % 3] * c[(k + 1) % 3]));
    }
    const double volume = dot(box.edges[0], inverse[0]);
    bool is_valid = is_below(volume, huge_length);
    for (int axis = 0; axis < 3; ++axis) {
      for (double& entry : inverse[axis]) entry /= volume;
      const double per_length = sqrt(dot(inverse[axis], inverse[axis]));
      shell[axis] = distance * per_length;
      is_valid = is_valid && is_below(per_length, huge_length) && is_below(box.origin[axis], huge_length);
    }
    return is_valid;
  }

  [[nodiscard]] HALOCLINE_HOST_DEVICE Point fractions(const Point& x) const {
    const double from_origin[3] = {x.at[0] - box.origin[0], x.at[1] - box.origin[1], x.at[2] - box.origin[2]};
    return {{dot(inverse[0], from_origin), dot(inverse[1], from_origin), dot(inverse[2], from_origin)}};
  }

  // Coordinate `k` of a point that lies `turns` of each edge further.
  [[nodiscard]] HALOCLINE_HOST_DEVICE double moved(double coordinate, int k, const Point& turns) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (turns.at[axis] != 0 && box.edges[axis][k] != 0)
        coordinate = fma(turns.at[axis], box.edges[axis][k], coordinate);
    }
    return coordinate;
  }

  [[nodiscard]] HALOCLINE_HOST_DEVICE Point moved(const Point& x, const Point& turns) const {
    return {{moved(x.at[0], 0, turns), moved(x.at[1], 1, turns), moved(x.at[2], 2, turns)}};
  }

  // Where the point with the fractions `s` lies.
  [[nodiscard]] HALOCLINE_HOST_DEVICE Point point(const Point& s) const {
    return moved({{box.origin[0], box.origin[1], box.origin[2]}}, s);
  }

  // No distance has shrunk by more than this factor since the box was `earlier`. It is Gershgorin's bound on
  // the least singular value of the deformation, which is exact for a box that is only stretched along x, y
  // and z.
  [[nodiscard]] HALOCLINE_HOST_DEVICE double least_stretch(const Frame& earlier, int axes) const {
    double images[3][3];  // of the unit vectors
    for (int j = 0; j < 3; ++j) {
      for (int k = 0; k < 3; ++k)
        images[j][k] = moved(0, k, {{earlier.inverse[0][j], earlier.inverse[1][j], earlier.inverse[2][j]}});
    }
    double least = huge_length;
    for (int j = 0; j < 3; ++j) {
      const double bound = dot(images[j], images[j]) - fabs(dot(images[j], images[(j + 1) % 3])) -
                           fabs(dot(images[j], images[(j + 2) % 3]));
      if (j < axes) least = fmin(least, bound);
    }
    return sqrt(fmax(least, 0.0));
  }

  // Equal for boxes of equal numbers.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::uint64_t hash() const {
    std::uint64_t hash = 0;
    for (int i = 0; i < 12; ++i) {
      const double number = i < 9 ? box.edges[i / 3][i % 3] : box.origin[i - 9];
      std::uint64_t bits = 0;
      if (number != 0) memcpy(&bits, &number, sizeof bits);
      hash = (hash ^ hash >> 29U ^ bits) * 0x100000001b3;
    }
    return hash;
  }
};

// A particle's position inside the box.
struct Wrapped {
  Point x;  // as the array holds it, or is to
  Point fractions;
  bool has_changed;
  bool is_valid;
};

// How positions are stored and wrapped.
struct Wrapping {
  bool periodic[3];
  bool is_double;

  [[nodiscard]] HALOCLINE_HOST_DEVICE double epsilon() const { return is_double ? 0x1p-53 : 0x1p-24; }

  // Wrapping a result again changes nothing, so a particle has the same owner before and after its move.
  [[nodiscard]] HALOCLINE_HOST_DEVICE Wrapped wrap(const Frame& frame, const Point& x) const {
    constexpr double most_turns = 1e9;
    Wrapped wrapped{x, frame.fractions(x), false, true};
    for (int axis = 0; axis < 3; ++axis) {
      const double s = wrapped.fractions.at[axis];
      wrapped.is_valid = wrapped.is_valid && is_below(s, periodic[axis] ? most_turns : huge_length);
      wrapped.has_changed = wrapped.has_changed || way_in(axis, s) != 0;
    }
    if (wrapped.has_changed && wrapped.is_valid) bring_in(frame, wrapped);
    return wrapped;
  }

 private:
  HALOCLINE_HOST_DEVICE void bring_in(const Frame& frame, Wrapped& wrapped) const {
    Point turns{};
    for (int axis = 0; axis < 3; ++axis)
      turns.at[axis] = periodic[axis] ? -floor(wrapped.fractions.at[axis]) : 0;
    // Rounding can leave the particle on the far face, or just outside, and then it is nudged in.
    Point exact = frame.moved(wrapped.x, turns);
    for (double nudge = epsilon(); nudge < 1;) {
      for (int k = 0; k < 3; ++k) wrapped.x.at[k] = is_double ? exact.at[k] : static_cast<float>(exact.at[k]);
      wrapped.fractions = frame.fractions(wrapped.x);
      for (int axis = 0; axis < 3; ++axis) turns.at[axis] = nudge * way_in(axis, wrapped.fractions.at[axis]);
      if (turns.at[0] == 0 && turns.at[1] == 0 && turns.at[2] == 0) break;
      exact = frame.moved(exact, turns);
      nudge *= 2;
    }
  }

  // The fraction of the far face itself may be rounded to just below 1.
  [[nodiscard]] HALOCLINE_HOST_DEVICE int way_in(int axis, double fraction) const {
    return !periodic[axis] ? 0 : fraction < 0 ? 1 : fraction >= 1 - 0x1p-50 ? -1 : 0;
  }
};

}  // namespace halocline::detail
