# shellcheck shell=bash
# Sourcing this starts the script again inside namespaces of its own, with two hosts, node0 and node1. Nothing in
# there can reach the real network, and every process ends with the script. Like a cluster's nodes, the hosts
# have a management network (eth0) and a data network (data0).
#
#   on_host NAME COMMAND...   runs a command there
#   $work/rsh NAME TEXT...    the same as a remote shell, for mpirun
#   ip link set NAME-data down   cuts a host's data link

if [ -z "${INSIDE_TEST_HOSTS:-}" ]; then
  sandbox=(unshare --net --mount --uts --pid --fork --mount-proc --kill-child)
  [ "$(id -u)" = 0 ] || sandbox+=(--map-root-user)
  export PATH=$PATH:/usr/sbin:/sbin
  if ! why=$("${sandbox[@]}" sh -c 'ip link add name hub type bridge && ip link add type veth' 2>&1); then
    echo "skipped: this user cannot make network namespaces here ($why)"
    exit 77
  fi
  INSIDE_TEST_HOSTS=1 exec "${sandbox[@]}" bash "$0" "$@"
fi

# shellcheck source=tests/cluster/checks.sh
. "$(dirname "${BASH_SOURCE[0]}")/checks.sh"

cat >"$work/on-host" <<EOF
#!/bin/sh
pid=\$(cat "$work/\$1.pid") && shift
exec nsenter --target "\$pid" --net --uts --ipc --mount --wd="\$PWD" "\$@"
EOF
cat >"$work/rsh" <<EOF
#!/bin/sh
host=\$1 && shift
exec "$work/on-host" "\$host" sh -c "\$*"
EOF
chmod +x "$work/on-host" "$work/rsh"
on_host() { "$work/on-host" "$@"; }

# connect HOST NETWORK INTERFACE ADDRESS
connect() {
  ip link add "$1-$2" type veth peer name "$3" netns "$(cat "$work/$1.pid")"
  ip link set "$1-$2" master "$2" up
  on_host "$1" sh -c "ip address add $4/24 dev $3 && ip link set $3 up && ip link set lo up"
}

printf '%s\n' "127.0.0.1 localhost" "192.0.2.10 node0" "192.0.2.11 node1" >"$work/hosts"
mount --bind "$work/hosts" /etc/hosts
for network in mgmt data; do ip link add name "$network" up type bridge; done
for number in 0 1; do
  # Each host has its own shared memory, and its own view of its interfaces.
  unshare --net --uts --ipc --mount sh -c "hostname node$number && mount -t tmpfs none /dev/shm &&
    { mount -t sysfs none /sys; echo \$\$ >'$work/node$number.pid'; exec sleep infinity; }" >/dev/null &
  eventually 10 test -s "$work/node$number.pid"
  connect "node$number" mgmt eth0 "192.0.2.1$number"
  connect "node$number" data data0 "198.51.100.1$number"
done

# MPI's messages take the data network, and its launcher the other. UCX would otherwise find the other host's
# processes through the kernel that they share.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,uct OMPI_MCA_btl_tcp_if_include=data0
export OMPI_MCA_oob_tcp_if_include=eth0 UCX_TLS=tcp,self UCX_NET_DEVICES=data0
