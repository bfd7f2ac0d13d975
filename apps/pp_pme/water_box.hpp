// The system to simulate: the water of a file, repeated along each axis.
#pragma once

#include "gro.hpp"
#include "water.hpp"

namespace md {

// Throws InputError unless the frame is three-site water. Joins molecules that the box boundary splits,
// and moves each so that its oxygen is in the box.
void prepare_water(GroFrame& frame, const std::string& path);
// After that, for dynamics. Throws InputError if a molecule cannot be made rigid.
void check_shapes(const GroFrame& frame, const std::string& path);

class WaterBox {
 public:
  // `unit` has been through prepare_water(). `temperature` and `seed` serve if it has no velocities.
  WaterBox(GroFrame unit, Vec3i copies, double temperature, std::uint64_t seed);

  const GroFrame& unit() const { return unit_; }
  Vec3d box() const { return {unit_.box.x * copies_.x, unit_.box.y * copies_.y, unit_.box.z * copies_.z}; }
  std::int64_t molecules() const { return unit_molecules() * copies_.x * copies_.y * copies_.z; }
  std::int64_t atoms() const { return molecules() * atoms_per_molecule; }
  // No hydrogen is ever further than this from its oxygen.
  double molecule_radius() const { return radius_; }

  // Molecules are numbered in file order, copy after copy, with the copies along z changing fastest.
  Triple<double> position(std::int64_t molecule) const;
  Triple<double> velocity(std::int64_t molecule) const;
  const GroAtom& original(std::int64_t molecule, int atom) const;

 private:
  std::int64_t unit_molecules() const { return std::ssize(unit_.atoms) / atoms_per_molecule; }

  GroFrame unit_;
  Vec3i copies_;
  double temperature_;
  std::uint64_t seed_;
  double radius_ = oh_distance;
};

}  // namespace md
