#include "context.hpp"

#include <benchmark/benchmark.h>
#include <unistd.h>
#include <halocline/detail/mpi/vendor.hpp>
#include <halocline/detail/transport/nccl/library.hpp>

#include <set>

namespace halocline::bench {
namespace {

std::string device_name([[maybe_unused]] Device device) {
#if HALOCLINE_HAS_CUDA
  if (device.is_gpu()) {
    cudaDeviceProp properties{};
    HALOCLINE_CUDA(cudaGetDeviceProperties(&properties, device.ordinal()));
    return properties.name;
  }
#endif
  return "CPU";
}

// The variables that change which path the data takes.
std::string relevant_variables() {
  std::set<std::string_view> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    for (const char* prefix :
         {"HALOCLINE_", "NCCL_", "UCX_", "OMPI_MCA_pml", "MPICH_GPU_", "CUDA_VISIBLE_"}) {
      if (std::string_view(*entry).starts_with(prefix)) found.insert(*entry);
    }
  }
  return found.empty() ? "none" : detail::join(found, " ");
}

const char* thread_level() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level == MPI_THREAD_SINGLE) return "single";
  if (level == MPI_THREAD_FUNNELED) return "funneled";
  return level == MPI_THREAD_SERIALIZED ? "serialized" : "multiple";
}

}  // namespace

void describe_run(const Session& session, const CaseList& list) {
  std::set<std::string> gpus;
  for (const RankInfo& rank : session.ranks()) {
    if (rank.device.is_gpu()) gpus.insert(rank.uuid);
  }
  const std::string gpu_aware = gpus.empty() ? "not asked" : to_string(session.comm().mpi_probe().gpu_aware);
  if (session.job().rank != 0) return;

  using benchmark::AddCustomContext;
  using detail::cat;
  AddCustomContext("halocline",
                   cat(HALOCLINE_VERSION_MAJOR, ".", HALOCLINE_VERSION_MINOR, ".", HALOCLINE_VERSION_PATCH));
  AddCustomContext("ranks", cat(session.job().size));
  AddCustomContext("nodes", cat(session.nodes()));
  AddCustomContext("gpus", cat(gpus.size()));
  AddCustomContext("device", device_name(session.job().device));
  AddCustomContext("mps", session.ranks().front().mps ? "yes" : "no");
  AddCustomContext("mpi", detail::mpi_library_name());
  AddCustomContext("mpi_started_by", session.settings().plain_mpi_init ? "MPI_Init" : "Runtime");
  AddCustomContext("mpi_thread_level", thread_level());
  AddCustomContext("gpu_aware_mpi", gpu_aware);
  AddCustomContext("nccl", detail::nccl_version() == 0 ? "none" : detail::nccl_version_text());
  AddCustomContext("variables", relevant_variables());
  if (!session.settings().replay.empty()) AddCustomContext("replay", session.settings().replay);
  if (session.settings().step_planes > 0)
    AddCustomContext("step_planes", cat(session.settings().step_planes));
  for (const auto& [what, why] : list.skipped) AddCustomContext("skipped_" + what, why);
}

}  // namespace halocline::bench
