// Velocity Verlet for rigid water, at constant energy.
#pragma once

#include "queue.hpp"
#include "water.hpp"

namespace md {

// Arrays of one rank; the first `count` molecules of each are its own.
struct Motion {
  std::size_t count;
  Triple<double>* positions;
  Triple<double>* velocities;
  Triple<float>* forces;
};

// The first half of a step: half a kick, a drift, and SETTLE.
void kick_and_drift(Queue queue, Motion motion, double time_step);

// The second half, with the new forces.
void kick(Queue queue, Motion motion, double time_step);

// Adds the kinetic energy to the first term of `tally`.
void add_kinetic_energy(Queue queue, Motion motion, Tally::Adder tally);

// Single-precision coordinates for the mesh, atom by atom.
void copy_for_mesh(Queue queue, Motion motion, Vec3f* coordinates);

void add_mesh_forces(Queue queue, Motion motion, const Vec3f* mesh_forces);

}  // namespace md
