#include "integrator.hpp"

#include <halocline/core/for_each.hpp>

#include "settle.hpp"

namespace md {
namespace {

// What a kernel sees of the molecules.
struct Motion {
  explicit Motion(Molecules& molecules)
      : counts(molecules.counts),
        packing(molecules.packing),
        oxygens(molecules.oxygens.data()),
        bonds(molecules.bonds.data()),
        anchors(molecules.anchors.data()),
        shapes(molecules.shapes.data()),
        velocities(molecules.velocities.data()),
        forces(molecules.forces.data()) {}

  const hc::ParticleCounts* counts;
  ShapePacking packing;
  Vec3d* oxygens;
  Bonds<double>* bonds;
  Vec3d* anchors;
  Packed* shapes;
  Triple<double>* velocities;
  Triple<float>* forces;
};

HALOCLINE_HOST_DEVICE Triple<double> kicked(Triple<double> velocity, const Triple<float>& force,
                                            double time) {
  for (int atom = 0; atom < atoms_per_molecule; ++atom) {
    velocity[atom] += (time / mass_of(atom)) * force[atom].as<double>();
  }
  return velocity;
}

HALOCLINE_HOST_DEVICE void drift(const Motion& motion, std::int64_t i, const Triple<double>& velocity,
                                 double time_step) {
  const Triple<double> before = motion.bonds[i].atoms();
  Triple<double> after = before;
  for (int atom = 0; atom < atoms_per_molecule; ++atom) after[atom] += time_step * velocity[atom];
  after = settle(before, after);
  const Vec3d oxygen = motion.oxygens[i] + after.o;
  motion.shapes[i] = motion.packing.pack(oxygen - motion.anchors[i], bonds_of(after));
  motion.oxygens[i] = oxygen;
  motion.bonds[i] = bonds_of(after);
  for (int atom = 0; atom < atoms_per_molecule; ++atom)
    motion.velocities[i][atom] = (1 / time_step) * (after[atom] - before[atom]);
}

}  // namespace

void integrate(Queue queue, Molecules& molecules, double time_step, Moves moves) {
  const Motion motion(molecules);
  hc::for_each(queue.device, queue.stream, molecules.owned_room, [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    if (i >= motion.counts->owned) return;
    Triple<float> force = motion.forces[i];
    if (moves.mesh_forces != nullptr) {
      for (int atom = 0; atom < atoms_per_molecule; ++atom)
        force[atom] += ForcePacking::unpack(moves.mesh_forces[i].words[atom]);
      motion.forces[i] = force;
    }
    // Between two half kicks the bonds may stretch, since SETTLE takes that out as well.
    const int half_kicks = (moves.ends_step ? 1 : 0) + (moves.begins_step ? 1 : 0);
    const Triple<double> velocity = kicked(motion.velocities[i], force, half_kicks * time_step / 2);
    if (moves.begins_step) {
      drift(motion, i, velocity, time_step);
    } else if (moves.ends_step) {
      motion.velocities[i] = rigid_velocities(motion.bonds[i].atoms(), velocity);
    }
  });
}

void settle_in(Queue queue, Molecules& molecules, int rank, unsigned long long* total) {
  const Motion motion(molecules);
  int* const holders = molecules.holders.data();
  hc::for_each(queue.device, queue.stream, molecules.owned_room, [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    if (i >= motion.counts->owned) return;
    motion.anchors[i] = motion.oxygens[i];
    motion.shapes[i] = motion.packing.pack({}, motion.bonds[i]);
    if (holders[i] != rank && holders[i] != no_holder) add_to(*total, 1ULL);
    holders[i] = rank;
  });
}

void add_kinetic_energy(Queue queue, Molecules& molecules, Tally::Adder tally) {
  const Motion motion(molecules);
  hc::for_each(queue.device, queue.stream, molecules.owned_room, [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    if (i >= motion.counts->owned) return;
    const Triple<double> v = motion.velocities[i];
    tally.add(0, i, (oxygen_mass * dot(v.o, v.o) + hydrogen_mass * (dot(v.h1, v.h1) + dot(v.h2, v.h2))) / 2);
  });
}

void copy_for_mesh(Queue queue, Molecules& molecules, ShapePacking packing, Packed* coordinates,
                   Presence* presences) {
  const Motion motion(molecules);
  hc::for_each(queue.device, queue.stream, molecules.owned_room, [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    const bool exists = i < motion.counts->owned;
    presences[i] = exists ? 1 : 0;
    if (exists) coordinates[i] = packing.pack(motion.oxygens[i], motion.bonds[i]);
  });
}

}  // namespace md
