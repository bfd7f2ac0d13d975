# shellcheck shell=bash
# Source this file to run several ranks on one GPU. It needs Open MPI, and defines:
#
#   start_mps, stop_mps             a private MPS daemon, so that the ranks' kernels overlap
#   under_own_mps COMMAND...        runs COMMAND with a daemon of its own, for a job that may be killed
#   with_hosts COMMAND...           runs COMMAND while the two hosts of the set-up "hosts" exist; start MPS first
#   have SETUP                      true if that set-up is installed
#   launch SETUP RANKS COMMAND...   mpirun, stopped after $LAUNCH_TIMEOUT seconds (default 30)
#   with_setup SETUP COMMAND...     for a COMMAND that calls $MPIEXEC itself
#   check NAME COMMAND...           runs and counts a test, also as a background job; status 77 is a skip
#   summary                         prints the counts and starts again; fails if a check did
#
#   SETUP        MPI                                            NCCL
#   plain        the one on the PATH                            refuses ranks that share a GPU
#   sockets      the one on the PATH                            takes each process for a node: loopback sockets
#   ucx          GPU-aware, over UCX                            peer-to-peer on one GPU (use MPS)
#   ucx-default  the same MPI left to its defaults: not aware   as plain
#   ucx-claims   the same MPI, wrongly saying that it is aware  as plain
#   hosts        that of ucx, over TCP                          as ucx inside a host, and sockets between them
#   wire         that of ucx, over shared memory                takes each process for a node: the plug-in below
#
# "hosts" puts the first half of the ranks on node0 of scripts/two-hosts.sh, and the rest on node1.
# "wire" is a network as fast as shared memory: each process is a node, and none maps another's GPU memory.
#
# HALOCLINE_UCX_MPI is the prefix of an Open MPI 5 with UCX and CUDA, such as conda-forge's.
# HALOCLINE_NEW_NCCL is a folder with libnccl.so.2 of version 2.30.7 or later.
# HALOCLINE_WIRE_PLUGIN is a folder with libnccl-net-shm.so, a network plug-in for NCCL over shared memory, named
# "shm". Halocline ships none. Without it "wire" has no NCCL.
# launch, with_setup and with_hosts return 77 if the set-up is not installed.

# shellcheck source=scripts/two-hosts.sh
. "$(dirname "${BASH_SOURCE[0]}")/two-hosts.sh"

if [ ! -d "${ONE_GPU_SCRATCH:-}" ]; then
  ONE_GPU_SCRATCH=$(mktemp -d)
  export ONE_GPU_SCRATCH
  # NCCL reads its host name once per process, so it has to be set between mpirun and the program.
  # shellcheck disable=SC2016
  printf '%s\n' '#!/bin/sh' 'NCCL_HOSTID="process-$$" exec "$@"' >"$ONE_GPU_SCRATCH/own-host"
  # shellcheck disable=SC2016
  printf '%s\n' '#!/bin/sh' 'HALOCLINE_NODE="process-$$" NCCL_HOSTID="process-$$" exec "$@"' >"$ONE_GPU_SCRATCH/own-node"
  cat >"$ONE_GPU_SCRATCH/mpirun-on-hosts" <<'END'
#!/bin/sh
[ "$1" = -n ] || exec "$HALOCLINE_UCX_MPI/bin/mpirun" "$@"
each=$((($2 + 1) / 2))
exec "$TWO_HOSTS/on-host" node0 "$HALOCLINE_UCX_MPI/bin/mpirun" --host "node0:$each,node1:$each" \
  --map-by "ppr:$each:node:oversubscribe" --bind-to none "$@"
END
  chmod +x "$ONE_GPU_SCRATCH"/{own-host,own-node,mpirun-on-hosts}
fi

