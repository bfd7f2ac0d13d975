#!/usr/bin/env bash
#SBATCH --job-name=halocline-scaling
#SBATCH --time=00:30:00
#SBATCH --exclusive
#
# Measures strong and weak scaling of halocline-jacobi on 1, 2, 4, ... ranks, and prints CSV.
#
#   sbatch --nodes=16 --ntasks-per-node=4 --gpus-per-node=4 apps/jacobi/scaling/cluster-job.sh build/bin
#   LAUNCHER="mpiexec -n" apps/jacobi/scaling/cluster-job.sh build/bin 8
#
# POINTS (16384) is the side of the grid, which weak scaling doubles along y and x in turn. ITERATIONS is 2048.
set -euo pipefail

bin=${1:-}
most=${2:-${SLURM_NTASKS:-}}
if [ ! -x "$bin/halocline-jacobi" ] || ! [[ $most =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: cluster-job.sh FOLDER-WITH-halocline-jacobi [MOST-RANKS, by default SLURM_NTASKS]" >&2
  exit 2
fi
points=${POINTS:-16384}
columns=(ranks process_grid nx ny depth transport ms_per_iteration copy_ms link_latency_us link_gb_per_s)

# Without --nodes, srun would spread a small step over the whole allocation.
launch() {
  local ranks=$1 words per_node=${SLURM_NTASKS_PER_NODE:-1}
  shift
  read -ra words <<<"${LAUNCHER:-srun --nodes=$(((ranks + per_node - 1) / per_node)) --ntasks}"
  "${words[@]}" "$ranks" "$@" </dev/null
}

measure() {
  local row=$1 ranks=$2 json column pattern
  shift 2
  json=$(launch "$ranks" "$bin/halocline-jacobi" --problem laplace-strip --precision float --tol 0 \
    --iters "${ITERATIONS:-2048}" --json "$@")
  for column in "${columns[@]}"; do
    pattern="\"$column\":\"?([^,\"}]*)"
    row+=,
    if [[ $json =~ $pattern ]]; then row+=${BASH_REMATCH[1]}; fi
  done
  echo "$row"
}

(IFS=, && echo "series,${columns[*]}")
nx=$points
ny=$points
for ((ranks = 1; ranks <= most; ranks *= 2)); do
  measure strong "$ranks" --nx "$points" --ny "$points"
  measure strong-depth-1 "$ranks" --nx "$points" --ny "$points" --depth 1
  measure weak "$ranks" --nx "$nx" --ny "$ny"
  if ((ny == nx)); then ny=$((2 * ny)); else nx=$((2 * nx)); fi
done
