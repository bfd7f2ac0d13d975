// Runs the program of each public header, on the device and the transport that the environment selects.
//
//   mpiexec -n N halocline-test-release-1-0 [--own-mpi]
#include <halocline/comm/communicator.hpp>
#include <halocline/core/buffer.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"
#include "support/start.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>

namespace hc = halocline;

namespace release {
namespace {

constexpr std::size_t public_headers = 38;
constexpr int skipped = 77;

int checks = 0;
int failures = 0;
int chosen_ordinal = -1;
std::vector<Job> running_jobs;

// Sorted by name, so that all processes run them in one order.
std::map<std::string, void (*)()>& programs() {
  static std::map<std::string, void (*)()> all;
  return all;
}

// Collective. Why the transport that the environment names cannot run; empty if it can.
std::string obstacle(const hc::Communicator& comm) {
  const char* name = std::getenv("HALOCLINE_TRANSPORT");
  if (name == nullptr || *name == '\0' || hc::parse_transport(name) == hc::Transport::automatic) return {};
  const std::string reason = comm.why_not(hc::parse_transport(name));
  return reason.empty() ? reason : name + (": " + reason);
}

void run_programs() {
  CHECK(programs().size() == public_headers);
  for (const auto& [header, run] : programs()) {
    const int before = checks;
    try {
      run();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "the program of %s threw: %s\n", header.c_str(), error.what());
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    check(checks > before, "the program checks something", header.c_str(), 0);
  }
}

int run_job(int ordinal) {
  chosen_ordinal = ordinal;
  const auto device = chosen_device<hc::Device>();
  const hc::Communicator world(MPI_COMM_WORLD);
  const hc::Communicator several(
      MPI_COMM_WORLD, {.devices = std::vector<hc::Device>(world.process() % 2 == 0 ? 2 : 1, device)});
  const hc::OwnedStream first(device);
  const hc::OwnedStream second(device);

  std::string reason = obstacle(world);
  if (reason.empty()) {
    running_jobs.push_back({world, first});
    reason = obstacle(several);
    if (reason.empty()) {
      running_jobs.push_back({several, several.local_size() == 2 ? hc::Streams{first, second} : first});
    } else {
      reason = "with several ranks in a process, " + reason;
    }
    run_programs();
    running_jobs.clear();
  }

  MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (world.process() == 0) {
    if (!reason.empty()) std::printf("skipped: %s\n", reason.c_str());
    std::printf("release 1.0 on %s: %d checks in process 0, %d failures in all\n", to_string(device).c_str(),
                checks, failures);
    std::fflush(stdout);
  }
  return failures > 0 ? 1 : reason.empty() ? 0 : skipped;
}

}  // namespace

Program::Program(const char* header, void (*run)()) { programs()[header] = run; }

void check(bool passed, const char* condition, const char* file, int line) {
  constexpr int most_messages = 20;
  ++checks;
  if (!passed && ++failures <= most_messages)
    std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
}

const std::vector<Job>& jobs() { return running_jobs; }

int device_ordinal() { return chosen_ordinal; }

std::shared_ptr<void> allocate(std::size_t bytes) {
  const auto buffer = std::make_shared<hc::Buffer<std::byte>>(chosen_device<hc::Device>(), bytes);
  return {buffer, buffer->data()};
}

void copy_bytes(const void* from, void* to, std::size_t bytes) {
  const auto device = chosen_device<hc::Device>();
  hc::copy(device, hc::Stream(), hc::Span<const std::byte>(static_cast<const std::byte*>(from), bytes),
           hc::Span<std::byte>(static_cast<std::byte*>(to), bytes));
  hc::synchronize(device, hc::Stream());
}

}  // namespace release

int main(int argc, char** argv) {
  try {
    if (argc == 1) return release::let_runtime_start_mpi(argc, argv, release::run_job);
    if (argc == 2 && std::string(argv[1]) == "--own-mpi")
      return release::start_own_mpi(argc, argv, release::run_job);
    std::fprintf(stderr, "usage: %s [--own-mpi]\n", argv[0]);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
