#!/usr/bin/env bash
# check.sh BUILD FILTER SUITE...: what ./dev test-kernel runs in the guest, from the top of the checkout.
set -uo pipefail

build=$1 filter=$2
shift 2
failed=()

step() {
  printf '\n== %s\n' "$*"
  "$@" || failed+=("$*")
}

# Tests skip what the kernel lacks and GoogleTest accepts an empty selection, so either would pass unseen.
can_seal() { (cd "$(mktemp -d)" && berm run --mode sealed -- true); }
selects_a_test() {
  local suite
  for suite in "$@"; do
    [[ $("$build/tests/bin/$suite" --gtest_list_tests --gtest_filter="$filter") != *$'\n  '* ]] || return 0
  done
  return 1
}

step grep -x 1 /proc/sys/kernel/yama/ptrace_scope
step berm doctor
step can_seal
step selects_a_test "$@"
[[ $filter != '*' ]] || step docs/examples/demo.sh
for suite in "$@"; do step "$build/tests/bin/$suite" --gtest_filter="$filter" --gtest_color=no; done

echo
if ((${#failed[@]})); then
  printf 'test-kernel: FAILED: %s\n' "${failed[@]}"
  exit 1
fi
echo "test-kernel: passed on Linux $(uname -r)"
