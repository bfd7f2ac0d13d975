// The coordinator's own work: the settings, the files and the report.
#pragma once

#include "common/command_line.hpp"
#include "deflection.hpp"

namespace sweep {

struct Settings {
  explicit Settings(common::CommandLine& line);

  Table table;
  std::string output;
  std::string plot;
  bool compare_cpu = false;
};

// Why this process could not hold or write the result; empty if it can.
std::string objection_to(const Settings& settings);

struct Job {
  int workers;
  std::string device;
  std::string transport;
};

struct Timing {
  double compute_seconds = 0;  // of the slowest worker
  double seconds = 0;          // until the coordinator has everything
};

void present(const Settings& settings, const Job& job, Timing timing, halocline::Span<const double> angles,
             bool json);

}  // namespace sweep
