#!/bin/bash
# One process with one GPU.      qsub grid-engine-one-gpu.sh halocline-jacobi --nx 8192 --ny 8192
# Each site names its own GPU resource: see qconf -sc.
#$ -S /bin/bash
#$ -cwd
#$ -l gpu=1,h_rt=00:10:00
set -eu

# Without a GPU, fail rather than spend the allocation on the CPU.
export HALOCLINE_DEVICE=${HALOCLINE_DEVICE:-gpu}
mpirun -n 1 "$@"
