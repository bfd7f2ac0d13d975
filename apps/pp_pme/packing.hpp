// What crosses the network in each step, in 24 bytes a molecule. The numbers are in fixed point, and about as
// exact as floats in a box of a few nm.
#pragma once

#include "water.hpp"

#include <cstdint>

namespace md {

struct Packed {
  std::uint64_t words[3];
};

// In place of the charges, which all molecules have in common: 1 for a molecule, and 0 for a place without
// one.
using Presence = std::uint8_t;

// Signed fields of a word. A value that does not fit wraps round.
HALOCLINE_HOST_DEVICE inline std::uint64_t field_with(double value, unsigned first, unsigned bits) {
  return static_cast<std::uint64_t>(std::llrint(value)) << (64 - bits) >> (64 - bits - first);
}
HALOCLINE_HOST_DEVICE inline int field_of(std::uint64_t word, unsigned first, unsigned bits) {
  return static_cast<int>(static_cast<std::int64_t>(word << (64 - bits - first)) >> (64 - bits));
}

// A word for each axis has the oxygen's coordinate modulo a period, and both bonds.
class ShapePacking {
 public:
  // No bond is longer than `radius`.
  ShapePacking(Vec3d period, double radius)
      : oxygen_unit_(std::ldexp(1, -int{oxygen_bits}) * period),
        bond_unit_(radius / ((1U << (bond_bits - 1)) - 1)) {}

  HALOCLINE_HOST_DEVICE Packed pack(Vec3d oxygen, const Bonds<double>& bonds) const {
    Packed packed{};
    for (int axis = 0; axis < 3; ++axis) {
      packed.words[axis] = field_with(oxygen[axis] / oxygen_unit_[axis], 2 * bond_bits, oxygen_bits) |
                           field_with(bonds.h1[axis] / bond_unit_, 0, bond_bits) |
                           field_with(bonds.h2[axis] / bond_unit_, bond_bits, bond_bits);
    }
    return packed;
  }

  // The image that is nearest to the origin.
  HALOCLINE_HOST_DEVICE Vec3d oxygen(const Packed& packed) const {
    const Vec3d units = fields(packed, 2 * bond_bits, oxygen_bits);
    return {units.x * oxygen_unit_.x, units.y * oxygen_unit_.y, units.z * oxygen_unit_.z};
  }
  // From the oxygen to `atom`.
  HALOCLINE_HOST_DEVICE Vec3d bond(const Packed& packed, int atom) const {
    return atom == 0 ? Vec3d{} : bond_unit_ * fields(packed, atom == 1 ? 0 : bond_bits, bond_bits);
  }

 private:
  static constexpr unsigned bond_bits = 19;
  static constexpr unsigned oxygen_bits = 64 - 2 * bond_bits;

  HALOCLINE_HOST_DEVICE static Vec3d fields(const Packed& packed, unsigned first, unsigned bits) {
    return Vec3i{field_of(packed.words[0], first, bits), field_of(packed.words[1], first, bits),
                 field_of(packed.words[2], first, bits)}
        .as<double>();
  }

  Vec3d oxygen_unit_;
  double bond_unit_;
};

// A word for each atom has three numbers that share an exponent.
struct ForcePacking {
  static constexpr unsigned bits = 19;
  static constexpr unsigned exponent_bits = 64 - 3 * bits;
  static constexpr int least_exponent = -60;
  static constexpr int not_finite = 63;  // or far too large

  HALOCLINE_HOST_DEVICE static std::uint64_t pack(Vec3f force) {
    // Unlike the largest of them, the sum keeps a NaN.
    const float size = std::fabs(force.x) + std::fabs(force.y) + std::fabs(force.z);
    if (!(size < 1e18F)) return field_with(not_finite, 3 * bits, exponent_bits);
    int exponent = 0;
    // The factor keeps a number from being rounded up to the end of its field.
    frexpf(1.001F * size, &exponent);
    exponent = exponent > least_exponent ? exponent : least_exponent;
    std::uint64_t word = field_with(exponent, 3 * bits, exponent_bits);
    for (int axis = 0; axis < 3; ++axis)
      word |= field_with(ldexpf(force[axis], int{bits} - 1 - exponent), axis * bits, bits);
    return word;
  }

  HALOCLINE_HOST_DEVICE static Vec3f unpack(std::uint64_t word) {
    const int exponent = field_of(word, 3 * bits, exponent_bits);
    const float unit = exponent == not_finite ? NAN : ldexpf(1, exponent + 1 - int{bits});
    return unit * Vec3i{field_of(word, 0, bits), field_of(word, bits, bits), field_of(word, 2 * bits, bits)}
                      .as<float>();
  }
};

}  // namespace md
