#include "integrator.hpp"

#include <halocline/core/for_each.hpp>

#include "settle.hpp"

namespace md {
namespace {

// What a kernel sees of the molecules.
struct Motion {
  explicit Motion(Molecules& molecules)
      : positions(molecules.positions.data()),
        velocities(molecules.velocities.data()),
        forces(molecules.forces.data()) {}

  Triple<double>* positions;
  Triple<double>* velocities;
  Triple<float>* forces;
};

HALOCLINE_HOST_DEVICE Triple<double> kicked(const Motion& motion, std::int64_t i, double time) {
  Triple<double> velocity = motion.velocities[i];
  for (int atom = 0; atom < atoms_per_molecule; ++atom) {
    velocity[atom] += (time / mass_of(atom)) * motion.forces[i][atom].as<double>();
  }
  return velocity;
}

}  // namespace

void kick_and_drift(Queue queue, Molecules& molecules, double time_step) {
  const Motion motion(molecules);
  hc::for_each(queue.device, queue.stream, molecules.owned(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    const Triple<double> before = motion.positions[i];
    const Triple<double> velocity = kicked(motion, i, time_step / 2);
    Triple<double> after = before;
    for (int atom = 0; atom < atoms_per_molecule; ++atom) after[atom] += time_step * velocity[atom];
    after = settle(before, after);
    motion.positions[i] = after;
    for (int atom = 0; atom < atoms_per_molecule; ++atom) {
      motion.velocities[i][atom] = (1 / time_step) * (after[atom] - before[atom]);
    }
  });
}

void kick(Queue queue, Molecules& molecules, double time_step) {
  const Motion motion(molecules);
  hc::for_each(queue.device, queue.stream, molecules.owned(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    motion.velocities[i] = rigid_velocities(motion.positions[i], kicked(motion, i, time_step / 2));
  });
}

void wrap_into_box(Queue queue, Molecules& molecules, Vec3d box) {
  Triple<double>* const positions = molecules.positions.data();
  hc::for_each(queue.device, queue.stream, molecules.owned(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    positions[i] = positions[i].moved(Vec3d{} - image_of(positions[i].o, box));
  });
}

void add_kinetic_energy(Queue queue, Molecules& molecules, Tally::Adder tally) {
  const Motion motion(molecules);
  hc::for_each(queue.device, queue.stream, molecules.owned(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    const Triple<double> v = motion.velocities[i];
    tally.add(0, i, (oxygen_mass * dot(v.o, v.o) + hydrogen_mass * (dot(v.h1, v.h1) + dot(v.h2, v.h2))) / 2);
  });
}

void copy_for_mesh(Queue queue, Molecules& molecules, Vec3f* coordinates) {
  const Motion motion(molecules);
  hc::for_each(queue.device, queue.stream, molecules.owned(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    for (int atom = 0; atom < atoms_per_molecule; ++atom) {
      coordinates[i * atoms_per_molecule + atom] = motion.positions[i][atom].as<float>();
    }
  });
}

void add_mesh_forces(Queue queue, Molecules& molecules, const Vec3f* mesh_forces) {
  const Motion motion(molecules);
  hc::for_each(queue.device, queue.stream, molecules.owned(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    for (int atom = 0; atom < atoms_per_molecule; ++atom) {
      motion.forces[i][atom] += mesh_forces[i * atoms_per_molecule + atom];
    }
  });
}

}  // namespace md
