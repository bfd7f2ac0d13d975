// What a run will need, and what it took.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/comm/roles.hpp>

#include <sys/resource.h>

#include "common/cuda_calls.hpp"
#include "common/host_memory.hpp"
#include "common/text.hpp"
#include "queue.hpp"
#include "settings.hpp"

namespace md {

struct GpuMemory {
  std::size_t available = 0;
  std::size_t total = 0;
};

inline GpuMemory gpu_memory(hc::Device device) {
  GpuMemory memory;
  if (device.is_gpu()) CHECK_CUDA(cudaMemGetInfo(&memory.available, &memory.total));
  return memory;
}

inline double peak_host_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * static_cast<double>(usage.ru_maxrss);
}

// Collective.
inline void check_memory(const hc::Communicator& comm, const hc::RoleLayout& layout, const Problem& problem) {
  constexpr double gib = 1 << 30;
  const std::vector<hc::RankInfo> ranks = comm.gather_rank_info();
  const hc::RankInfo& own = ranks[static_cast<std::size_t>(comm.rank())];
  const hc::Role mesh_role = layout.count(hc::Role::pme) > 0 ? hc::Role::pme : hc::Role::pp;
  double needed = 0;
  for (const hc::RankInfo& other : ranks) {
    if (other.node != own.node || other.uuid != own.uuid) continue;
    if (layout.role(other.rank) == hc::Role::pp) needed += problem.particle_bytes(layout.count(hc::Role::pp));
    if (layout.role(other.rank) == mesh_role) needed += problem.mesh_bytes(layout.count(mesh_role));
  }
  const double present = own.device.is_gpu() ? static_cast<double>(gpu_memory(own.device).total)
                                             : common::available_host_bytes();
  comm.agree(needed <= present ? ""
                               : common::cat("this system needs about ", needed / gib, " GiB of memory on ",
                                             own.device.is_gpu() ? to_string(own.device) + " of " : "",
                                             own.host, ", which has ", present / gib));
}

}  // namespace md
