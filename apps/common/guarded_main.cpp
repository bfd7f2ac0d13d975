#include "common/guarded_main.hpp"

#include <halocline/core/error.hpp>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "common/text.hpp"

namespace common {
namespace {

using namespace std::chrono_literals;

// How long a failed process waits to learn that the others failed too.
constexpr auto patience = 5s;

struct Failure {
  std::string message;
  bool others_are_lost = false;
};

Failure current_failure() {
  try {
    throw;
  } catch (const halocline::TimeoutError& error) {
    return {error.what(), true};
  } catch (const std::bad_alloc&) {
    return {"out of host memory"};
  } catch (const std::exception& error) {
    return {error.what()};
  } catch (...) {
    return {"unknown error"};
  }
}

void print(const std::string& program, const std::string& message) {
  std::fprintf(stderr, "%s: error: %s\n", program.c_str(), message.c_str());
}

const char* launcher_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID"}) {
    if (const char* rank = std::getenv(name)) return rank;
  }
  return nullptr;
}

bool is_first_process() { return launcher_rank() == nullptr || std::string_view(launcher_rank()) == "0"; }

// The request completes through MPI_Test or ends with the job, which the MPI checker cannot follow.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
bool everyone_arrives(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int done = 0;
  while (done == 0 && std::chrono::steady_clock::now() < deadline) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    std::this_thread::sleep_for(1ms);
  }
  return done != 0;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

int report_on(MPI_Comm comm, const std::string& program) {
  const Failure failure = current_failure();
  int process = 0;
  MPI_Comm_rank(comm, &process);
  if (!failure.others_are_lost && everyone_arrives(comm)) {
    if (process == 0) print(program, failure.message);
    // A launcher may kill the job as soon as one process has failed.
    MPI_Barrier(comm);
    return 1;
  }
  print(program, cat("process ", process, ": ", failure.message));
  // MPICH's launcher drops what it has yet to read.
  std::this_thread::sleep_for(250ms);
  MPI_Abort(MPI_COMM_WORLD, 1);
  return 1;
}

}  // namespace

FailureReporter::FailureReporter(std::string program) : program_(std::move(program)) {
  // A write past the file size limit then fails with a message, like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm_);
}

FailureReporter::~FailureReporter() { MPI_Comm_free(&comm_); }

int FailureReporter::report() const { return report_on(comm_, program_); }

int report_early_failure(const std::string& program) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (ended != 0 || (started == 0 && launcher_rank() == nullptr)) {
    // Runtime ends MPI only after an error that all processes share.
    if (is_first_process()) print(program, current_failure().message);
    return 1;
  }
  // Without MPI the processes could not agree on who speaks.
  if (started == 0) MPI_Init(nullptr, nullptr);
  const int status = report_on(MPI_COMM_WORLD, program);
  MPI_Finalize();
  return status;
}

int print_once(const std::string& text) {
  if (is_first_process()) std::fputs(text.c_str(), stdout);
  return 0;
}

}  // namespace common
