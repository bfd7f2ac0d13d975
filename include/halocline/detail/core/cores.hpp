// The cores on which a thread may run.
#pragma once

#include <sched.h>

namespace halocline::detail {

// Hardware threads count as cores.
struct Cores {
  cpu_set_t set;

  // All that the set can hold, on a host with more than that.
  static Cores of_thread() {
    Cores cores{};
    if (sched_getaffinity(0, sizeof cores.set, &cores.set) != 0)
      __builtin_memset(&cores.set, 0xff, sizeof cores.set);
    return cores;
  }

  [[nodiscard]] int count() const { return CPU_COUNT(&set); }

  [[nodiscard]] bool meets(Cores other) const {
    CPU_AND(&other.set, &other.set, &set);
    return other.count() > 0;
  }
};

}  // namespace halocline::detail
