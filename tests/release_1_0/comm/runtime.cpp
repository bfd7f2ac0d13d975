// Starting a job, with and without an MPI_Init of the application's own.
#include <halocline/comm/runtime.hpp>

#include "support/check.hpp"
#include "support/start.hpp"

namespace hc = halocline;

namespace release {
namespace {

const hc::Runtime* living = nullptr;

int work_under(const hc::Runtime& runtime, int (*work)(int)) {
  living = &runtime;
  const int status = work(runtime.devices().at(0).ordinal());
  living = nullptr;
  return status;
}

bool finalized() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

// Only one Runtime lives at a time.
void use_options(int argc, char** argv) {
  const std::vector<hc::Device> cpu{hc::Device::cpu()};
  int process = 0;
  int processes = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  {
    const hc::Runtime runtime({.device = hc::DeviceKind::cpu});
    CHECK(runtime.devices() == cpu);
  }
  {
    const hc::Runtime runtime({hc::DeviceKind::cpu, 3});
    CHECK(runtime.devices() == std::vector(3, hc::Device::cpu()));
  }
  {
    const hc::Runtime runtime(argc, argv, {.gpus_per_process = 2, .check_launcher = false});
    CHECK(runtime.devices().size() == 2);
  }
  if (processes > 1) {
    const hc::Runtime runtime(hc::RuntimeOptions{.gpus_per_process = 2, .coordinator = true});
    CHECK(process == 0 ? runtime.devices() == cpu : runtime.devices().size() == 2);
  }
}

void run() {
  const std::vector<hc::Device>& devices = living->devices();
  const std::string& reason = living->reason();
  const std::vector<std::string>& warnings = living->warnings();
  CHECK(devices.size() == 1 && !reason.empty());
  for (const std::string& warning : warnings) CHECK(!warning.empty());
}

const Program program("comm/runtime.hpp", run);

}  // namespace

int let_runtime_start_mpi(int argc, char** argv, int (*work)(int)) {
  int status = 0;
  {
    const hc::Runtime runtime(argc, argv);
    status = work_under(runtime, work);
  }
  if (!finalized()) throw hc::Error("the Runtime started MPI, but did not finalize it");
  return status;
}

int start_own_mpi(int argc, char** argv, int (*work)(int)) {
  MPI_Init(&argc, &argv);
  use_options(argc, argv);
  int status = 0;
  {
    const hc::Runtime runtime;
    status = work_under(runtime, work);
  }
  if (finalized()) throw hc::Error("the Runtime finalized the application's MPI");
  MPI_Finalize();
  return status;
}

}  // namespace release
