// Starts MPI and gives each process its GPUs.
#pragma once

#include <halocline/comm/runtime_options.hpp>
#include <halocline/core/device.hpp>

#include <mpi.h>

#include <concepts>
#include <exception>
#include <string>
#include <vector>

namespace halocline {

/// Picks this process's GPUs among those that the scheduler granted, and starts MPI unless it is running.
///
/// Every process of MPI_COMM_WORLD makes one, or every process of the part that uses the library. A
/// Communicator made while it lives takes its devices. It makes the first of them current, which no other
/// part of the library does. An application that starts MPI and chooses its GPUs itself needs no Runtime.
/// Once there has been one, `MPI_Finalize` begins with a barrier.
class Runtime {
 public:
  /// Collective. On SetupError MPI is left running, so that the caller can report once, or try other options.
  Runtime(int& argc, char**& argv, const RuntimeOptions& options = {}) {
    start(&argc, &argv, MPI_COMM_WORLD, options);
  }
  /// For code that has no command line to pass on.
  explicit Runtime(const RuntimeOptions& options = {}) { start(nullptr, nullptr, MPI_COMM_WORLD, options); }
  /// Collective over `comm` alone, once MPI runs. The other processes of the job need not use the library, or
  /// may make a Runtime on a communicator of their own. `comm` may be freed afterwards.
  template <std::same_as<MPI_Comm> Comm>  // so that `Runtime({})` does not mean a null communicator
  explicit Runtime(Comm comm, const RuntimeOptions& options = {}) {
    start_on(comm, options);
  }

  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Finalizes MPI if a Runtime started it. During an exception or after a timeout it does not, because that
  /// would wait for the other processes.
  ~Runtime();

  /// One line on what this process got, and why.
  [[nodiscard]] const std::string& reason() const { return reason_; }
  /// What looks wrong about this process's placement, though it can run. Nothing is printed.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void start(int* argc, char*** argv, MPI_Comm comm, RuntimeOptions options);
  void start_on(MPI_Comm comm, const RuntimeOptions& options);

  int exceptions_at_start_ = std::uncaught_exceptions();
  std::string reason_;
  std::vector<std::string> warnings_;
};

}  // namespace halocline
