#!/bin/bash
# One process for each GPU of several nodes.      sbatch --nodes=4 slurm-nodes.sh halocline-doctor
# Ask for GPUs by the node: --gpus-per-task can hide them from each other, which stops direct copies.
# The second core of each process is for the thread of the proxy transport.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=2
#SBATCH --gpus-per-node=4
#SBATCH --time=00:10:00
set -eu

# Without a GPU, fail rather than spend the allocation on the CPU.
export HALOCLINE_DEVICE=${HALOCLINE_DEVICE:-gpu}
# If srun's default does not suit your MPI, set SLURM_MPI_TYPE (see srun --mpi=list), or use mpirun here.
srun --kill-on-bad-exit --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "$@"
