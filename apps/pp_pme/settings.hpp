// The command line of halocline-pp-pme, and the limits that it is checked against.
#pragma once

#include "common/command_line.hpp"
#include "water_box.hpp"

namespace md {

struct Settings {
  explicit Settings(common::CommandLine& line);

  std::string input;
  int pme_ranks = 0;
  std::string order = "interleaved";
  double cutoff = 1.0;
  std::vector<int> grid;
  std::vector<int> copies{1, 1, 1};
  std::int64_t steps = 0;
  double time_step = 0.002;
  double skin = 0.15;
  int repartition_every = 0;
  int energies_every = 10;
  double temperature = 300;
  std::int64_t seed = 1;
  bool no_pipeline = false;
  std::string forces;
  std::string output;
  int decimals = 7;
};

// Whether the run replaces the state that it starts from with the next one.
bool continues_in_place(const Settings& settings);

// Reads the input, and throws if it does not go with the settings or an output cannot be written.
GroFrame read_input(const Settings& settings);

// What to simulate. The same on every rank.
struct Problem {
  Problem(const Settings& given, GroFrame unit);

  // Two molecules may interact while their oxygens are this close.
  double reach() const { return settings.cutoff + 2 * water.molecule_radius(); }
  // Roughly what one of `pp_ranks` allocates for particles, and what a rank with a mesh allocates for it.
  double particle_bytes(int pp_ranks) const;
  double mesh_bytes(int mesh_ranks) const;

  Settings settings;
  WaterBox water;
  Vec3i grid;
};

// Throws if flags describe random velocities that the run would not draw.
void check_random_start(const common::CommandLine& line, const Problem& problem);

}  // namespace md
