#!/usr/bin/env bash
# tidy.sh BUILD FILE..., from the top of the tree: clang-tidy on the files as one, unless they have passed before
# with the same content, project headers, checks and clang-tidy.
set -euo pipefail
build=$1
shift
passed=${XDG_CACHE_HOME:-$HOME/.cache}/berm-lint

declare -A seen=()
gather() {
  [[ -f $1 && -z ${seen[$1]:-} ]] || return 0
  seen[$1]=1
  cat "$1"
  local header
  while read -r header; do
    gather "$header"
    gather "$(dirname "$1")/$header"
  done < <(sed -n 's/^#include "\(.*\)".*/\1/p' "$1")
}

key=$({
  stat -Lc '%s %Y' "$(command -v clang-tidy-22)"
  cat .clang-tidy cmake/Toolchain.cmake
  for file in "$@"; do gather "$file"; done
} | sha256sum)
stamp=$passed/${key%% *}
[[ ! -e $stamp ]] || exit 0

# The files are joined and not included, because the analyser and some checks look only at the main file. The whole
# has the first one's name, from which clang-tidy infers its options.
whole=$1
if (($# > 1)); then
  whole=$build/joined/$1
  mkdir -p "${whole%/*}"
  cat "$@" >"$whole"
fi

options=(--quiet -p "$build" --config-file=.clang-tidy --extra-arg-before="-iquote$PWD/${1%/*}")
# The path-sensitive analyser takes minutes on GoogleTest's macros and finds nothing in them.
[[ $1 != tests/* ]] || options+=('--checks=-clang-analyzer-*')
# dtl has a const method that assigns to a member. Nothing calls it, so it is an error only if it is parsed at once.
if grep -q '<dtl/' "$whole"; then options+=(--extra-arg-before={-fdelayed-template-parsing,-Wno-delayed-template-parsing-in-cxx20}); fi
if ! output=$(clang-tidy-22 "${options[@]}" "$whole" 2>&1); then
  awk -F: -v OFS=: -v whole="$(realpath "$whole")" '
    FILENAME != "-" { file[NR] = FILENAME; line[NR] = FNR; next }
    $1 == whole { $1 = file[$2]; $2 = line[$2] }
    { print }' "$@" - <<<"$output" >&2
  exit 1
fi
mkdir -p "$passed"
touch "$stamp"
