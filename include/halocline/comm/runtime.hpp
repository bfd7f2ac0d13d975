// Starts MPI and gives each process its GPUs.
#pragma once

#include <halocline/comm/mpi_vendor.hpp>
#include <halocline/comm/runtime_binder.hpp>

#include <exception>
#include <string>
#include <vector>

namespace halocline {

/// Picks this process's GPUs among those that the scheduler granted, and starts MPI unless it is running.
///
/// Every process of MPI_COMM_WORLD makes one, and a Communicator made while it lives takes its devices. It
/// makes the first of them current, which no other part of the library does. An application that starts MPI
/// and chooses its GPUs itself needs no Runtime.
class Runtime {
 public:
  /// Collective. On SetupError MPI is left running, so that the caller can report once, or try other options.
  Runtime(int& argc, char**& argv, const RuntimeOptions& options = {}) { start(&argc, &argv, options); }
  /// For code that has no command line to pass on.
  explicit Runtime(const RuntimeOptions& options = {}) { start(nullptr, nullptr, options); }

  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Finalizes MPI if a Runtime started it. During an exception or after a timeout it does not, because that
  /// would wait for the other processes.
  ~Runtime() {
    detail::runtime_devices().reset();
    const bool failing = std::uncaught_exceptions() > exceptions_at_start_ || detail::job_failed;
    if (started_mpi() && !failing && detail::mpi_running()) MPI_Finalize();
  }

  /// The device of each rank that this process owns.
  [[nodiscard]] const std::vector<Device>& devices() const { return binding_.devices; }
  /// One line on what this process got, and why.
  [[nodiscard]] const std::string& reason() const { return binding_.reason; }
  /// What looks wrong about this process's placement, though it can run. Nothing is printed.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return binding_.warnings; }

 private:
  // Outlives a constructor that throws, so that the next Runtime finalizes in its place.
  static bool& started_mpi() {
    static bool started = false;
    return started;
  }

  void start(int* argc, char*** argv, RuntimeOptions options) {
    if (detail::runtime_devices()) detail::misuse("this process has a Runtime already");
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized != 0) detail::misuse("a Runtime cannot start after MPI_Finalize");

    std::string error;
    constexpr double default_timeout = 600;
    double timeout = default_timeout;
    try {
      options = detail::with_variables(options);
      timeout = detail::env_seconds("HALOCLINE_TIMEOUT").value_or(timeout);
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
      started_mpi() = true;
    }
    const auto world = detail::ProcessGroup::world(timeout);
    if (options.check_launcher && error.empty()) {
      error = detail::launcher_mismatch(find_launch(environment), world.size(), detail::mpi_library_name());
    }
    world.agree(error);
    binding_ = binder.finish(world, world.node());
    detail::runtime_devices() = binding_.devices;
  }

  int exceptions_at_start_ = std::uncaught_exceptions();
  detail::Binding binding_;
};

}  // namespace halocline
