# shellcheck shell=bash
# What must come of the cases in endings.cpp. They need $MPIEXEC, $HALOCLINE_BIN and faults.sh.

# ending RANKS CASE OUTCOME PATTERN...: the output has each pattern. OUTCOME is "well", "fails", or "fails-soon"
# for within 10 s of the case's "ready". The program runs under $WRAPPER, if that is set.
ending() {
  local log status=0 wrapper
  read -ra wrapper <<<"${WRAPPER:-}"
  log=$(mktemp "${work:?}/log.XXXXXX")
  OMPI_MCA_orte_tmpdir_base=$(mktemp -d "$work/mpi.XXXXXX") timeout --kill-after=3 "${ENDING_LIMIT:-40}" \
    "$MPIEXEC" -n "$1" "${wrapper[@]}" "$HALOCLINE_BIN/halocline-test-endings" "$2" >"$log" 2>&1 </dev/null || status=$?
  if grep -q 'WRONG DATA\|stand-in fault' "$log" || [ $status -gt 124 ]; then cat "$log" && return 1; fi
  case $3 in
    well) [ $status = 0 ] && [ "$(grep -c '^ended well' "$log")" = "$1" ] ;;
    fails) [ $status != 0 ] && ! grep -q '^finished' "$log" ;;
    fails-soon) HALOCLINE_TIMEOUT=0 in_time "$log" $status "$(sed -n 's/^ready at //p' "$log" | head -n 1)" ;;
  esac || { echo "status $status" && cat "$log" && return 1; }
  expect "$log" "${@:4}"
}

# These hold on every transport and device. The timeout is the default one of ten minutes.
leaving_checks() {
  local left='rank 2 has left'
  local -x HALOCLINE_TIMEOUT=600
  check "$1: a rank leaves before an exchange" ending 3 leave fails-soon "timeout: .* plan 'line'" "$left" &
  check "$1: a rank leaves before a sum" ending 3 leave-sum fails-soon "$left" &
  check "$1: one rank throws between start and finish" ending 2 throw-alone fails-soon 'caught: the real cause' &
  wait
}

# NCCL matches by order alone, so there the mistake shows at the next barrier or at the end.
order_checks_for_nccl() {
  local -x HALOCLINE_TRANSPORT=nccl
  check "nccl: exchange meets accumulate" ending 2 direction fails 'in different orders' &
  check "nccl: the same without a Runtime" ending 2 direction-without-runtime fails 'in different orders' &
  check "nccl: two plans in different orders" ending 2 two-plans-crossed fails 'caught: .*in different orders' &
  wait
}
