// The functions that runtime.hpp declares.
#pragma once

#include <halocline/comm/runtime.hpp>
#include <halocline/detail/mpi/vendor.hpp>
#include <halocline/detail/runtime/binder.hpp>

namespace halocline {
namespace detail {

// Outlives a constructor that throws, so that the next Runtime finalizes in its place.
inline bool runtime_started_mpi = false;

// Collective. If a job fails while a process waits inside MPI_Finalize, Open MPI 4.1's launcher may deadlock
// in PMIx and never return. So processes wait for each other just before that, whoever calls it.
inline void meet_before_finalize(const ProcessGroup& world) {
  static MPI_Comm everyone = MPI_COMM_NULL;
  if (everyone != MPI_COMM_NULL) return;
  HALOCLINE_MPI(MPI_Comm_dup(world.mpi(), &everyone));
  at_finalize([](MPI_Comm, int, void*, void*) -> int {
    if (job_failed) return MPI_SUCCESS;
    MPI_Request request = MPI_REQUEST_NULL;
    int status = MPI_Ibarrier(everyone, &request);
    // The others may work on for long, and need the cores.
    for (int done = 0; status == MPI_SUCCESS && done == 0; usleep(500))
      status = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Comm_free(&everyone);
    return MPI_SUCCESS;
  });
}

}  // namespace detail

HALOCLINE_DEFINE void Runtime::start(int* argc, char*** argv, RuntimeOptions options) {
  if (detail::runtime_devices()) detail::misuse("this process has a Runtime already");
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized != 0) detail::misuse("a Runtime cannot start after MPI_Finalize");

  std::string error;
  double timeout = detail::default_timeout;
  try {
    options = detail::with_variables(options);
    timeout = detail::env_timeout();
  } catch (const UsageError& bad_setting) {
    error = bad_setting.what();
  }
  // Copied before MPI_Init, which adds variables of its own.
  const auto environment = detail::Environment::of_process();
  detail::Binder binder(options, environment);
  if (!detail::mpi_running()) {
    if (options.bind_before_mpi && error.empty()) binder.bind_before_mpi();
    int provided = 0;
    HALOCLINE_MPI(MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided));
    detail::runtime_started_mpi = true;
  }
  const auto world = detail::ProcessGroup::world(timeout);
  detail::meet_before_finalize(world);
  if (options.check_launcher && error.empty()) {
    error = detail::launcher_mismatch(find_launch(environment), world.size(), detail::mpi_library_name());
  }
  world.agree(error);
  detail::Binding binding = binder.finish(world, world.node());
  detail::runtime_devices() = devices_ = std::move(binding.devices);
  reason_ = std::move(binding.reason);
  warnings_ = std::move(binding.warnings);
}

HALOCLINE_DEFINE Runtime::~Runtime() {
  detail::runtime_devices().reset();
  const bool failing = std::uncaught_exceptions() > exceptions_at_start_ || detail::job_failed;
  if (detail::runtime_started_mpi && !failing && detail::mpi_running()) MPI_Finalize();
}

}  // namespace halocline
