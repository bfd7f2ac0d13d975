#!/bin/bash
# N + 1 processes: a coordinator without a GPU, and a worker with one GPU for each slot.
#     qsub grid-engine-coordinator.sh halocline-sweep --output sweep.npy
# Each site names its own parallel environment and GPU resource: see qconf -spl and qconf -sc.
#$ -S /bin/bash
#$ -cwd
#$ -pe mpi 8
#$ -l gpu=1,h_rt=00:10:00
set -eu

# These describe the master host alone: see grid-engine-nodes.sh.
[ "$NHOSTS" -eq 1 ] || unset CUDA_VISIBLE_DEVICES SGE_GPU

# A slot for the coordinator would be charged a GPU. The extra process lands on the first host, as rank 0 does.
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
# With exec, the signal of qsub -notify does not end the job before the program has saved its work.
exec mpirun -n $((NSLOTS + 1)) env HALOCLINE_DEVICE="${HALOCLINE_DEVICE:-gpu}" "$@"
