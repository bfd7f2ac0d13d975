// The SPC/E model. Units are nm, ps, u, e and kJ/mol.
#pragma once

#include "vec.hpp"

namespace md {

// One vector for each atom of a molecule, in the order O, H, H.
template <class T>
struct Triple {
  Vec<T> o, h1, h2;

  HALOCLINE_HOST_DEVICE Vec<T>& operator[](int atom) { return atom == 0 ? o : atom == 1 ? h1 : h2; }
  HALOCLINE_HOST_DEVICE Vec<T> operator[](int atom) const { return atom == 0 ? o : atom == 1 ? h1 : h2; }
  HALOCLINE_HOST_DEVICE Triple moved(Vec<T> by) const { return {o + by, h1 + by, h2 + by}; }
};

// The hydrogens as seen from their oxygen. A periodic shift leaves them alone.
template <class T>
struct Bonds {
  Vec<T> h1, h2;

  HALOCLINE_HOST_DEVICE Triple<T> atoms() const { return {{}, h1, h2}; }
};

HALOCLINE_HOST_DEVICE inline Bonds<double> bonds_of(const Triple<double>& x) {
  return {x.h1 - x.o, x.h2 - x.o};
}

inline constexpr int atoms_per_molecule = 3;
inline constexpr double coulomb_constant = 138.93545764438198;
inline constexpr double boltzmann_constant = 0.0083144626181532;

inline constexpr double hydrogen_charge = 0.4238;
inline constexpr double oxygen_charge = -2 * hydrogen_charge;
inline constexpr double oxygen_mass = 15.9994;
inline constexpr double hydrogen_mass = 1.008;
inline constexpr double molecule_mass = oxygen_mass + 2 * hydrogen_mass;
inline constexpr double oh_distance = 0.1;
inline constexpr double hh_distance = 0.1633;
// Lennard-Jones acts between oxygens only.
inline constexpr double lj_c6 = 0.0026173456;
inline constexpr double lj_c12 = 2.634129e-06;

HALOCLINE_HOST_DEVICE constexpr double charge_of(int atom) {
  return atom == 0 ? oxygen_charge : hydrogen_charge;
}
HALOCLINE_HOST_DEVICE constexpr double mass_of(int atom) { return atom == 0 ? oxygen_mass : hydrogen_mass; }

}  // namespace md