start_mps() {
  [ -z "${ONE_GPU_MPS:-}" ] || return 0
  if ! command -v nvidia-cuda-mps-control >/dev/null; then
    echo "start_mps: nvidia-cuda-mps-control is not on the PATH" >&2
    return 77
  fi
  ONE_GPU_MPS=$(mktemp -d "$ONE_GPU_SCRATCH/mps.XXXXXX")
  export ONE_GPU_MPS CUDA_MPS_PIPE_DIRECTORY=$ONE_GPU_MPS CUDA_MPS_LOG_DIRECTORY=$ONE_GPU_MPS
  # The daemon must not keep a caller's pipe open.
  if ! nvidia-cuda-mps-control -d </dev/null >"$ONE_GPU_MPS/start.log" 2>&1; then
    cat "$ONE_GPU_MPS/start.log" >&2
    unset ONE_GPU_MPS CUDA_MPS_PIPE_DIRECTORY CUDA_MPS_LOG_DIRECTORY
    return 1
  fi
}

stop_mps() {
  [ -n "${ONE_GPU_MPS:-}" ] || return 0
  local status=0
  echo quit -t 3 | timeout 10 nvidia-cuda-mps-control || status=$?
  unset ONE_GPU_MPS CUDA_MPS_PIPE_DIRECTORY CUDA_MPS_LOG_DIRECTORY
  return "$status"
}

# A client of MPS that is killed can end the others with an illegal address.
under_own_mps() {
  local status=0
  unset ONE_GPU_MPS
  start_mps || return
  "$@" || status=$?
  stop_mps
  return $status
}

with_hosts() {
  local status=0
  if ! have ucx; then
    echo "set-up 'ucx' is not installed: see scripts/one-gpu.sh" >&2
    return 77
  fi
  start_hosts "$(mktemp -d "$ONE_GPU_SCRATCH/hosts.XXXXXX")" shared-memory || return
  "$@" || status=$?
  stop_hosts
  return "$status"
}

have_wire_plugin() { [ -e "${HALOCLINE_WIRE_PLUGIN:-/nonexistent}/libnccl-net-shm.so" ]; }

have() {
  case $1 in
    plain | sockets) command -v mpirun >/dev/null ;;
    hosts) have ucx && [ -n "${TWO_HOSTS:-}" ] ;;
    ucx | wire) have ucx-default && [ -e "${HALOCLINE_NEW_NCCL:-/nonexistent}/libnccl.so.2" ] ;;
    ucx-default | ucx-claims) [ -x "${HALOCLINE_UCX_MPI:-/nonexistent}/bin/mpirun" ] ;;
    *)
      echo "unknown set-up '$1': use plain, sockets, ucx, ucx-default, ucx-claims, hosts or wire" >&2
      return 2
      ;;
  esac
}

one_gpu_export_common() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_btl_tcp_if_include=lo UCX_NET_DEVICES=lo
  export NCCL_SOCKET_IFNAME=lo NCCL_RAS_ENABLE=0 NCCL_IB_DISABLE=1
  # Open MPI 4 and 5 name these differently. Launches that share a session folder race to create it.
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
  export OMPI_MCA_orte_tmpdir_base=$1 PRTE_MCA_prte_tmpdir_base=$1
}

