// Sends a message around a ring over NCCL. Where NCCL cannot run, it says why and falls back to GPU-aware
// MPI, and from there to MPI through host memory:
//
//   mpiexec -n 4 halocline-example-fallback
//   HALOCLINE_DISABLE=nccl mpiexec -n 4 halocline-example-fallback
//
// Most programs need none of this: a plan that names no transport takes the fastest one that works, and its
// info().reason says why. Name one if you have a reason to insist on an order of your own.
#include <halocline/halocline.hpp>

#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

namespace hc = halocline;

constexpr int length = 1000;
constexpr int steps = 5;

// A plan whose named transport cannot run is a SetupError, so ask first. why_not() is collective and gives
// all ranks the same answer, so they all fall back together.
hc::Transport choose_transport(const hc::Communicator& comm) {
  // On GPUs, `mpi` needs a GPU-aware MPI. The library tries a transfer, and does not just take MPI's word.
  for (const hc::Transport transport : {hc::Transport::nccl, hc::Transport::mpi}) {
    const std::string obstacle = comm.why_not(transport);
    if (obstacle.empty()) return transport;
    if (comm.rank() == 0) std::printf("not %s: %s\n", hc::to_string(transport).c_str(), obstacle.c_str());
  }
  return hc::Transport::staged;  // copies through pinned host memory, which works with any MPI
}

// No two ranks, steps or elements have the same value.
std::vector<int> message(int rank, int step) {
  std::vector<int> values(length);
  std::iota(values.begin(), values.end(), 1 + (rank * steps + step) * length);
  return values;
}

int main(int argc, char** argv) try {
  const hc::Runtime runtime(argc, argv);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::OwnedStream stream(comm.device());

  const int after = (comm.rank() + 1) % comm.size();
  const int before = (comm.rank() + comm.size() - 1) % comm.size();
  hc::Buffer<int> out(comm.device(), length);
  hc::Buffer<int> in(comm.device(), length);
  hc::Transfer ring(comm, {hc::send(out, {.to = after}), hc::receive(in, {.from = before})},
                    {.transport = choose_transport(comm)});

  // From here on, the code is the same for every transport.
  int wrong = 0;
  for (int step = 0; step < steps; ++step) {
    out.assign(stream, message(comm.rank(), step));
    ring.exchange(stream);
    comm.synchronize(stream);
    if (in.to_host(stream) != message(before, step)) ++wrong;
  }

  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, comm.mpi());
  if (comm.rank() == 0) {
    std::printf("transport %s, %d wrong messages: %s\n", ring.info().route().c_str(), wrong,
                wrong == 0 ? "right" : "WRONG");
  }
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
