// Lets a job end in good order when its scheduler sends SIGTERM.
#pragma once

#include <halocline/exchange/all_reduce.hpp>

#include <csignal>

namespace halocline::examples {

/// The status that a shell reports for a program which SIGTERM has ended.
inline constexpr int terminated_status = 128 + SIGTERM;

/// From its construction on, SIGTERM no longer ends the process.
class Termination {
 public:
  /// Collective.
  explicit Termination(const Communicator& comm);

  /// Collective. Whether any process has had the signal.
  [[nodiscard]] bool requested();

 private:
  Communicator host_;
  AllReduce<int> any_;
};

}  // namespace halocline::examples
