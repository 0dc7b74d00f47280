#!/usr/bin/env bash
# judge.sh DIFFERENCES < RESULTS: fails unless the tests that failed are exactly those that DIFFERENCES lists. Each line of
# RESULTS is a test's name and "passed", "failed" or "not-run".
set -euo pipefail

declare -A results=() listed=()
while read -r name result; do results[$name]=$result; done
status=0
complain() {
  echo "test-released: $1" >&2
  status=1
}

while read -r pattern reason || [[ $pattern ]]; do
  [[ $pattern && $pattern != '#'* ]] || continue
  [[ $reason ]] || complain "$pattern is listed without a reason"
  found=
  for name in "${!results[@]}"; do
    # shellcheck disable=SC2053 # it is a pattern
    [[ $name == $pattern ]] || continue
    found=1 listed[$name]=1
    [[ ${results[$name]} != passed ]] || complain "$name passes, but $1 lists it"
  done
  [[ $found ]] || complain "$pattern is listed, but is no test of the release"
done <"$1"

passed=0 differing=0
for name in "${!results[@]}"; do
  case ${results[$name]},${listed[$name]:-} in
    passed,*) ((++passed)) ;;
    failed,1) ((++differing)) ;;
    failed,) complain "$name fails, and $1 does not list it" ;;
  esac
done
((passed + differing > 0 || status)) || complain "no test ran"
echo "test-released: $passed passed, $differing differ as listed"
exit "$status"
