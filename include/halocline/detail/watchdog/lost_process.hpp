// Whether a process of this node that has fallen silent will stay so. Silence alone proves nothing: its
// watchdog may be held up inside CUDA, or a debugger may have it at a breakpoint.
#pragma once

#include <halocline/detail/core/text.hpp>
#include <halocline/detail/watchdog/node_status.hpp>

#include <cerrno>
#include <cstdio>

namespace halocline::detail {

// The state's letter in /proc/PID/stat: 'X' if there is no such process, and '?' if it cannot be read.
inline char state_of_process(int pid) {
  std::FILE* const file = std::fopen(cat("/proc/", pid, "/stat").c_str(), "re");
  if (file == nullptr) return errno == ENOENT ? 'X' : '?';
  char text[128] = "";
  const std::string_view line(text, std::fread(text, 1, sizeof text, file));
  std::fclose(file);
  const std::size_t end_of_name = line.rfind(") ");
  return end_of_name < line.size() && end_of_name + 2 < line.size() ? line[end_of_name + 2] : '?';
}

// `own` is this process. With a `timeout` from the user, a stopped process has that long to go on.
inline bool is_lost(const ProcessStatus& process, const ProcessStatus& own, double now, double timeout) {
  constexpr double dead_after = 2;
  constexpr double stopped_after = 20;  // a scheduler does not suspend all processes at the same instant
  constexpr double unseen_after = 120;  // in another container, where only the silence can tell
  const double silence = process.silence(now);
  if (silence < dead_after) return false;
  const bool is_visible = own.pid_namespace != 0 && process.pid_namespace == own.pid_namespace;
  const char state = is_visible ? state_of_process(process.pid) : '?';
  if (state == 'X' || state == 'Z') return true;
  return timeout == no_timeout &&
         ((state == 'T' && silence >= stopped_after) || (state == '?' && silence >= unseen_after));
}

}  // namespace halocline::detail
