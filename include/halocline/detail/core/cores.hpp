// The cores on which a thread may run.
#pragma once

#include <sched.h>
#include <sys/resource.h>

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

// For a thread that polls. The scheduler often starts or wakes it on the core of another such thread, and
// takes tens of milliseconds to part them, in which each waits out the other's turn.
class CoreSeeker {
 public:
  // Lets other threads run. If one has run on this core since the last call, moves to another core.
  void move_if_crowded() {
    sched_yield();
    if (count_interruptions() == interruptions_) return;
    const Cores all = Cores::of_thread();
    Cores others = all;
    CPU_CLR(sched_getcpu(), &others.set);
    if (sched_setaffinity(0, sizeof others.set, &others.set) == 0)
      sched_setaffinity(0, sizeof all.set, &all.set);
    interruptions_ = count_interruptions();
  }

 private:
  static long count_interruptions() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
  }

  long interruptions_ = count_interruptions();
};

}  // namespace halocline::detail
