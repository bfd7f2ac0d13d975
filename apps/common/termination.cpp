#include "common/termination.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <utility>
#include <vector>

namespace common {
namespace {

// SIGPIPE is here because Ctrl-C also ends the `tee` that the progress is written to. SIGTERM comes last, so
// a process that is seen to catch it catches them all.
constexpr std::array<std::pair<int, const char*>, 8> caught{{{SIGINT, "SIGINT"},
                                                             {SIGHUP, "SIGHUP"},
                                                             {SIGUSR1, "SIGUSR1"},
                                                             {SIGUSR2, "SIGUSR2"},
                                                             {SIGXCPU, "SIGXCPU"},
                                                             {SIGALRM, "SIGALRM"},
                                                             {SIGPIPE, "SIGPIPE"},
                                                             {SIGTERM, "SIGTERM"}}};

std::atomic<int> first_signal = 0;
bool under_nohup = false;

bool is_ignored(int signal) {
  struct sigaction action = {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

// UCX puts a handler of its own on SIGHUP as it is loaded, so this has to run before any shared library does.
void look_for_nohup(int, char**, char**) { under_nohup = is_ignored(SIGHUP); }
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto before_libraries = &look_for_nohup;

void note(int signal) {
  int none = 0;
  first_signal.compare_exchange_strong(none, signal);
}

}  // namespace

// A plan, and not MPI_Allreduce, because the watchdog looks after its wait.
Termination::Termination(const halocline::Communicator& comm)
    : host_(comm.on_host()), any_(host_, 2, halocline::Op::max, {.name = "signals"}) {
  for (const auto& [signal, name] : caught) {
    const bool harmless = (signal == SIGHUP && under_nohup) || (signal == SIGPIPE && is_ignored(SIGPIPE));
    std::signal(signal, harmless ? SIG_IGN : note);
  }
}

Termination::Requests Termination::poll(bool wants_to_save) {
  std::vector wishes(host_.local_size(), std::array{first_signal.load(), wants_to_save ? 1 : 0});
  any_.run(std::vector<halocline::Stream>(wishes.size()), wishes, wishes);
  signal_ = wishes[0][0];
  return {.stop = signal_ != 0, .save = wishes[0][1] != 0};
}

std::string signal_name(int signal) {
  for (const auto& [number, name] : caught) {
    if (number == signal) return name;
  }
  return "a signal";
}

}  // namespace common
