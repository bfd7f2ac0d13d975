// Counts the bytes that the proxy thread hands to MPI.
#include <dlfcn.h>

#include <atomic>

#include "swarm.hpp"

namespace {
std::atomic<std::int64_t> bytes_sent = 0;
}

// NOLINTNEXTLINE(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  static const auto next = reinterpret_cast<decltype(&MPI_Isend)>(dlsym(RTLD_NEXT, "MPI_Isend"));
  bytes_sent += count;
  return next(data, count, type, to, tag, comm, request);
}

// It needs HALOCLINE_TRANSPORT=proxy, and three ranks or more.
TEST_CASE("the spare room of a message does not cross the network", "[.bytes]") {
  const Job& job = Job::get();
  hc::ParticleOptions<3> options = slabs();
  options.periodic = {true, false, false};
  options.spare = 3;
  // The larger has messages of several chunks, of which the last are empty.
  const int count = GENERATE(5000, 150000);
  Swarm<3, double> swarm(job.comm, job.streams, options, scattered(job.comm.size(), count));
  swarm.rebuild(false);
  const std::int64_t ghosts = swarm.halo.counts(job.streams[0]).ghosts;
  bytes_sent = 0;
  swarm.check_sums([&] {
    swarm.halo.accumulate(job.streams, hc::Op::sum, swarm.arrays);
    job.comm.synchronize(job.streams);
  });
  // Two forces for each ghost, and a header for each neighbour.
  REQUIRE(bytes_sent == 16 * ghosts + 2 * 32);
}
