# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: lint [PATH...]    the layers, clang-format, clang-tidy, shellcheck, flake8 and mypy, on everything or beneath PATH
need build test lint
# clang-tidy takes each source's options from a build that lists them one by one. Nothing is compiled there.
build=$top/build-lint
configure -DBERM_TESTS=ON -DBERM_UNITY=OFF
cd "$top" || exit

paths=("$@")
((${#paths[@]})) || paths=(policy shim launcher tests bench cmake docs dev .ci)
sources() { find "${paths[@]}" -type f \( "$@" \) -print0; }

# A line for each run of clang-tidy, the longest first. It takes together what the build does (berm_unite), since
# most of a small file's time goes on the libraries' headers.
units() {
  sources -name '*.cc' -o -name '*.c' | tr '\0' '\n' | sort | awk '
    { unit = $0 }
    !/^(shim|bench|policy\/engine|tests\/programs)\/|\/(main|entry)\.cc$|\.c$/ { sub("/[^/]*$", "", unit) }
    { files[unit] = files[unit] " " $0 }
    END { for (unit in files) print length(files[unit]) files[unit] }' | sort -rn | cut -d' ' -f2-
}

cmake/check_layers.sh
# -Wodr speaks only at a link with LTO. A name that two headers define is an error where they meet.
find policy launcher -name '*.h' -printf '#include "%p"\n' | c++ -std=gnu++20 -fsyntax-only -I. -x c++ -
sources -name '*.cc' -o -name '*.h' -o -name '*.c' | xargs -0 -r clang-format --dry-run --Werror
sources -name '*.sh' -o -name dev -o -path .ci/run | xargs -0 -r shellcheck
sources -name '*.py' | xargs -0 -r flake8 --max-line-length 120
sources -name '*.py' | xargs -0 -r mypy --strict --cache-dir "$build/mypy"
units | xargs -r -L 1 -P "${BERM_JOBS:-$(nproc)}" cmake/tidy.sh "$build"
echo "lint: clean"
