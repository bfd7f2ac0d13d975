// What a Communicator can be told, and what it tells of its ranks and of MPI.
#pragma once

#include <halocline/core/device.hpp>
#include <halocline/core/settings.hpp>

struct ncclComm;

namespace halocline {

namespace detail {
using NcclHandle = ncclComm*;
}

/// Choices for a Communicator. What is left out comes from the variable named, and then from the default.
struct CommunicatorOptions {
  /// One rank for each entry. By default, what the Runtime chose; without one, the current GPU, or the CPU
  /// if there is no GPU or `HALOCLINE_DEVICE` is `cpu`.
  std::vector<Device> devices{};
  /// The transport of plans that do not name one. `HALOCLINE_TRANSPORT`.
  Transport transport = Transport::automatic;
  /// Seconds after which the watchdog gives up on any wait; 0 turns it off. `HALOCLINE_TIMEOUT`. By default
  /// it warns of a long wait, and gives up only on one that it knows cannot end.
  std::optional<double> timeout{};
  /// Whether MPI takes GPU pointers, in place of the probe's answer. `HALOCLINE_GPU_AWARE_MPI`.
  std::optional<bool> gpu_aware_mpi{};
  /// Processes with different names count as different nodes, even on one host. `HALOCLINE_NODE`.
  std::string node{};
  /// The application's own `ncclComm_t` for each rank of this process, numbered as the ranks are. They must
  /// outlive the Communicator and its plans, and are not destroyed.
  std::vector<detail::NcclHandle> nccl{};
  /// Makes ranks that share a GPU use the slower memory fences that separate GPUs need, so that timings on
  /// one GPU come from the code that a cluster runs. `HALOCLINE_ASSUME_SEPARATE_GPUS`.
  std::optional<bool> assume_separate_gpus{};
};

/// Whether MPI takes pointers to GPU memory, and how we know. The same on all processes.
struct MpiProbe {
  /// From the transfers alone: the library's claim is wrong in both directions.
  Answer gpu_aware = Answer::unknown;
  /// All findings in one line.
  std::string evidence{};
  /// What the MPI library says of itself.
  Answer vendor_claim = Answer::unknown;
  /// The outcome of the transfers between nodes; unknown on one node.
  Answer between_nodes = Answer::unknown;
};

/// Where a rank runs.
struct RankInfo {
  int rank = 0;        ///< Its number in the Communicator.
  int process = 0;     ///< The MPI rank of its process.
  int node = 0;        ///< The lowest process on its node.
  std::string host{};  ///< The name of its host.
  Device device{};     ///< As its own process numbers the GPUs.
  std::string uuid{};  ///< "GPU-" and the GPU's UUID; empty on the CPU.
  bool mps = false;    ///< Whether it reaches the GPU through MPS.
};

}  // namespace halocline
