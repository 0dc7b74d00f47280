# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test-sanitized address|thread [SUITES [ARGS...]]  the suites that match, under ASan and UBSan, or TSan
case ${1:-} in
  address) sanitizers=address,undefined ;;
  thread) sanitizers=thread ;;
  *)
    echo "dev: test-sanitized takes address or thread" >&2
    exit 2
    ;;
esac
build_all
"$top/cmake/fetch_promtool.sh" "$build/tools"

plain=$build
build=$top/build-$1
suites="^(${2:-.*})"
shift $(($# < 2 ? $# : 2))
units=()
for folder in "$top"/tests/unit/*/; do
  suite=unit_$(basename "$folder")
  [[ ! $suite =~ $suites ]] || units+=("$suite")
done
configure -DBERM_TESTS=ON -DBERM_SANITIZE="$sanitizers"
cmake --build "$build" --parallel "$(nproc)" --target berm berm_shim "${units[@]}" >&2

# The end-to-end tests and the programs that they run are the ordinary build's.
rm -rf "$build/reports" "$build/tests/programs/bin"
mkdir -m 1777 "$build/reports"
cp -a "$plain/tests/programs/bin" "$build/tests/programs"
cp -a "$plain/libexec" "$plain/tools" "$build"

status=0
options=(--parallel "$(nproc)" --output-on-failure --tests-regex "$suites" "$@")
ctest --test-dir "$build" "${options[@]}" --exclude-regex '^e2e_' || status=1
BERM_TEST_BUILD=$build ctest --test-dir "$plain" "${options[@]}" --exclude-regex '^unit_' || status=1
for report in "$build"/reports/*; do
  [[ -e $report ]] || continue
  cat "$report" >&2
  status=1
done
exit "$status"
