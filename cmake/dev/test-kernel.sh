# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test-kernel [--aarch64] [FILTER [SUITE...]]  the sealed suite on Debian's own kernel, under qemu
machine=()
if [[ ${1:-} == --aarch64 ]]; then
  machine=("$1")
  shift
  # shellcheck source=/dev/null
  source "$top/cmake/dev/cross.sh"
fi
filter=${1:-*}
suites=("${@:2}")
((${#suites[@]})) || suites=(e2e_sealed)

need build test demo kernel
configure -DBERM_TESTS=ON
cmake --build "$build" --parallel "$(nproc)" --target berm berm_shim "${suites[@]}" >&2
exec "$top/tests/kernel/boot.sh" "${machine[@]}" "$top/tests/kernel/check.sh" "$build" "$filter" "${suites[@]}"
