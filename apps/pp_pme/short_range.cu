#include "short_range.hpp"

#include <halocline/core/for_each.hpp>

namespace md {
namespace {

enum Term : std::uint8_t { coulomb_term, lennard_jones_term, virial_term, term_count };

constexpr double inverse_sqrt_pi = 0.56418958354775628695;
constexpr int atom_pairs = atoms_per_molecule * atoms_per_molecule;

// The molecules in the slots of the pair list.
struct Slots {
  PairList::View pairs;
  const hc::ParticleCounts* counts;
  std::int64_t room;
  Spot* oxygens;
  AlignedVec* arms;    // all first bonds, and then all second ones
  AlignedVec* forces;  // atom by atom likewise

  HALOCLINE_HOST_DEVICE bool has(std::int64_t slot) const { return slot < counts->owned + counts->ghosts; }
  HALOCLINE_HOST_DEVICE Bonds<float> bonds(std::int64_t slot) const {
    const AlignedVec first = arms[slot];
    const AlignedVec second = arms[room + slot];
    return {first.value, second.value};
  }
  HALOCLINE_HOST_DEVICE AlignedVec& force(std::int64_t slot, int atom) const {
    return forces[atom * room + slot];
  }
};

struct FillSlot {
  Slots slots;
  ShapePacking packing;
  const Packed* shapes;
  double units_per_nm;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t slot) const {
    if (!slots.has(slot)) return;
    const Packed shape = shapes[slots.pairs.molecules[slot]];
    slots.oxygens[slot] = slots.pairs.spots[slot] + Spot::at(packing.oxygen(shape), units_per_nm);
    slots.arms[slot] = {packing.bond(shape, 1).as<float>()};
    slots.arms[slots.room + slot] = {packing.bond(shape, 2).as<float>()};
    for (int atom = 0; atom < atoms_per_molecule; ++atom) slots.force(slot, atom) = {};
  }
};

// Gives an atom the force of its slot. An owned one also loses what the mesh adds between the atoms of one
// molecule and of each atom with itself. The two terms nearly cancel, hence double precision.
struct FinishAtom {
  Slots slots;
  const Bonds<double>* bonds;
  double beta;
  bool energies;
  Triple<float>* forces;
  Tally::Adder tally;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t item) const {
    const std::int64_t slot = item / atoms_per_molecule;
    const auto atom = static_cast<int>(item % atoms_per_molecule);
    if (!slots.has(slot)) return;
    const int molecule = slots.pairs.molecules[slot];
    Vec3f force = slots.force(slot, atom).value;
    if (slot < slots.counts->owned) force += within(bonds[molecule].atoms(), atom, item).as<float>();
    forces[molecule][atom] = force;
  }

  HALOCLINE_HOST_DEVICE Vec3d within(const Triple<double>& x, int a, std::int64_t item) const {
    Vec3d force;
    double energy = -coulomb_constant * beta * inverse_sqrt_pi * charge_of(a) * charge_of(a);
    double virial = 0;
    for (int later = 1; later < atoms_per_molecule; ++later) {
      const int b = (a + later) % atoms_per_molecule;
      const Vec3d apart = x[a] - x[b];
      const double r = length(apart);
      const double charges = coulomb_constant * charge_of(a) * charge_of(b);
      const double screened = std::erf(beta * r) / r;
      const double r_dot_f =
          charges * (2 * beta * inverse_sqrt_pi * std::exp(-beta * beta * r * r) - screened);
      force += (r_dot_f / (r * r)) * apart;
      energy -= charges * screened / 2;
      virial -= r_dot_f / 4;
    }
    if (energies) {
      tally.add(coulomb_term, item, energy);
      tally.add(virial_term, item, virial);
    }
    return force;
  }
};

HALOCLINE_HOST_DEVICE float inverse_sqrt(float value) {
#ifdef __CUDA_ARCH__
  // Unlike rsqrtf, it spends nothing on subnormal numbers.
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return 1 / std::sqrt(value);
#endif
}

