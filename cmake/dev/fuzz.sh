# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: fuzz [SECONDS]    libFuzzer with ASan and UBSan on each target, or on those named after SECONDS
need build test fuzz
seconds=${1:-20}
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "dev: fuzz takes a number of seconds, not '$seconds'" >&2
  exit 2
fi

build=$top/build-fuzz
# Warnings are the ordinary build's business.
configure -DBERM_TESTS=ON -DBERM_FUZZ=ON -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_CXX_COMPILER=clang++-14 \
  "-DCMAKE_CXX_FLAGS=-O1 -gline-tables-only -w -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
cmake --build "$build" --parallel "$(nproc)" --target fuzzer >&2

fuzzer=$build/tests/bin/fuzzer
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <("$fuzzer")
status=0
for target in "${targets[@]}"; do
  corpus=$build/corpus/$target log=$build/$target.log
  mkdir -p "$corpus"
  if BERM_FUZZ_TARGET=$target BERM_FUZZ_SEEDS=$corpus "$fuzzer" -max_total_time="$seconds" -timeout=20 -max_len=4096 \
    -artifact_prefix="$build/$target-" "$corpus" >"$log" 2>&1; then
    echo "fuzz: $target: $(tail -n 1 "$log")"
  else
    grep -v '^#[0-9]' "$log" | tail -n 60 >&2
    echo "fuzz: $target: FAILED; see $log"
    status=1
  fi
done
exit "$status"