one_gpu_export_setup() {
  case $1 in
    hosts)
      one_gpu_export_setup ucx
      MPIEXEC=$ONE_GPU_SCRATCH/mpirun-on-hosts
      export PRTE_MCA_plm_ssh_agent=$TWO_HOSTS/rsh PRTE_MCA_prte_if_include=eth0
      export OMPI_MCA_btl_tcp_if_include=data0 UCX_NET_DEVICES=data0 NCCL_SOCKET_IFNAME=data0
      # With sm or cuda_ipc, UCX would find the other host's processes through the kernel that they share.
      export UCX_TLS=tcp,cuda_copy,self
      ;;
    wire)
      one_gpu_export_setup ucx
      export PRTE_MCA_odls_base_exec_agent=$ONE_GPU_SCRATCH/own-node UCX_TLS=sm,cuda_copy,self
      unset UCX_NET_DEVICES
      if have_wire_plugin; then
        export LD_LIBRARY_PATH=$HALOCLINE_WIRE_PLUGIN:$LD_LIBRARY_PATH NCCL_NET_PLUGIN=shm NCCL_NET=shm
      else
        export HALOCLINE_DISABLE=nccl${HALOCLINE_DISABLE:+,$HALOCLINE_DISABLE}
      fi
      ;;
    plain | sockets)
      MPIEXEC=$(command -v mpirun)
      # Only Open MPI 4's launcher can be held to loopback: 5 then finds no interface at all.
      if [[ $("$MPIEXEC" --version 2>&1) == *") 4."* ]]; then export OMPI_MCA_oob_tcp_if_include=lo; fi
      export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,uct OMPI_MCA_mtl=^ofi,psm,psm2
      ;;
    ucx*)
      # With another libmpi first on the path, mpirun -n 4 silently starts four jobs of one rank.
      MPIEXEC=$HALOCLINE_UCX_MPI/bin/mpirun
      export PATH=$HALOCLINE_UCX_MPI/bin:$PATH
      export LD_LIBRARY_PATH=$HALOCLINE_UCX_MPI/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
      export OMPI_MCA_btl=^ofi OMPI_MCA_mtl=^ofi
      ;;
  esac
  export MPIEXEC
  case $1 in
    ucx | ucx-claims) export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any ;;
  esac
  case $1 in
    sockets)
      export OMPI_MCA_orte_fork_agent=$ONE_GPU_SCRATCH/own-host
      export PRTE_MCA_odls_base_exec_agent=$ONE_GPU_SCRATCH/own-host
      ;;
    ucx) export LD_LIBRARY_PATH=$HALOCLINE_NEW_NCCL:$LD_LIBRARY_PATH NCCL_MULTI_RANK_GPU_ENABLE=1 ;;
    ucx-claims) export UCX_TLS=sm,self,tcp OMPI_MCA_opal_cuda_support=1 ;;
  esac
}

with_setup() (
  local setup=$1 status=0 session
  shift
  have "$setup" || status=$?
  case $status in
    0) ;;
    2) return 2 ;;
    *)
      echo "set-up '$setup' is not installed: see scripts/one-gpu.sh" >&2
      return 77
      ;;
  esac
  session=$(mktemp -d "$ONE_GPU_SCRATCH/mpi.XXXXXX")
  one_gpu_export_common "$session"
  one_gpu_export_setup "$setup"
  "$@" || status=$?
  rm -rf "$session"
  return "$status"
)

one_gpu_mpirun() {
  timeout --foreground --kill-after=3 "${LAUNCH_TIMEOUT:-30}" "$MPIEXEC" -n "$@" </dev/null
}

launch() {
  with_setup "$1" one_gpu_mpirun "${@:2}"
}

# The tally is a file, so that background jobs can add to it. $$ is the same in all of a script's jobs.
check() {
  local name=$1 status=0 started=$SECONDS log verdict
  shift
  log=$(mktemp "$ONE_GPU_SCRATCH/check.XXXXXX")
  ("$@") >"$log" 2>&1 || status=$?
  case $status in
    0) verdict=passed ;;
    77) verdict=skipped ;;
    *) verdict=failed ;;
  esac
  echo "$verdict" >>"$ONE_GPU_SCRATCH/tally.$$"
  # One write, so that the reports of parallel checks do not interleave.
  {
    echo "$verdict: $name (status $status, $((SECONDS - started)) s)"
    sed 's/^/    /' "$log"
  } >"$log.report"
  cat "$log.report"
  rm -f "$log" "$log.report"
}

summary() {
  local tally=$ONE_GPU_SCRATCH/tally.$$ status=0
  touch "$tally"
  awk '{ n[$1]++ }
       END { printf "%d passed, %d failed, %d skipped\n", n["passed"], n["failed"], n["skipped"]
             exit n["failed"] > 0 }' "$tally" || status=$?
  rm -f "$tally"
  return "$status"
}

export -f start_mps stop_mps under_own_mps with_hosts have have_wire_plugin launch with_setup check summary
export -f one_gpu_export_common one_gpu_export_setup one_gpu_mpirun
