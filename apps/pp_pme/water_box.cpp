#include "water_box.hpp"

#include <algorithm>
#include <cctype>
#include <numbers>
#include <utility>

#include "common/text.hpp"

namespace md {
namespace {

// Wide enough for every three-site model and for flexible water.
constexpr double shortest_bond = 0.07;
constexpr double longest_bond = 0.13;

char element_of(const GroAtom& atom) {
  for (const unsigned char c : atom.name()) {
    if (std::isalpha(c) != 0) return static_cast<char>(std::toupper(c));
  }
  return '?';
}

void check_names(const GroFrame& frame, const std::string& path) {
  using common::cat;
  for (std::size_t index = 0; index < frame.atoms.size(); ++index) {
    const GroAtom& atom = frame.atoms[index];
    const std::size_t site = index % atoms_per_molecule;
    if (element_of(atom) == (site == 0 ? 'O' : 'H') && atom.residue() == frame.atoms[index - site].residue())
      continue;
    const bool virtual_site =
        atom.name().starts_with("MW") || atom.name().starts_with("LP") || atom.name().starts_with("EP");
    throw InputError(
        path, GroFrame::line_of(index),
        cat("found atom '", atom.name(), "' of residue '", atom.residue(), "'",
            virtual_site ? ", a site of four- or five-site water," : "", " where ",
            site == 0 ? "the oxygen" : "a hydrogen",
            " of a water molecule should be; only three-site water in the order O, H, H is supported"));
  }
  if (frame.atoms.size() % atoms_per_molecule != 0) {
    throw InputError(path, frame.box_line() - 1, "the last water molecule lacks a hydrogen");
  }
}

// Uniform in (0, 1) and a function of its arguments alone, so that every rank layout starts alike.
double uniform(std::uint64_t seed, std::uint64_t counter) {
  std::uint64_t bits = seed * 0xd1342543de82ef95U + (counter + 1) * 0x9e3779b97f4a7c15U;  // SplitMix64
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return (static_cast<double>((bits ^ (bits >> 31U)) >> 12U) + 0.5) * 0x1p-52;
}

double gaussian(std::uint64_t seed, std::uint64_t counter) {
  return std::sqrt(-2 * std::log(uniform(seed, 2 * counter))) *
         std::cos(2 * std::numbers::pi * uniform(seed, 2 * counter + 1));
}

}  // namespace

void prepare_water(GroFrame& frame, const std::string& path) {
  using common::cat;
  check_names(frame, path);
  for (std::size_t first = 0; first < frame.atoms.size(); first += atoms_per_molecule) {
    Vec3d& oxygen = frame.atoms[first].position;
    oxygen -= image_of(oxygen, frame.box);
    for (const std::size_t index : {first + 1, first + 2}) {
      Vec3d& hydrogen = frame.atoms[index].position;
      hydrogen -= image_of(hydrogen - oxygen + 0.5 * frame.box, frame.box);
      const double bond = length(hydrogen - oxygen);
      if (bond >= shortest_bond && bond <= longest_bond) continue;
      throw InputError(path, GroFrame::line_of(index),
                       cat("this hydrogen is ", bond, " nm from its oxygen; a bond in water is ",
                           shortest_bond, " to ", longest_bond, " nm"));
    }
    if (length(frame.atoms[first + 1].position - frame.atoms[first + 2].position) < shortest_bond) {
      throw InputError(path, GroFrame::line_of(first + 2), "the two hydrogens of this molecule overlap");
    }
  }
}

void check_shapes(const GroFrame& frame, const std::string& path) {
  for (std::size_t first = 0; first < frame.atoms.size(); first += atoms_per_molecule) {
    const Triple<double> x{frame.atoms[first].position, frame.atoms[first + 1].position,
                           frame.atoms[first + 2].position};
    if (length(cross(unit(x.h1 - x.o), unit(x.h2 - x.o))) > 1e-6) continue;
    throw InputError(
        path, GroFrame::line_of(first),
        "the atoms of this molecule lie on one line, so dynamics cannot give it the shape of water");
  }
}

WaterBox::WaterBox(GroFrame unit, Vec3i copies, double temperature, std::uint64_t seed)
    : unit_(std::move(unit)), copies_(copies), temperature_(temperature), seed_(seed) {
  for (std::size_t index = 0; index < unit_.atoms.size(); ++index) {
    const Vec3d oxygen = unit_.atoms[index - index % atoms_per_molecule].position;
    radius_ = std::max(radius_, length(unit_.atoms[index].position - oxygen));
  }
}

const GroAtom& WaterBox::original(std::int64_t molecule, int atom) const {
  return unit_.atoms[static_cast<std::size_t>(molecule % unit_molecules() * atoms_per_molecule + atom)];
}

Triple<double> WaterBox::position(std::int64_t molecule) const {
  std::int64_t copy = molecule / unit_molecules();
  Vec3d offset;
  for (int axis = 2; axis >= 0; --axis) {
    offset[axis] = unit_.box[axis] * static_cast<double>(copy % copies_[axis]);
    copy /= copies_[axis];
  }
  Triple<double> result;
  for (int atom = 0; atom < atoms_per_molecule; ++atom)
    result[atom] = original(molecule, atom).position + offset;
  return result;
}

Triple<double> WaterBox::velocity(std::int64_t molecule) const {
  Triple<double> result;
  auto counter = static_cast<std::uint64_t>(molecule) * atoms_per_molecule * 3;
  for (int atom = 0; atom < atoms_per_molecule; ++atom) {
    result[atom] = original(molecule, atom).velocity;
    if (unit_.has_velocities) continue;
    const double spread = std::sqrt(boltzmann_constant * temperature_ / mass_of(atom));
    for (int axis = 0; axis < 3; ++axis) result[atom][axis] = spread * gaussian(seed_, counter++);
  }
  return result;
}

}  // namespace md
