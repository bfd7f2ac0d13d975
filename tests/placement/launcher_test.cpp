#include <halocline/detail/placement/launcher.hpp>

#include <catch2/catch_test_macros.hpp>

namespace halocline::detail {

TEST_CASE("each launcher's variables give the rank, the size and the local rank") {
  struct Row {
    std::vector<std::string> variables;
    std::string launcher;
    int rank, size, local_rank;
  };
  const Row rows[] = {
      {{"OMPI_COMM_WORLD_RANK=5", "OMPI_COMM_WORLD_SIZE=8", "OMPI_COMM_WORLD_LOCAL_RANK=1"},
       "Open MPI",
       5,
       8,
       1},
      {{"PMI_RANK=6", "PMI_SIZE=8", "MPI_LOCALRANKID=2"}, "Hydra", 6, 8, 2},
      {{"MV2_COMM_WORLD_RANK=7", "MV2_COMM_WORLD_SIZE=8", "MV2_COMM_WORLD_LOCAL_RANK=3"}, "MVAPICH", 7, 8, 3},
      {{"PALS_RANKID=9", "PALS_LOCAL_RANKID=1"}, "PALS", 9, -1, 1},
      {{"FLUX_TASK_RANK=3", "FLUX_JOB_SIZE=4", "FLUX_TASK_LOCAL_ID=1"}, "Flux", 3, 4, 1},
      {{"JSM_NAMESPACE_RANK=8", "JSM_NAMESPACE_SIZE=12", "JSM_NAMESPACE_LOCAL_RANK=2"}, "jsrun", 8, 12, 2},
      {{"SLURM_PROCID=4", "SLURM_STEP_NUM_TASKS=8", "SLURM_LOCALID=0"}, "srun", 4, 8, 0},
      // srun --mpi=pmi2 sets two of Hydra's variables.
      {{"PMI_RANK=4", "PMI_SIZE=8", "SLURM_PROCID=4", "SLURM_STEP_NUM_TASKS=8", "SLURM_LOCALID=3"},
       "srun",
       4,
       8,
       3},
      // mpirun in a Slurm job: every rank inherits the variables of its node's daemon.
      {{"SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2", "SLURM_LOCALID=0", "OMPI_COMM_WORLD_RANK=7",
        "OMPI_COMM_WORLD_SIZE=8", "OMPI_COMM_WORLD_LOCAL_RANK=3"},
       "Open MPI",
       7,
       8,
       3},
      // torchrun alone, and as the one task of a node in a Slurm step.
      {{"RANK=3", "WORLD_SIZE=4", "LOCAL_RANK=1"}, "torchrun or the like", 3, 4, 1},
      {{"SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2", "SLURM_LOCALID=0", "RANK=3", "WORLD_SIZE=4",
        "LOCAL_RANK=1"},
       "torchrun or the like",
       3,
       4,
       1},
      {{"PMI_RANK=0", "PMI_SIZE=1", "MPI_LOCALRANKID=0", "RANK=1", "WORLD_SIZE=2", "LOCAL_RANK=1",
        "TORCHELASTIC_RUN_ID=none"},
       "torchrun or the like",
       1,
       2,
       1},
      // A script has passed srun's numbers on to PyTorch.
      {{"SLURM_PROCID=3", "SLURM_STEP_NUM_TASKS=4", "SLURM_LOCALID=1", "RANK=3", "WORLD_SIZE=4"},
       "srun",
       3,
       4,
       1},
      // A batch script, an interactive shell, a Grid Engine script, and a plain shell launch nothing.
      {{"SLURM_PROCID=0", "SLURM_NTASKS=8", "SLURM_LOCALID=0"}, "", -1, -1, -1},
      {{"SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=4", "SLURM_LOCALID=0", "SLURM_PTY_PORT=40000"},
       "",
       -1,
       -1,
       -1},
      {{"JOB_ID=7", "NSLOTS=8", "SGE_O_HOST=login"}, "", -1, -1, -1},
      {{}, "", -1, -1, -1},
      {{"OMPI_COMM_WORLD_LOCAL_RANK=", "MPI_LOCALRANKID=x", "FLUX_TASK_LOCAL_ID=99999999999"},
       "",
       -1,
       -1,
       -1},
  };
  for (const Row& row : rows) {
    INFO(join(row.variables));
    const Launch launch = find_launch(Environment(row.variables));
    CHECK(launch.launcher == row.launcher);
    CHECK(launch.rank == row.rank);
    CHECK(launch.size == row.size);
    CHECK(launch.local_rank == row.local_rank);
  }
}

TEST_CASE("only several processes that MPI takes for single jobs are a mismatch") {
  const Launch four = find_launch(Environment({"PMI_RANK=0", "PMI_SIZE=4", "MPI_LOCALRANKID=0"}));
  CHECK(launcher_mismatch(four, 1, "Open MPI v4")
            .find("Hydra started 4 processes (PMI_SIZE), but Open MPI v4") != std::string::npos);
  CHECK(launcher_mismatch(four, 4, "MPICH").empty());
  CHECK(launcher_mismatch(find_launch(Environment({"PMI_SIZE=1", "MPI_LOCALRANKID=0"})), 1, "MPICH").empty());
  CHECK(launcher_mismatch(Launch{}, 1, "MPICH").empty());
  const Launch torchrun = find_launch(Environment({"RANK=0", "WORLD_SIZE=2", "LOCAL_RANK=0"}));
  CHECK(launcher_mismatch(torchrun, 1, "MPICH").find("jobs of one rank. Start them with mpirun") !=
        std::string::npos);
}

}  // namespace halocline::detail
