#!/bin/bash
# One process with one GPU.      sbatch slurm-one-gpu.sh halocline-jacobi --method multigrid
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --time=00:10:00
set -eu

# Without a GPU, fail rather than spend the allocation on the CPU.
export HALOCLINE_DEVICE=${HALOCLINE_DEVICE:-gpu}
srun "$@"
