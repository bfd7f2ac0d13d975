// Two processes with two GPUs each. Process 0 sends one double from its GPU 1 to GPU 0 of process 1:
//
//   mpirun -n 2 halocline-two-by-two
//
// Written by hand on NCCL, this goes wrong in three places: the count (elements, not bytes), the buffer (the
// second GPU's pointer, not the address of that pointer) and the peers (numbered across the job, not per
// process). Here the buffer brings its count and type, and the rest is checked when the transfer is planned.
#include <halocline/halocline.hpp>

#include <cstdio>

namespace hc = halocline;

int main(int argc, char** argv) try {
  // With fewer GPUs than that the ranks share them, and with none they run on the CPU.
  const hc::Runtime runtime(argc, argv, {.gpus_per_process = 2});
  const hc::Communicator comm(MPI_COMM_WORLD);
  comm.agree(comm.processes() == 2 ? "" : "this example needs two processes: mpirun -n 2");

  // Process 0 owns the ranks 0 and 1, and process 1 the ranks 2 and 3.
  const hc::Address address{.from = 1, .to = 2};
  const bool sends = comm.process() == 0;
  const int local = sends ? 1 : 0;
  const hc::OwnedStream first(comm.device(0));
  const hc::OwnedStream second(comm.device(1));
  const hc::Streams streams{first, second};

  constexpr double message = 5.25;
  hc::Buffer<double> value(comm.device(local), 1);
  if (sends) value.assign(streams[local], std::vector{message});

  hc::Transfer transfer(comm, {sends ? hc::send(value, address) : hc::receive(value, address)});
  transfer.exchange(streams);

  const double held = value.to_host(streams[local])[0];
  std::printf("process %d, rank %d on %s, %s %g over %s\n", comm.process(), comm.rank(local),
              to_string(comm.device(local)).c_str(), sends ? "sent" : "received", held,
              transfer.info().route().c_str());
  return held == message ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
