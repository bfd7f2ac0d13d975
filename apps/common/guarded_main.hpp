// A main() that turns any failure into one message and status 1, without a signal or a hang.
#pragma once

#include <mpi.h>

#include <string>

#include "common/command_line.hpp"
#include "common/standard_output.hpp"

namespace common {

/// Lets the processes of a running job find out whether all of them failed, or only some.
class FailureReporter {
 public:
  explicit FailureReporter(std::string program);
  FailureReporter(const FailureReporter&) = delete;
  FailureReporter& operator=(const FailureReporter&) = delete;
  ~FailureReporter();

  /// Call in a catch block. If every process gets here, one prints and all return 1. Otherwise the
  /// others may be waiting for this one, so it prints and aborts the job.
  [[nodiscard]] int report() const;

 private:
  std::string program_;
  MPI_Comm comm_ = MPI_COMM_NULL;
};

/// Call in a catch block while MPI is not running. Returns 1.
int report_early_failure(const std::string& program);

/// Prints from the first process only, without starting MPI. Returns 0.
int print_once(const std::string& text);

/// Parses the command line, calls `start()` for a Runtime, and returns `body(runtime)`.
///
///     return guarded_main(line, argc, argv, [&] { return Runtime(argc, argv, {...}); },
///                         [&](Runtime& runtime) { ...; return 0; });
template <class Start, class Body>
int guarded_main(CommandLine& line, int argc, char** argv, Start start, Body body) {
  try {
    if (const std::string help = line.parse(argc, argv); !help.empty()) return print_once(help);
    if (line.json()) reserve_standard_output();
    auto runtime = start();
    const FailureReporter reporter(line.program());
    try {
      return body(runtime);
    } catch (...) {
      return reporter.report();
    }
  } catch (...) {
    return report_early_failure(line.program());
  }
}

}  // namespace common
