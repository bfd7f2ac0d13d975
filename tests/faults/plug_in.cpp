// Part of a program. It is built into two shared libraries that hide their symbols, and plug_in_host.cpp
// loads both.
#include <halocline/halocline.hpp>

namespace hc = halocline;

#define EXPORTED extern "C" __attribute__((visibility("default")))

// Returns whether it was made.
EXPORTED int make_runtime() {
  try {
    static const hc::Runtime runtime({.device = hc::DeviceKind::cpu, .gpus_per_process = 3});
    return 1;
  } catch (const hc::UsageError&) {
    return 0;
  }
}

// -1 once the job has failed.
EXPORTED int count_local_ranks() {
  try {
    return hc::Communicator(MPI_COMM_SELF).local_size();
  } catch (const hc::TimeoutError&) {
    return -1;
  }
}

// Process 0 waits for a process that does not come. Returns whether that ended in a timeout.
EXPORTED int time_out() {
  try {
    const hc::Communicator comm(MPI_COMM_WORLD, {.timeout = 0.5});
    if (comm.process() != 0) sleep(20);
    comm.barrier();
    return 0;
  } catch (const hc::TimeoutError&) {
    return 1;
  }
}