struct PairConstants {
  MeshShare mesh;
  float nm_per_unit;
  float cutoff_squared;
  float to_unit;  // 2 over that
  float oxygen_reach_squared;
  float lj_scale;  // 0 turns Lennard-Jones off
  float lj_at_cutoff;
  float charges[atom_pairs];
};

// The pair kernel. A team shares the partners of one molecule.
template <bool Energies>
struct BetweenMolecules {
  PairConstants constants;
  Slots slots;
  Team team;
  Tally::Adder tally;

  // Turns the squared distances of the nine atom pairs into force over distance. It has no branch, so
  // that the CPU takes four pairs at once.
  HALOCLINE_HOST_DEVICE void coulomb(const float* r2, float* scale, ShortRangeSums& sums) const {
    float energy[atom_pairs];

#ifndef __CUDA_ARCH__
#pragma omp simd
#endif
    for (int p = 0; p < atom_pairs; ++p) {
      const float charges = r2[p] < constants.cutoff_squared ? constants.charges[p] : 0.0F;
      const float t = r2[p] * constants.to_unit - 1;
      const float inverse = inverse_sqrt(r2[p]);
      scale[p] = charges * (inverse * inverse * inverse - constants.mesh.force(t));
      if constexpr (Energies) energy[p] = charges * (inverse - constants.mesh.energy(t));
    }
    if constexpr (Energies) {
      for (int p = 0; p < atom_pairs; ++p) {
        sums.coulomb += energy[p];
        sums.coulomb_virial -= 0.5F * scale[p] * r2[p];
      }
    }
  }

  HALOCLINE_HOST_DEVICE float lennard_jones(float r2, ShortRangeSums& sums) const {
    const float on = r2 < constants.cutoff_squared ? constants.lj_scale : 0;
    const float inverse = inverse_sqrt(r2);
    const float inverse2 = inverse * inverse;
    const float inverse6 = inverse2 * inverse2 * inverse2;
    const float repulsion = static_cast<float>(lj_c12) * inverse6 * inverse6;
    const float dispersion = static_cast<float>(lj_c6) * inverse6;
    if constexpr (Energies) sums.lennard_jones += on * (repulsion - dispersion - constants.lj_at_cutoff);
    return on * (12 * repulsion - 6 * dispersion) * inverse2;
  }

  HALOCLINE_HOST_DEVICE void interact(Spot oxygen, const Bonds<float>& mine, int slot, Vec3f* on_mine,
                                      ShortRangeSums& sums) const {
    const Vec3f apart = constants.nm_per_unit * (oxygen - slots.oxygens[slot]);
    const Bonds<float> other = slots.bonds(slot);
    if (dot(apart, apart) > constants.oxygen_reach_squared) return;
    const Vec3f here[] = {apart, apart + mine.h1, apart + mine.h2};
    const Vec3f there[] = {{}, other.h1, other.h2};
    float r2[atom_pairs];
    for (int a = 0; a < atoms_per_molecule; ++a) {
      for (int b = 0; b < atoms_per_molecule; ++b)
        r2[a * atoms_per_molecule + b] = dot(here[a] - there[b], here[a] - there[b]);
    }
    float scale[atom_pairs];
    coulomb(r2, scale, sums);
    scale[0] += lennard_jones(r2[0], sums);
    for (int b = 0; b < atoms_per_molecule; ++b) {
      Vec3f on_other;
      for (int a = 0; a < atoms_per_molecule; ++a) {
        const Vec3f force = scale[a * atoms_per_molecule + b] * (here[a] - there[b]);
        on_mine[a] += force;
        on_other -= force;
      }
      if (r2[b] < constants.cutoff_squared || r2[3 + b] < constants.cutoff_squared ||
          r2[6 + b] < constants.cutoff_squared)
        add_to(slots.force(slot, b), on_other);
    }
  }

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t item) const {
    const std::int64_t slot = team.task(item);
    const int partners = slots.pairs.counts[slot];
    if (partners == 0) return;
    const int* const row = slots.pairs.partners + slot * slots.pairs.width;
    const Spot oxygen = slots.oxygens[slot];
    const Bonds<float> mine = slots.bonds(slot);
    Vec3f on_mine[atoms_per_molecule];
    ShortRangeSums sums;
    for (int k = team.lane(item); k < partners; k += team.lanes())
      interact(oxygen, mine, row[k], on_mine, sums);
    for (int a = 0; a < atoms_per_molecule; ++a) add_together(team.lanes(), slots.force(slot, a), on_mine[a]);
    if constexpr (Energies) {
      tally.add(coulomb_term, slot, sums.coulomb, team.lanes());
      tally.add(lennard_jones_term, slot, sums.lennard_jones, team.lanes());
      tally.add(virial_term, slot, sums.coulomb_virial, team.lanes());
    }
  }
};

