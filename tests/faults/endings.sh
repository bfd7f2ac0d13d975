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

# These hold on every transport and device. There is no timeout, as by default.
leaving_checks() {
  local left='rank 2 has left'
  local -x HALOCLINE_TIMEOUT=
  check "$1: a rank leaves before an exchange" ending 3 leave fails-soon "timeout: .* plan 'line'" "$left" &
  check "$1: a rank leaves before a sum" ending 3 leave-sum fails-soon "$left" &
  check "$1: one rank throws between start and finish" ending 2 throw-alone fails-soon 'caught: the real cause' &
  wait
}

# On a transport that matches by plan, ranks that make different calls wait for each other.
deadlock_checks() {
  local cycle='ranks of this node wait for each other in different calls'
  local -x HALOCLINE_TIMEOUT=
  check "$1: two plans in different orders" ending 2 two-plans-crossed fails-soon "$cycle" "plan 'line'" "plan 'other'" &
  check "$1: the same in a wait of the application's" ending 2 crossed-in-own-wait fails-soon "$cycle" &
  check "$1: a rank is only late to a new kind of call" ending 2 late-to-new-call well &
  check "$1: different Selections" ending 2 selections-crossed fails-soon "$cycle" 'fields 0' 'fields 1' &
  check "$1: exchange meets accumulate" ending 2 direction fails-soon "called accumulate with Op::sum on plan 'line'" &
  wait
}

# NCCL matches by order alone, so there the calls end, and the mistake shows in the next synchronize.
order_checks_for_nccl() {
  local -x HALOCLINE_TRANSPORT=nccl
  check "nccl: exchange meets accumulate" ending 2 direction fails 'caught: .*called accumulate' &
  check "nccl: the same without a Runtime" ending 2 direction-without-runtime fails 'caught: .*called accumulate' &
  check "nccl: two plans in different orders" ending 2 two-plans-crossed fails "caught: .*exchange on plan 'other'" &
  check "nccl: different Selections" ending 2 selections-crossed fails 'caught: .*fields 0' &
  wait
}
