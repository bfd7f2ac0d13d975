# shellcheck shell=bash
# Source this file to make two hosts, node0 and node1, out of namespaces of this one. It needs root and ip.
# Like a cluster's nodes, they have a management network (eth0) and a data network (data0). Both are cables from
# one host to the other, so nothing on them can reach a real network.
#
#   start_hosts FOLDER [shared-memory]   makes them, or returns 77; with the second word they keep this host's
#                                        /dev/shm and IPC, as clients of MPS must
#   stop_hosts                           ends them, and whatever still runs on them
#   on_host NAME COMMAND...              runs a command there, as does the program $TWO_HOSTS/on-host
#   $TWO_HOSTS/rsh NAME TEXT...          the same as a remote shell, for mpirun
#   cut_data_link                        for as long as the hosts last

on_host() { "$TWO_HOSTS/on-host" "$@"; }

cut_data_link() { on_host node1 ip link set data0 down; }

# two_hosts_await COMMAND...: for about ten seconds.
two_hosts_await() {
  local tries
  for ((tries = 0; tries < 200; ++tries)); do
    "$@" && return
    sleep 0.05
  done
  echo "start_hosts: gave up waiting for: $*" >&2
  return 1
}

# two_hosts_boot NAME [shared-memory]
# One idle process holds the namespaces. It ends with the script, should that never call stop_hosts.
two_hosts_boot() {
  local namespaces=(--net --uts --mount) memory=true
  if [ "${2:-}" != shared-memory ]; then namespaces+=(--ipc) memory="mount -t tmpfs none /dev/shm"; fi
  # A new /sys shows the host its own interfaces.
  unshare "${namespaces[@]}" sh -c "hostname $1 && mount --bind '$TWO_HOSTS/hosts' /etc/hosts && $memory &&
    { mount -t sysfs none /sys; echo \$\$ >'$TWO_HOSTS/$1.pid'; exec tail --pid=$$ -f /dev/null; }" \
    </dev/null >"$TWO_HOSTS/$1.log" 2>&1 &
  # So that a plain `wait` does not wait for it.
  disown $!
  two_hosts_await test -s "$TWO_HOSTS/$1.pid" || { cat "$TWO_HOSTS/$1.log" >&2 && return 1; }
}

# two_hosts_connect INTERFACE SUBNET
two_hosts_connect() {
  local number
  on_host node0 ip link add "$1" type veth peer name "$1" netns "$(cat "$TWO_HOSTS/node1.pid")" || return
  for number in 0 1; do
    on_host "node$number" sh -c "ip address add $2.1$number/24 dev $1 && ip link set $1 up && ip link set lo up" ||
      return
  done
}

# The kernel takes up to a second to call a new link running, and UCX skips one that is not.
two_hosts_linked() {
  local host interface
  for host in node0 node1; do
    for interface in eth0 data0; do
      [[ $(on_host $host ip link show $interface) =~ state\ (UP|UNKNOWN) ]] || return
    done
  done
}

start_hosts() {
  local why
  export PATH=$PATH:/usr/sbin:/sbin
  if ! why=$(unshare --net --uts --mount ip link add type veth 2>&1); then
    echo "two hosts need ip and the right to make network namespaces ($why)" >&2
    return 77
  fi
  export TWO_HOSTS=$1
  printf '%s\n' "127.0.0.1 localhost" "192.0.2.10 node0" "192.0.2.11 node1" >"$TWO_HOSTS/hosts"
  cat >"$TWO_HOSTS/on-host" <<END
#!/bin/sh
pid=\$(cat "$TWO_HOSTS/\$1.pid") && shift || exit
exec nsenter --target "\$pid" --net --uts --mount $([ "${2:-}" = shared-memory ] || echo --ipc) --wd="\$PWD" "\$@"
END
  cat >"$TWO_HOSTS/rsh" <<END
#!/bin/sh
host=\$1 && shift
exec "$TWO_HOSTS/on-host" "\$host" sh -c "\$*"
END
  chmod +x "$TWO_HOSTS/on-host" "$TWO_HOSTS/rsh"
  two_hosts_boot node0 "${2:-}" && two_hosts_boot node1 "${2:-}" &&
    two_hosts_connect eth0 192.0.2 && two_hosts_connect data0 198.51.100 &&
    two_hosts_await two_hosts_linked && return
  stop_hosts
  return 1
}

stop_hosts() {
  [ -n "${TWO_HOSTS:-}" ] || return 0
  local file network process residents=()
  for file in "$TWO_HOSTS"/node?.pid; do
    [ -s "$file" ] || continue
    network=/proc/$(cat "$file")/ns/net
    rm "$file"
    [ ! "$network" -ef /proc/self/ns/net ] || continue
    for process in /proc/[0-9]*; do
      if [ "$process/ns/net" -ef "$network" ]; then residents+=("${process#/proc/}"); fi
    done
  done
  kill -KILL "${residents[@]}" 2>/dev/null
  unset TWO_HOSTS
}

export -f start_hosts stop_hosts on_host cut_data_link
export -f two_hosts_await two_hosts_boot two_hosts_connect two_hosts_linked
