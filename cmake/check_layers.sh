#!/usr/bin/env bash
# From the top of a tree: fails on an include that points up, or a folder in launcher/ that is no layer.
set -euo pipefail
layers=(base proxy gate records modes guards supervisor cli) # from the bottom up
status=0

# may_include FOLDER PATTERN: whatever is included beneath FOLDER must match PATTERN.
may_include() {
  if grep -rnP --include='*.cc' --include='*.h' "^#include \"(?!($2)/)" "$1" >&2; then
    echo "lint: $1 may include only $2" >&2
    status=1
  fi
}

may_include policy/engine policy/engine
may_include policy policy
may_include shim 'policy/engine|shim'
below=policy
for layer in "${layers[@]}"; do
  below+="|launcher/$layer"
  may_include "launcher/$layer" "$below"
done
for folder in launcher/*/; do
  [[ "|$below|" != *"|${folder%/}|"* ]] || continue
  echo "lint: $folder is not one of the layers: ${layers[*]}" >&2
  status=1
done
exit "$status"
