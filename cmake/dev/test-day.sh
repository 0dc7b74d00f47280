# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test-day [RE]     real jobs and accidents, natively and under `everyday`; also --quick and --twice
need test-day
if [[ " $* " != *" --quick "* ]]; then
  need day
  "$top/tests/day/tools/install.sh" "$build/day/tools" >&2
fi
build_product
exec "$top/tests/day/run.py" --build "$build" "$@"
