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
  /// Collective. Picks the GPUs, and starts MPI with `argc` and `argv` unless it is running.
  /// @throws SetupError if a GPU that was asked for is missing, or if the launcher does not match the MPI
  ///   library. MPI is then left running, so that the caller can report once or try other options.
  Runtime(int& argc, char**& argv, const RuntimeOptions& options = {}) {
    start(&argc, &argv, MPI_COMM_WORLD, options);
  }
  /// Collective. Picks the GPUs and starts MPI, in code that has no command line to pass on.
  /// @throws SetupError as the first form does.
  explicit Runtime(const RuntimeOptions& options = {}) { start(nullptr, nullptr, MPI_COMM_WORLD, options); }
  /// Collective over `comm` alone. Picks the GPUs for a part of the job, whose other processes need not use
  /// the library, or may make a Runtime of their own.
  ///
  /// Two such Runtimes do not know of each other. Each assumes that all processes of a node take equally many
  /// GPUs, so the third process of a node prefers the third GPU. Where some processes take none, two may end
  /// on one GPU; give each its own `CUDA_VISIBLE_DEVICES` then.
  /// @param comm An MPI communicator, so MPI must be running. It may be freed afterwards.
  /// @throws SetupError as the first form does.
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
