# shellcheck shell=bash
# Sourcing this starts the script again inside namespaces of its own, with the two hosts of scripts/two-hosts.sh.
# Nothing in there can reach the real network, and every process ends with the script. $TWO_HOSTS is $work.

if [ -z "${INSIDE_TEST_HOSTS:-}" ]; then
  sandbox=(unshare --net --mount --uts --pid --fork --mount-proc --kill-child)
  [ "$(id -u)" = 0 ] || sandbox+=(--map-root-user)
  export PATH=$PATH:/usr/sbin:/sbin
  if ! why=$("${sandbox[@]}" ip link add type veth 2>&1); then
    echo "skipped: this user cannot make network namespaces here ($why)"
    exit 77
  fi
  INSIDE_TEST_HOSTS=1 exec "${sandbox[@]}" bash "$0" "$@"
fi

# shellcheck source=tests/cluster/checks.sh
. "$(dirname "${BASH_SOURCE[0]}")/checks.sh"

start_hosts "$work" || exit

# MPI's messages take the data network, and its launcher the other. UCX would otherwise find the other host's
# processes through the kernel that they share.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,uct OMPI_MCA_btl_tcp_if_include=data0
export OMPI_MCA_oob_tcp_if_include=eth0 UCX_TLS=tcp,self UCX_NET_DEVICES=data0
