// The way of the molecules into the ranks at the start, and back into file order at the end.
#pragma once

#include <halocline/particles/migration.hpp>

#include "common/text.hpp"
#include "molecules.hpp"
#include "outcome.hpp"
#include "settle.hpp"

namespace md {

// Each rank starts with a block of the file; the first migration takes the molecules to their domains. A
// single point keeps the coordinates as they are, and dynamics makes the molecules rigid first.
inline void load_share(Queue queue, const Problem& problem, int rank, int ranks, Molecules& molecules) {
  const WaterBox& water = problem.water;
  std::vector<std::int64_t> ids;
  std::vector<Triple<double>> positions;
  std::vector<Triple<double>> velocities;
  for (std::int64_t id = water.molecules() * rank / ranks; id < water.molecules() * (rank + 1) / ranks;
       ++id) {
    ids.push_back(id);
    Triple<double>& x = positions.emplace_back(water.position(id));
    Triple<double>& v = velocities.emplace_back(water.velocity(id));
    if (problem.settings.steps == 0) continue;
    x = settle(x, x);
    v = rigid_velocities(x, v);
  }
  molecules.ids.assign(queue.stream, ids);
  molecules.positions.assign(queue.stream, positions);
  molecules.velocities.assign(queue.stream, velocities);
}

// Collective over `host`, the PP ranks on the CPU. Fills in the molecules of rank 0's outcome.
inline void collect(const hc::Communicator& host, Queue queue, const Problem& problem,
                    const Molecules& molecules, Outcome& outcome) {
  const std::vector<int> to_first_rank(molecules.owned(), 0);
  hc::Migration<std::int64_t, Triple<double>, Triple<double>, Triple<float>> gather(host, to_first_rank,
                                                                                    {.name = "output"});
  std::vector<std::int64_t> ids(gather.size());
  std::vector<Triple<double>> positions(gather.size());
  std::vector<Triple<double>> velocities(gather.size());
  std::vector<Triple<float>> forces(gather.size());
  std::vector<Triple<float>> own_forces = molecules.forces.to_host(queue.stream);
  own_forces.resize(molecules.owned());  // without the ghosts
  gather.exchange(hc::Stream(), molecules.ids.to_host(queue.stream),
                  molecules.positions.to_host(queue.stream), molecules.velocities.to_host(queue.stream),
                  own_forces, ids, positions, velocities, forces);

  std::vector<bool> seen(ids.size());
  outcome.positions.resize(ids.size());
  outcome.velocities.resize(ids.size());
  outcome.coulomb_forces.resize(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto id = static_cast<std::size_t>(ids[i]);
    if (seen.at(id)) throw hc::Error(common::cat("molecule ", id, " is there twice"));
    seen[id] = true;
    outcome.positions[id] = positions[i].moved(Vec3d{} - image_of(positions[i].o, problem.water.box()));
    outcome.velocities[id] = velocities[i];
    outcome.coulomb_forces[id] = forces[i];
  }
}

}  // namespace md
