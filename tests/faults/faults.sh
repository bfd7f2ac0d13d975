# shellcheck shell=bash
# The fault cases, for the host and for the GPU. They need $MPIEXEC, $HALOCLINE_BIN and $HALOCLINE_TIMEOUT.

# shellcheck source=tests/cluster/checks.sh
[ -n "${work:-}" ] || . "$(dirname "${BASH_SOURCE[0]}")/../cluster/checks.sh"

# in_time LOG STATUS START: the job failed by itself, no later than the timeout plus 10 s after START.
in_time() {
  local seconds=$(($(date +%s) - ${3:-0}))
  if [ -z "$3" ] || [ "$2" = 0 ] || [ "$seconds" -gt $((HALOCLINE_TIMEOUT + 10)) ] || grep -q '^finished' "$1"; then
    echo "status $2, $seconds s after the fault"
    cat "$1"
    return 1
  fi
  echo "ended $seconds s after the fault, with status $2"
}

# fault TRANSPORT FAULT PLACE WAIT: see victim.cpp. The fault "vanish" is a kill that the launcher does not notice.
fault() {
  local log status=0 command=("$HALOCLINE_BIN/halocline-test-victim" "${2/vanish/kill}" "$3" "$4") blame
  log=$(mktemp "$work/log.XXXXXX")
  # shellcheck disable=SC2016
  [ "$2" != vanish ] || command=(sh -c '"$@"; s=$?; [ $s != 137 ] || exec sleep 60; exit $s' sh "${command[@]}")
  HALOCLINE_TRANSPORT=$1 OMPI_MCA_orte_tmpdir_base=$(mktemp -d "$work/mpi.XXXXXX") \
    timeout --kill-after=3 $((HALOCLINE_TIMEOUT + 30)) "$MPIEXEC" -n 3 "${command[@]}" >"$log" 2>&1 </dev/null || status=$?
  if [ "$2" = none ] || [ "$2" = outlive ]; then
    grep -q '^finished' "$log" && ! grep -q halocline: "$log" && [ "$status" = 0 ] && return
    cat "$log"
    return 1
  fi
  in_time "$log" "$status" "$(sed -n 's/^ready at //p' "$log")" || return 1
  case $2 in
    # The launcher ends the job at once. Open MPI names the rank; Hydra gives only the signal.
    kill) expect "$log" 'process rank 1 with PID|EXIT STRING: Killed' 'signal 9' ;;
    throw) expect "$log" 'caught: thrown on purpose' ;;
    *)
      case $2 in
        stop | vanish) blame='rank 1 has not responded' ;;
        skip) blame='rank 1 (is running, but has begun only|waits elsewhere)' ;;
        leave | finalize) blame='rank 1 has left' ;;
      esac
      case $3 in
        exchange) expect "$log" "timeout: rank [02] on .* in plan 'ring' \($1\).* for .*rank 1 on " "$blame" ;;
        reduce) expect "$log" "timeout: rank [02] on .* in .*'sum'" "$blame" ;;
        setup) expect "$log" "timeout: rank [02] on .* set-up" "$blame" ;;
      esac
      ;;
  esac
}

# cut_link LAUNCHER...: the launcher starts the command that follows it on both hosts of scripts/two-hosts.sh.
cut_link() {
  local log job status=0 cut
  log=$(mktemp "$work/log.XXXXXX")
  "$@" env HALOCLINE_TIMEOUT="$HALOCLINE_TIMEOUT" "$HALOCLINE_BIN/halocline-test-victim" endless exchange library \
    >"$log" 2>&1 &
  job=$!
  eventually 30 grep -qs '^ready' "$log" || { cat "$log" && return 1; }
  cut_data_link
  cut=$(date +%s)
  wait $job || status=$?
  in_time "$log" $status "$cut" &&
    expect "$log" "timeout: rank . on node(0 .* for .*rank . on node1|1 .* for .*rank . on node0)"
}