PairConstants pair_constants(const MeshShare& mesh, double cutoff, double molecule_radius,
                             double units_per_nm, bool lennard_jones) {
  const double inverse6 = std::pow(cutoff, -6);
  PairConstants constants{mesh,
                          static_cast<float>(1 / units_per_nm),
                          static_cast<float>(cutoff * cutoff),
                          static_cast<float>(2 / (cutoff * cutoff)),
                          static_cast<float>(std::pow(cutoff + 2 * molecule_radius, 2)),
                          lennard_jones ? 1.0F : 0.0F,
                          static_cast<float>((lj_c12 * inverse6 - lj_c6) * inverse6),
                          {}};
  // Products of one rounded number, so that the molecules stay exactly neutral.
  const auto unit_product = static_cast<float>(coulomb_constant * hydrogen_charge * hydrogen_charge);
  for (int p = 0; p < atom_pairs; ++p) {
    const double multiple = charge_of(p / atoms_per_molecule) / hydrogen_charge *
                            charge_of(p % atoms_per_molecule) / hydrogen_charge;
    constants.charges[p] = unit_product * static_cast<float>(multiple);
  }
  return constants;
}

}  // namespace

ShortRange::ShortRange(Queue queue, double cutoff, double molecule_radius)
    : queue_(queue),
      cutoff_(cutoff),
      molecule_radius_(molecule_radius),
      beta_(ewald_beta(cutoff)),
      mesh_share_(fit_mesh_share(cutoff, beta_)),
      oxygens_(queue.device),
      arms_(queue.device),
      forces_(queue.device),
      tally_(queue.device, term_count) {}

void ShortRange::make_room(const Molecules& molecules) {
  oxygens_.resize(queue_.stream, molecules.room);
  arms_.resize(queue_.stream, 2 * molecules.room);
  forces_.resize(queue_.stream, atoms_per_molecule * molecules.room);
}

void ShortRange::compute(const PairList& pairs, Molecules& molecules, Wanted wanted) {
  const auto [device, stream] = queue_;
  const Tally::Adder tally = wanted.energies ? tally_.restart(queue_) : Tally::Adder{};
  const Slots slots{pairs.view(),    molecules.counts, static_cast<std::int64_t>(molecules.room),
                    oxygens_.data(), arms_.data(),     forces_.data()};
  hc::for_each(device, stream, molecules.room,
               FillSlot{slots, molecules.packing, molecules.shapes.data(), pairs.units_per_nm()});

  const PairConstants constants =
      pair_constants(mesh_share_, cutoff_, molecule_radius_, pairs.units_per_nm(), wanted.lennard_jones);
  const Team team(device, 16);
  const std::size_t items = team.items(molecules.owned_room);
  if (wanted.energies) {
    hc::for_each(device, stream, items, BetweenMolecules<true>{constants, slots, team, tally});
  } else {
    hc::for_each(device, stream, items, BetweenMolecules<false>{constants, slots, team, tally});
  }

  hc::for_each(
      device, stream, atoms_per_molecule * molecules.room,
      FinishAtom{slots, molecules.bonds.data(), beta_, wanted.energies, molecules.forces.data(), tally});
  if (wanted.energies) tally_.download(queue_);
}

ShortRangeSums ShortRange::sums() const {
  return {tally_.sum(coulomb_term), tally_.sum(lennard_jones_term), tally_.sum(virial_term)};
}

}  // namespace md
