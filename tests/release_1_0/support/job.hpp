// The ranks that the programs run on. Include it after the header under test, which must itself offer
// Communicator and Streams, since its functions take them.
#pragma once

#include <vector>

namespace release {

struct Job {
  halocline::Communicator comm;
  halocline::Streams streams;

  void wait() const { comm.synchronize(streams); }
};

// In the first each process owns one rank. In the second, even processes own two. All ranks of a process are
// on the Runtime's device.
const std::vector<Job>& jobs();

}  // namespace release
