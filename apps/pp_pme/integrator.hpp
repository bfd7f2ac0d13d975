// Velocity Verlet for rigid water, at constant energy.
#pragma once

#include "molecules.hpp"

namespace md {

// The first half of a step: half a kick, a drift, and SETTLE.
void kick_and_drift(Queue queue, Molecules& molecules, double time_step);

// The second half, with the new forces.
void kick(Queue queue, Molecules& molecules, double time_step);

// Moves each molecule as a whole, so that its oxygen is in the box.
void wrap_into_box(Queue queue, Molecules& molecules, Vec3d box);

// Adds the kinetic energy to the first term of `tally`.
void add_kinetic_energy(Queue queue, Molecules& molecules, Tally::Adder tally);

// Single-precision coordinates for the mesh, atom by atom.
void copy_for_mesh(Queue queue, Molecules& molecules, Vec3f* coordinates);

void add_mesh_forces(Queue queue, Molecules& molecules, const Vec3f* mesh_forces);

}  // namespace md
