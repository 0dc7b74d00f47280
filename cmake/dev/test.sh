# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test [ARGS...]    all tests; ARGS go to ctest, as in -R unit_engine
build_all
"$top/cmake/fetch_promtool.sh" "$build/tools"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
