// What the launcher says about this process, before MPI has started.
#pragma once

#include <halocline/detail/core/text.hpp>
#include <halocline/detail/placement/environment.hpp>

#include <string>

namespace halocline::detail {

// A number that the launcher does not give is -1.
struct Launch {
  const char* launcher = "";  // empty: started by hand, or by a launcher that we do not know
  const char* size_variable = "";
  int rank = -1;
  int size = -1;
  int local_rank = -1;
  bool knows_mpi = true;  // it can start the processes of some MPI as one job
};

inline Launch find_launch(const Environment& environment) {
  struct Variables {
    const char* launcher;
    const char* rank;
    const char* size;
    const char* local_rank;
  };
  // Inner launchers come first: their processes inherit the variables of the scheduler around them.
  static constexpr Variables known[] = {
      {"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
      {"MVAPICH", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"},
      {"Hydra", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
      {"PALS", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID"},
      {"jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_RANK"},
      {"Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"},
  };
  static constexpr Variables srun = {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"};
  const auto read = [&](const Variables& names) {
    return Launch{names.launcher, names.size, environment.number(names.rank), environment.number(names.size),
                  environment.number(names.local_rank)};
  };
  // DeepSpeed and others set the same variables, and so do scripts that pass mpirun's on to PyTorch.
  Launch torchrun = read({"torchrun or the like", "RANK", "WORLD_SIZE", "LOCAL_RANK"});
  torchrun.knows_mpi = false;
  const bool by_torchrun = torchrun.rank >= 0 && torchrun.size > 0;
  if (by_torchrun && environment.has("TORCHELASTIC_RUN_ID")) return torchrun;
  for (const Variables& names : known) {
    if (environment.number(names.local_rank) >= 0) return read(names);
  }
  // A batch script has SLURM_LOCALID but no step. A shell from `srun --pty` has a step that is not ours.
  const bool in_step = environment.has(srun.size) && !environment.has("SLURM_PTY_PORT");
  const Launch step = in_step && environment.number(srun.local_rank) >= 0 ? read(srun) : Launch{};
  return by_torchrun && step.size < torchrun.size ? torchrun : step;
}

// Empty unless the launcher started several processes and MPI took each for a job of its own.
inline std::string launcher_mismatch(const Launch& launch, int world_size, const std::string& mpi_library) {
  if (world_size != 1 || launch.size <= 1) return {};
  return cat("the launcher does not match the MPI library: ", launch.launcher, " started ", launch.size,
             " processes (", launch.size_variable, "), but ", mpi_library, " runs them as ", launch.size,
             " jobs of one rank. ",
             launch.knows_mpi
                 ? "Use the mpirun of that library, or give srun the --mpi plug-in that it needs, and check "
                   "LD_LIBRARY_PATH"
                 : "Start them with mpirun or srun, and give torch.distributed the rank and size of MPI",
             ". For independent processes, set HALOCLINE_CHECK_LAUNCHER=0");
}

}  // namespace halocline::detail
