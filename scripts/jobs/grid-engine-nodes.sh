#!/bin/bash
# One process and one GPU for each slot.      qsub -pe mpi 16 grid-engine-nodes.sh halocline-doctor
# Each site names its own parallel environment and GPU resource: see qconf -spl and qconf -sc.
#$ -S /bin/bash
#$ -cwd
#$ -pe mpi 8
#$ -l gpu=1,h_rt=00:10:00
set -eu

# A prolog sets these for the master host, and mpirun would pass them to the others. Each process reads its own
# host's SGE_HGR_ variable instead. If your site has none, ask for whole nodes.
[ "$NHOSTS" -eq 1 ] || unset CUDA_VISIBLE_DEVICES SGE_GPU

# Without a GPU, fail rather than spend the allocation on the CPU.
# With exec, the signal of qsub -notify does not end the job before the program has saved its work.
exec mpirun -n "$NSLOTS" env HALOCLINE_DEVICE="${HALOCLINE_DEVICE:-gpu}" "$@"
