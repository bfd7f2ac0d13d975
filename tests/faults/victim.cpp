// A job in which rank 1 misbehaves.    usage: halocline-test-victim FAULT PLACE WAIT
//
//   FAULT  kill, stop, skip (one call), leave (return from main), finalize (the same, in a program that
//          starts and ends MPI itself) or throw; or, without a fault: none, endless (for a minute) or
//          outlive (a plan and its graph live on after MPI_Finalize)
//   PLACE  exchange, reduce or setup: the call before which it happens
//   WAIT   library, or own for the application's own cudaStreamSynchronize
#include <halocline/halocline.hpp>

#include <csignal>
#include <cstdio>
#include <ctime>

#include "doctor/ring.hpp"

namespace {

namespace hc = halocline;

constexpr int victim = 1;
constexpr std::int64_t bytes = 1 << 16;

void announce(const char* event) {
  std::printf("%s at %lld\n", event, static_cast<long long>(std::time(nullptr)));
  std::fflush(stdout);
}

void keep_exchanging(const hc::Communicator& comm, doctor::Ring& ring) {
  constexpr int pause_us = 10000;
  constexpr int exchanges = 6000;
  for (int i = 0; i < exchanges; ++i) {
    ring.transfer().exchange(ring.streams());
    comm.synchronize(ring.streams());
    usleep(pause_us);
  }
}

void run(const std::string& fault, const std::string& place, const std::string& wait) {
  const hc::Communicator comm(MPI_COMM_WORLD);
  doctor::Ring ring(comm, hc::Transport::automatic, bytes);
  hc::Buffer<double> in(comm.device(), 1);
  hc::Buffer<double> out(comm.device(), 1);
  hc::AllReduce<double> sum(comm, 1, hc::Op::sum, {.name = "sum"});
  ring.check(0);
  ring.check(1);
  if (comm.rank() == victim) announce("ready");
  if (fault == "endless") keep_exchanging(comm, ring);

  const bool misbehaves = comm.rank() == victim && fault != "none" && fault != "endless";
  if (misbehaves && fault == "leave") return;
  if (misbehaves && fault == "throw") {
    ring.transfer().start(ring.streams());
    throw std::runtime_error("thrown on purpose");
  }
  if (misbehaves && fault == "kill") std::raise(SIGKILL);
  if (misbehaves && fault == "stop") std::raise(SIGSTOP);
  if (!misbehaves) {
    if (place == "exchange") ring.transfer().exchange(ring.streams());
    if (place == "reduce") sum.run(ring.streams(), in.span(), out.span());
    if (place == "setup") doctor::Ring(comm, hc::Transport::automatic, bytes).check(0);
    if (wait == "own") hc::synchronize(comm.device(), ring.streams()[0]);
    if (wait == "library") comm.synchronize(ring.streams());
  }
  // The application's own call, which no watchdog sees.
  MPI_Barrier(MPI_COMM_WORLD);
  if (comm.rank() == 0) announce("finished");
}

// Everything goes in the wrong order: MPI, the communicator, the plan, and last the graph that captured it.
void outlive(int argc, char** argv) {
  std::optional<hc::Graph> graph;
  std::optional<doctor::Ring> ring;
  {
    const hc::Runtime runtime(argc, argv);
    const hc::Communicator comm(MPI_COMM_WORLD);
    ring.emplace(comm, hc::Transport::automatic, bytes);
    if (ring->transfer().info().capturable) {
      graph = hc::Graph::capture(comm.device(), ring->streams()[0],
                                 [&] { ring->transfer().exchange(ring->streams()); });
      graph->launch(ring->streams()[0]);
    }
    ring->check(0);
  }
  ring.reset();
  graph.reset();
  announce("finished");
}

// The rank that leaves must not get far into MPI_Finalize, which would call the hook.
void finalize_early(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  hc::detail::at_finalize([](MPI_Comm, int, void*, void*) -> int {
    announce("finished");
    return MPI_SUCCESS;
  });
  const hc::Runtime runtime(argc, argv);
  run("leave", argv[2], argv[3]);
  MPI_Finalize();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw hc::UsageError("usage: halocline-test-victim FAULT PLACE WAIT");
  const std::string fault = argv[1];
  if (fault == "outlive") {
    outlive(argc, argv);
  } else if (fault == "finalize") {
    finalize_early(argc, argv);
  } else {
    const hc::Runtime runtime(argc, argv);
    run(fault, argv[2], argv[3]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
