#include "common/termination.hpp"

#include <atomic>
#include <vector>

namespace halocline::examples {
namespace {

std::atomic<bool> signalled = false;

}  // namespace

// A plan, and not MPI_Allreduce, because the watchdog looks after its wait.
Termination::Termination(const Communicator& comm)
    : host_(comm.on_host()), any_(host_, 1, Op::max, {.name = "SIGTERM"}) {
  std::signal(SIGTERM, [](int) { signalled = true; });
}

bool Termination::requested() {
  std::vector flags(host_.local_size(), std::array{signalled ? 1 : 0});
  any_.run(std::vector<Stream>(flags.size()), flags, flags);
  return flags[0][0] != 0;
}

}  // namespace halocline::examples
