#!/usr/bin/env bash
# tidy.sh BUILD FILE, from the top of the tree: clang-tidy on one file, unless it has passed before with the
# same content, project headers, checks and clang-tidy.
set -euo pipefail
build=$1 file=$2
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
  gather "$file"
} | sha256sum)
stamp=$passed/${key%% *}
[[ ! -e $stamp ]] || exit 0

options=(--quiet -p "$build")
# The path-sensitive analyser takes minutes on GoogleTest's macros and finds nothing in them.
[[ $file != tests/* ]] || options+=('--checks=-clang-analyzer-*')
if ! output=$(clang-tidy-22 "${options[@]}" "$file" 2>&1); then
  printf '%s\n' "$output" >&2
  exit 1
fi
mkdir -p "$passed"
touch "$stamp"
