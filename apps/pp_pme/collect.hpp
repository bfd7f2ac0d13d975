// The way of the molecules into the ranks at the start, and back into file order at the end.
#pragma once

#include <halocline/particles/migration.hpp>

#include "common/text.hpp"
#include "molecules.hpp"
#include "outcome.hpp"
#include "settle.hpp"

namespace md {

// Each rank starts with a block of the file; the first rebuild takes the molecules to their domains. A
// single point keeps the coordinates as they are, and dynamics makes the molecules rigid first.
inline void load_share(Queue queue, const Problem& problem, int rank, int ranks, Molecules& molecules) {
  const WaterBox& water = problem.water;
  std::vector<std::int64_t> ids;
  std::vector<Vec3d> oxygens;
  std::vector<Bonds<double>> bonds;

  std::vector<Triple<double>> velocities;
  for (std::int64_t id = water.molecules() * rank / ranks; id < water.molecules() * (rank + 1) / ranks;
       ++id) {
    Triple<double> x = water.position(id);
    Triple<double> v = water.velocity(id);
    if (problem.settings.steps > 0) {
      x = settle(x, x);
      v = rigid_velocities(x, v);
    }
    ids.push_back(id);
    oxygens.push_back(x.o);
    bonds.push_back(bonds_of(x));

    velocities.push_back(v);
  }
  molecules.ids.assign(queue.stream, ids);
  molecules.holders.assign(queue.stream, std::vector(ids.size(), no_holder));
  molecules.oxygens.assign(queue.stream, oxygens);
  molecules.bonds.assign(queue.stream, bonds);

  molecules.velocities.assign(queue.stream, velocities);
}

// Collective over `host`, the PP ranks on the CPU. Fills in the molecules of rank 0's outcome.
inline void collect(const hc::Communicator& host, Queue queue, const Problem& problem,
                    const Molecules& molecules, std::size_t owned, Outcome& outcome) {
  const auto own = [&](const auto& buffer) {
    auto values = buffer.to_host(queue.stream);
    values.resize(owned);
    return values;
  };
  hc::Migration<std::int64_t, Vec3d, Bonds<double>, Triple<double>, Triple<float>> gather(
      host, std::vector(owned, 0), {.name = "output"});
  std::vector<std::int64_t> ids(gather.size());
  std::vector<Vec3d> oxygens(gather.size());
  std::vector<Bonds<double>> bonds(gather.size());
  std::vector<Triple<double>> velocities(gather.size());
  std::vector<Triple<float>> forces(gather.size());
  gather.exchange(hc::Stream(), own(molecules.ids), own(molecules.oxygens), own(molecules.bonds),
                  own(molecules.velocities), own(molecules.forces), ids, oxygens, bonds, velocities, forces);

  std::vector<bool> seen(ids.size());
  outcome.positions.resize(ids.size());
  outcome.velocities.resize(ids.size());
  outcome.coulomb_forces.resize(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto id = static_cast<std::size_t>(ids[i]);
    if (seen.at(id)) throw hc::Error(common::cat("molecule ", id, " is there twice"));
    seen[id] = true;
    outcome.positions[id] = bonds[i].atoms().moved(oxygens[i] - image_of(oxygens[i], problem.water.box()));
    outcome.velocities[id] = velocities[i];
    outcome.coulomb_forces[id] = forces[i];
  }
}

}  // namespace md
