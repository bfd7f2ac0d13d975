// The functions that runtime.hpp declares.
#pragma once

#include <halocline/comm/mpi_vendor.hpp>
#include <halocline/comm/runtime.hpp>
#include <halocline/comm/runtime_binder.hpp>

namespace halocline {
namespace detail {

// Outlives a constructor that throws, so that the next Runtime finalizes in its place.
inline bool runtime_started_mpi = false;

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
