#!/bin/bash
# One process with one GPU.      qsub grid-engine-one-gpu.sh halocline-jacobi --method multigrid
# Each site names its own GPU resource: see qconf -sc.
#$ -S /bin/bash
#$ -cwd
#$ -l gpu=1,h_rt=00:10:00
set -eu

# Without a GPU, fail rather than spend the allocation on the CPU.
export HALOCLINE_DEVICE=${HALOCLINE_DEVICE:-gpu}
# With exec, the signal of qsub -notify does not end the job before the program has saved its work.
exec mpirun -n 1 "$@"
