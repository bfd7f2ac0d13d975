// Velocity Verlet for rigid water, at constant energy.
#pragma once

#include "molecules.hpp"

namespace md {

// The first half of a step: half a kick, a drift, and SETTLE.
void kick_and_drift(Queue queue, Molecules& molecules, double time_step);

// The second half, with the new forces.
void kick(Queue queue, Molecules& molecules, double time_step);

// Adds the molecules that another rank held before to `total`, and makes `rank` the holder of all.
void count_arrivals(Queue queue, Molecules& molecules, int rank, unsigned long long* total);

// Adds the kinetic energy to the first term of `tally`.
void add_kinetic_energy(Queue queue, Molecules& molecules, Tally::Adder tally);

// Fills the first `owned_room` elements of the arrays that a Mesh takes.
void copy_for_mesh(Queue queue, Molecules& molecules, Triple<float>* coordinates, float* charges);

void add_mesh_forces(Queue queue, Molecules& molecules, const Triple<float>* mesh_forces);

}  // namespace md
