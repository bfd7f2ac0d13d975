// The solver's command line.
#pragma once

#include <optional>
#include <string>

#include "common/command_line.hpp"
#include "jacobi/convergence.hpp"
#include "jacobi/problem.hpp"

namespace halocline::jacobi {

/// The flags that say what is solved. halocline-scaling has them too.
struct ProblemFlags {
  std::int64_t nx = 1024;
  std::int64_t ny = 1024;
  std::string equation = "poisson";
  std::string precision = "double";

  void add_to(examples::CommandLine& line);
  [[nodiscard]] Problem problem() const;
};

struct Options {
  ProblemFlags flags;
  std::int64_t iterations = 1000;
  double tolerance = -1;           ///< negative: not given
  double relative_tolerance = -1;  ///< negative: not given
  std::int64_t check_every = 1;
  int depth = 0;  ///< 0: chosen for the case
  int gpus_per_process = 1;
  std::string ranks;
  std::string rhs;
  std::string output;
  std::string plot;
  std::string norms;

  void add_to(examples::CommandLine& line);
  /// Takes the sizes that were not given from the right-hand side, and checks its shape against the others.
  void fit_to_rhs(const examples::CommandLine& line);
  /// The tolerances that were given, or the problem's default if neither was.
  [[nodiscard]] StopRule stop_rule() const;
  /// The blocks along y and x, from --ranks or chosen. Checks --depth against them.
  [[nodiscard]] Index<2> split(int count) const;
};

}  // namespace halocline::jacobi
