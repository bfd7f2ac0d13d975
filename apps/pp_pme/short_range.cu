#include "short_range.hpp"

#include <halocline/core/for_each.hpp>

namespace md {
namespace {

enum Term : std::uint8_t { coulomb_term, lennard_jones_term, virial_term, term_count };

constexpr double inverse_sqrt_pi = 0.56418958354775628695;
constexpr int atom_pairs = atoms_per_molecule * atoms_per_molecule;

// Takes out what the mesh adds between the atoms of one molecule and of each atom with itself. The two
// terms nearly cancel, hence double precision. The forces on ghosts begin at zero.
struct WithinMolecule {
  const hc::ParticleCounts* counts;
  const Bonds<double>* bonds;
  double beta;
  bool energies;
  Triple<float>* forces;
  Tally::Adder tally;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t i) const {
    if (i >= counts->owned) {
      forces[i] = {};
      return;
    }
    const Triple<double> x = bonds[i].atoms();
    Triple<double> force{};
    double energy = 0;
    double virial = 0;
    for (int a = 0; a < atoms_per_molecule; ++a) {
      const int b = (a + 1) % atoms_per_molecule;
      const Vec3d apart = x[a] - x[b];
      const double r = length(apart);
      const double charges = coulomb_constant * charge_of(a) * charge_of(b);
      const double screened = std::erf(beta * r) / r;
      const double r_dot_f =
          charges * (2 * beta * inverse_sqrt_pi * std::exp(-beta * beta * r * r) - screened);
      force[a] += (r_dot_f / (r * r)) * apart;
      force[b] -= (r_dot_f / (r * r)) * apart;
      energy -= charges * screened + coulomb_constant * beta * inverse_sqrt_pi * charge_of(a) * charge_of(a);
      virial -= r_dot_f / 2;
    }
    forces[i] = {force.o.as<float>(), force.h1.as<float>(), force.h2.as<float>()};
    if (!energies) return;
    tally.add(coulomb_term, i, energy);
    tally.add(virial_term, i, virial);
  }
};

HALOCLINE_HOST_DEVICE float inverse_sqrt(float value) {
#ifdef __CUDA_ARCH__
  return rsqrtf(value);
#else
  return 1 / std::sqrt(value);
#endif
}

struct PairConstants {
  MeshShare mesh;
  float cutoff_squared;
  float oxygen_reach_squared;
  float lj_scale;  // 0 turns Lennard-Jones off
  float lj_at_cutoff;
  float charges[atom_pairs];
};

// The pair kernel. `lanes` threads share the partners of one molecule.
template <bool Energies>
struct BetweenMolecules {
  PairConstants constants;
  PairList::View pairs;
  const Vec3d* oxygens;
  const Bonds<float>* arms;
  int lanes;
  Triple<float>* forces;
  Tally::Adder tally;

  // Turns the squared distances of the nine atom pairs into force over distance. It has no branch, so
  // that the CPU takes four pairs at once.
  HALOCLINE_HOST_DEVICE void coulomb(const float* r2, float* scale, ShortRangeSums& sums) const {
    float energy[atom_pairs];
    const float to_unit = 2 / constants.cutoff_squared;
#ifndef __CUDA_ARCH__
#pragma omp simd
#endif
    for (int p = 0; p < atom_pairs; ++p) {
      const float charges = constants.charges[p] * (r2[p] < constants.cutoff_squared ? 1.0F : 0.0F);
      const float t = r2[p] * to_unit - 1;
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
    const float inverse2 = 1 / r2;
    const float inverse6 = inverse2 * inverse2 * inverse2;
    const float repulsion = static_cast<float>(lj_c12) * inverse6 * inverse6;
    const float dispersion = static_cast<float>(lj_c6) * inverse6;
    if constexpr (Energies) sums.lennard_jones += on * (repulsion - dispersion - constants.lj_at_cutoff);
    return on * (12 * repulsion - 6 * dispersion) * inverse2;
  }

  HALOCLINE_HOST_DEVICE void interact(Vec3d oxygen, const Bonds<float>& mine, int j, Vec3f* on_mine,
                                      ShortRangeSums& sums) const {
    const Vec3f apart = (oxygen - oxygens[j]).as<float>();
    if (dot(apart, apart) > constants.oxygen_reach_squared) return;
    const Bonds<float> other = arms[j];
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
    Vec3f on_other[atoms_per_molecule];
    for (int a = 0; a < atoms_per_molecule; ++a) {
      for (int b = 0; b < atoms_per_molecule; ++b) {
        const Vec3f force = scale[a * atoms_per_molecule + b] * (here[a] - there[b]);
        on_mine[a] += force;
        on_other[b] -= force;
      }
    }
    for (int b = 0; b < atoms_per_molecule; ++b) add_to(forces[j][b], on_other[b]);
  }

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t item) const {
    const std::int64_t i = item / lanes;
    const int partners = pairs.counts[i];
    if (partners == 0) return;
    const Vec3d oxygen = oxygens[i];
    const Bonds<float> mine = arms[i];
    Vec3f on_mine[atoms_per_molecule];
    ShortRangeSums sums;
    for (std::int64_t k = item % lanes; k < partners; k += lanes) {
      interact(oxygen, mine, pairs.partners[i * pairs.width + k], on_mine, sums);
    }
    for (int a = 0; a < atoms_per_molecule; ++a) add_to(forces[i][a], on_mine[a]);
    if constexpr (Energies) {
      tally.add(coulomb_term, item, sums.coulomb);
      tally.add(lennard_jones_term, item, sums.lennard_jones);
      tally.add(virial_term, item, sums.coulomb_virial);
    }
  }
};

PairConstants pair_constants(const MeshShare& mesh, double cutoff, double molecule_radius,
                             bool lennard_jones) {
  const double inverse6 = std::pow(cutoff, -6);
  PairConstants constants{mesh,
                          static_cast<float>(cutoff * cutoff),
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
      tally_(queue.device, term_count) {}

void ShortRange::compute(const PairList& pairs, Molecules& molecules, Wanted wanted) {
  const auto [device, stream] = queue_;
  const Tally::Adder tally = wanted.energies ? tally_.restart(queue_) : Tally::Adder{};

  Triple<float>* const forces = molecules.forces.data();
  hc::for_each(
      device, stream, molecules.room,
      WithinMolecule{molecules.counts, molecules.bonds.data(), beta_, wanted.energies, forces, tally});

  const PairConstants constants =
      pair_constants(mesh_share_, cutoff_, molecule_radius_, wanted.lennard_jones);
  const int lanes = device.is_gpu() ? 16 : 1;
  const std::size_t items = molecules.owned_room * static_cast<std::size_t>(lanes);
  if (wanted.energies) {
    hc::for_each(device, stream, items,
                 BetweenMolecules<true>{constants, pairs.view(), molecules.oxygens.data(),
                                        molecules.arms.data(), lanes, forces, tally});
    tally_.download(queue_);
  } else {
    hc::for_each(device, stream, items,
                 BetweenMolecules<false>{constants, pairs.view(), molecules.oxygens.data(),
                                         molecules.arms.data(), lanes, forces, tally});
  }
}

ShortRangeSums ShortRange::sums() const {
  return {tally_.sum(coulomb_term), tally_.sum(lennard_jones_term), tally_.sum(virial_term)};
}

}  // namespace md
