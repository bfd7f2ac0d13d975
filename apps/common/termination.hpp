// Lets a job end in good order when a scheduler, a terminal or a user sends it a signal.
#pragma once

#include <halocline/plan/all_reduce.hpp>

#include <string>

namespace common {

/// From its construction on, the signals that ask a process to end no longer end it: SIGTERM, SIGINT,
/// SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU, SIGALRM and SIGPIPE.
class Termination {
 public:
  /// What at least one process asks for.
  struct Requests {
    bool stop = false;  ///< it has had a signal
    bool save = false;
  };

  /// Collective.
  explicit Termination(const halocline::Communicator& comm);

  /// Collective. Each process has a clock of its own, so the wish to save now and then is agreed on here too.
  Requests poll(bool wants_to_save = false);

  /// The signal that the last poll() found, the same on all processes, or 0.
  [[nodiscard]] int signal() const { return signal_; }

 private:
  halocline::Communicator host_;
  halocline::AllReduce<int> any_;
  int signal_ = 0;
};

/// Such as "SIGTERM", for a signal that Termination catches.
std::string signal_name(int signal);

/// The status that a shell reports for a program which `signal` has ended.
constexpr int status_after(int signal) { return 128 + signal; }

}  // namespace common
