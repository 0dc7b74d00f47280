# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test-kernel [FILTER [SUITE...]]  the sealed suite on Debian's own kernel, under qemu
filter=${1:-*}
suites=("${@:2}")
((${#suites[@]})) || suites=(e2e_sealed)

need build test demo kernel
configure -DBERM_TESTS=ON
cmake --build "$build" --parallel "$(nproc)" --target berm berm_shim "${suites[@]}" >&2
exec "$top/tests/kernel/boot.sh" "$top/tests/kernel/check.sh" "$filter" "${suites[@]}"
