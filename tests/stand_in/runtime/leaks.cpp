#include "leaks.hpp"

#include "devices.hpp"
#include "nccl_calls.hpp"

#include <map>

namespace stand_in {
namespace {

auto& held = immortal<std::map<std::string, long>>();
auto& accepted = immortal<std::map<std::string, long>>();

void check_for_leaks() {
  std::string leaks;
  for (const auto& [kind, count] : held) {
    if (count > accepted[kind]) leaks += text(leaks.empty() ? "" : ", ", count - accepted[kind], " ", kind);
  }
  if (!leaks.empty()) fault("leak of ", leaks);
}

// Runs after the program's own static destructors and atexit functions.
[[gnu::destructor]] void check_at_exit() {
  const std::lock_guard lock(state_mutex);
  check_that_nccl_is_left();
  check_for_stray_contexts();
  if (variable("STAND_IN_LEAKS") == "1") check_for_leaks();
}

}  // namespace

void count_held(const std::string& kind, long change) { held[kind] += change; }

extern "C" void stand_in_accept_held() {
  const std::lock_guard lock(state_mutex);
  accepted = held;
}

extern "C" void stand_in_check_leaks() {
  const std::lock_guard lock(state_mutex);
  check_for_leaks();
}

}  // namespace stand_in
