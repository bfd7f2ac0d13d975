#!/bin/bash
# N + 1 processes: a coordinator without a GPU, and a worker for each GPU.
#     sbatch slurm-coordinator.sh halocline-sweep --output sweep.npy
# Ask for one task more than GPUs on each node. Only the first node uses it.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=5
#SBATCH --gpus-per-node=4
#SBATCH --time=00:10:00
set -eu

# Without a GPU, fail rather than spend the allocation on the CPU.
export HALOCLINE_DEVICE=${HALOCLINE_DEVICE:-gpu}

# One line a process, the coordinator first.
SLURM_HOSTFILE=$(mktemp)
trap 'rm -f "$SLURM_HOSTFILE"' EXIT
scontrol show hostnames "$SLURM_JOB_NODELIST" |
  awk -v workers=$((SLURM_NTASKS_PER_NODE - 1)) 'NR == 1; { for (i = 0; i < workers; i++) print }' >"$SLURM_HOSTFILE"
export SLURM_HOSTFILE
unset SLURM_NTASKS_PER_NODE
srun --kill-on-bad-exit --distribution=arbitrary --ntasks="$(wc -l <"$SLURM_HOSTFILE")" "$@"
