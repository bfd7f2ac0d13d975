// Velocity Verlet for rigid water, at constant energy.
#pragma once

#include "molecules.hpp"

namespace md {

// What one launch does to each molecule, in this order.
struct Moves {
  const Triple<float>* mesh_forces = nullptr;  // are added to its forces
  bool ends_step = false;                      // half a kick with the new forces
  bool begins_step = false;                    // half a kick, a drift, and SETTLE
};

void integrate(Queue queue, Molecules& molecules, double time_step, Moves moves);

// Adds the molecules that another rank held before to `total`, and makes `rank` the holder of all.
void count_arrivals(Queue queue, Molecules& molecules, int rank, unsigned long long* total);

// Adds the kinetic energy to the first term of `tally`.
void add_kinetic_energy(Queue queue, Molecules& molecules, Tally::Adder tally);

// Fills the first `owned_room` elements of the arrays that a Mesh takes.
void copy_for_mesh(Queue queue, Molecules& molecules, Triple<float>* coordinates, float* charges);

}  // namespace md
