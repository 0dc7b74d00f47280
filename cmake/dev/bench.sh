# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: bench [WORD]      measure berm and its peers, and rewrite docs/performance.md; or print the rows with WORD
need build test bench
configure -DBERM_TESTS=ON
cmake --build "$build" --parallel "$(nproc)" --target berm-suite >&2
exec "$build/bench/berm-suite" "$build" "$top/docs" "$@"
