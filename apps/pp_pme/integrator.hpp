// Velocity Verlet for rigid water, at constant energy.
#pragma once

#include "molecules.hpp"

namespace md {

// What one launch does to each molecule, in this order.
struct Moves {
  const Packed* mesh_forces = nullptr;  // are added to its forces
  bool ends_step = false;               // half a kick with the new forces
  bool begins_step = false;             // half a kick, a drift, and SETTLE
};

void integrate(Queue queue, Molecules& molecules, double time_step, Moves moves);

// After a rebuild. Anchors the molecules, makes `rank` their holder, and adds those that another held to
// `total`.
void settle_in(Queue queue, Molecules& molecules, int rank, unsigned long long* total);

// Adds the kinetic energy to the first term of `tally`.
void add_kinetic_energy(Queue queue, Molecules& molecules, Tally::Adder tally);

// Fills the first `owned_room` elements of the arrays that a Mesh takes.
void copy_for_mesh(Queue queue, Molecules& molecules, ShapePacking packing, Packed* coordinates,
                   Presence* presences);

}  // namespace md
