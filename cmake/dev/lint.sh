# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: lint [PATH...]    the layers, clang-format, clang-tidy, shellcheck, flake8 and mypy, on everything or beneath PATH
need build test lint
configure -DBERM_TESTS=ON
cd "$top" || exit

paths=("$@")
((${#paths[@]})) || paths=(policy shim launcher tests bench cmake docs dev .ci)
sources() { find "${paths[@]}" -type f \( "$@" \) -print0; }

cmake/check_layers.sh
sources -name '*.cc' -o -name '*.h' -o -name '*.c' | xargs -0 -r clang-format --dry-run --Werror
sources -name '*.sh' -o -name dev -o -path .ci/run | xargs -0 -r shellcheck
sources -name '*.py' | xargs -0 -r flake8 --max-line-length 120
sources -name '*.py' | xargs -0 -r mypy --strict --cache-dir "$build/mypy"
sources -name '*.cc' -o -name '*.c' | xargs -0 -r -n 1 -P "${BERM_JOBS:-$(nproc)}" cmake/tidy.sh "$build"
echo "lint: clean"
