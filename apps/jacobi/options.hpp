// The solver's command line.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/command_line.hpp"
#include "jacobi/convergence.hpp"
#include "jacobi/inputs.hpp"

namespace jacobi {

/// The flags that say what is solved. halocline-scaling has them too.
struct ProblemFlags {
  std::int64_t nx = 1024;
  std::int64_t ny = 1024;
  std::string equation = "poisson";
  std::string precision = "double";

  void add_to(common::CommandLine& line);
  [[nodiscard]] Problem problem() const;
};

struct Options {
  ProblemFlags flags;
  std::vector<double> size{1, 1};  ///< along x and y
  std::string method = "jacobi";
  std::int64_t iterations = 1000;
  double tolerance = -1;           ///< negative: not given
  double relative_tolerance = -1;  ///< negative: not given
  std::int64_t check_every = 1;
  int depth = 0;  ///< 0: chosen for the case
  int gpus_per_process = 1;
  std::string ranks;
  std::array<std::string, input_count> inputs;
  std::string output;
  std::string plot;
  std::string norms;
  std::string checkpoint;
  std::int64_t checkpoint_every = 0;  ///< 0: at no particular iteration
  double checkpoint_seconds = 180;

  void add_to(common::CommandLine& line);
  /// Refuses flags that do not go together.
  void check(const common::CommandLine& line) const;
  /// Takes the sizes that were not given from the input files, and checks their shapes.
  void fit_to_inputs(const common::CommandLine& line);
  [[nodiscard]] Problem problem() const;
  [[nodiscard]] bool multigrid() const { return method == "multigrid"; }
  /// Whether --output is the file of --initial.
  [[nodiscard]] bool continues_in_place() const;
  /// The tolerances that were given, or the problem's default if neither was.
  [[nodiscard]] StopRule stop_rule() const;
  /// The blocks along y and x, from --ranks or chosen. Checks --depth against them.
  [[nodiscard]] hc::Index<2> split(int count) const;
};

}  // namespace jacobi
