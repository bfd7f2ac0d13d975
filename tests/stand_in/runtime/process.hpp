// What all parts of the stand-in share: its one lock, its variables, and how it fails a run.
#pragma once

#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace stand_in {

// Guards all state. Every call holds it from start to end, except during nap().
inline std::mutex state_mutex;

// Lets other threads in for a moment.
void nap(int microseconds = 50);

double seconds_now();

// A variable of the environment; empty if it is not set.
std::string variable(const char* name);
// The entries of a variable that is a list with commas.
std::vector<std::string> entries(const char* name);

// The rank of this process, as the launcher gives it.
int process_rank();

template <class... Pieces>
std::string text(const Pieces&... pieces) {
  std::ostringstream out;
  (out << ... << pieces);
  return out.str();
}

// Ends the process at once, for a mistake that real hardware might let pass or punish much later.
[[noreturn]] void fail_run(const std::string& reason);

template <class... Pieces>
[[noreturn]] void fault(const Pieces&... pieces) {
  fail_run(text(pieces...));
}

// An object that is never destroyed, since other threads may still call in while the process exits.
template <class T>
T& immortal() {
  return *new T();
}

}  // namespace stand_in
