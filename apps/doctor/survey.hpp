// Everything that the doctor learns about a job, as plain data.
#pragma once

#include <halocline/core/settings.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace hc = halocline;

namespace doctor {

/// A version is empty where the library is not in use.
struct Versions {
  std::string cuda{};
  std::string driver{};
  std::string nccl{};
  std::string mpi{};
  std::string ucx{};
};

/// A number that is not known is -1, and a rank on the CPU has no `uuid`.
struct Rank {
  int rank = 0;
  int process = 0;
  int node = 0;
  std::string host{};
  int ordinal = -1;
  std::string uuid{};
  std::string model{};
  bool mps = false;
  int gpu_numa_node = -1;
  std::string cores{};
  std::vector<int> numa_nodes{};  ///< Of those cores.
  std::string placement{};
  std::vector<std::string> warnings{};
  std::vector<std::string> visible_gpus{};
  std::vector<std::string> usable_gpus{};
  Versions versions{};
  std::string ucx_tls{};
  bool ucx_lacks_threads = false;  ///< Open MPI would drop its UCX at MPI_THREAD_MULTIPLE.
  bool thread_multiple = false;
  std::vector<std::string> nccl_routes{};  ///< As NCCL logs them: P2P, SHM, NET/IB, NET/Socket.
  std::vector<std::string>
      variables_set{};  ///< Other libraries' variables that the Runtime set, as NAME=value.
};

struct Timing {
  std::int64_t bytes = 0;
  double microseconds = 0;
  std::string transport{};  ///< Inside a node.
  std::string transport_between_nodes{};
};

enum class Outcome { works, unavailable, fails };

struct Trial {
  hc::Transport transport = hc::Transport::automatic;
  Outcome outcome = Outcome::works;
  std::string detail{};
  std::vector<Timing> timings{};
};

struct MpiVerdict {
  hc::Answer gpu_aware = hc::Answer::unknown;
  hc::Answer claim = hc::Answer::unknown;
  std::string evidence{};
};

struct Survey {
  std::vector<Rank> ranks{};
  MpiVerdict mpi{};
  std::vector<Trial> trials{};
  hc::Transport demanded = hc::Transport::automatic;
  bool cpu_demanded = false;
  std::string launcher_mismatch{};
};

}  // namespace doctor
