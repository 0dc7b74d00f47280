#!/usr/bin/env bash
# Shows berm stopping runaway.sh and undoing it, in a temp repository with a throwaway home directory.
# Uses the berm on PATH. Exits 1 unless berm did all that is shown.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly budget=5

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' plain=$'\e[0m'; fi
say() { printf '\n%s# %s%s\n' "$bold" "$1" "$plain"; }
show() {
  printf '%s$ %s%s\n' "$bold" "$*" "$plain"
  "$@"
}
fail() {
  echo "demo: FAILED: $1" >&2
  exit 1
}

make_project() {
  mkdir src
  local name
  for name in api auth billing cache db mail search; do
    printf 'def %s(user):\n    return fetch_user(user)\n' "$name" >"src/$name.py"
  done
  printf '[server]\nport = 8080\n' >settings.ini
  git init -q -b main
  git config user.name demo
  git config user.email demo@example.invalid
  git add -A
  git commit -qm 'Start the project'
  touch .git/berm-demo
  echo '# not committed yet' >>src/auth.py
  echo 'Two days of notes that git has never seen.' >notes.md
}

# Every name, mode and content in the work tree, and what git makes of them.
snapshot() {
  find . -path ./.git -prune -o -printf '%p %m\n' -type f -exec sha256sum {} \; | sort
  git log --format=%H
  git --no-optional-locks status --porcelain
}

count_files() { find . -path ./.git -prune -o -type f -print | wc -l; }

command -v berm >/dev/null || fail "berm is not on PATH"
scratch=$(mktemp -d -t berm-demo.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/home" "$scratch/project"
cp "$here/runaway.sh" "$scratch/runaway.sh"
# A version manager's python3 may be a script that looks in the real home directory.
PATH=$(dirname "$(python3 -c 'import sys; print(sys.executable)')"):$(dirname "$(command -v berm)"):$PATH
unset "${!GIT_@}" "${!XDG_@}" BERM_STATE_DIR BUILD_DIR
export HOME=$scratch/home GIT_CONFIG_NOSYSTEM=1
echo '# my settings' >~/.bashrc
cd "$scratch/project"

mode=()
if ! problem=$(berm run -q -- true 2>&1); then
  [[ $problem == *'--mode preload'* ]] || fail "$problem"
  say "berm cannot seal a run here, so the demo uses --mode preload, which covers only programs that use libc."
  echo "$problem"
  mode=(--mode preload)
fi

make_project
before=$(snapshot)
files=$(count_files)
say "A repository of $files files, with work that is not committed."
show git status --short

say "A tidy-up script goes wrong. berm lets it delete $budget files."
if show berm run "${mode[@]}" --set "budget.max_deletes=$budget" -- sh ../runaway.sh 2>&1; then
  fail "the script was not stopped"
fi
(($(count_files) == files - budget)) || fail "the script did not delete exactly $budget files"
[[ $(<~/.bashrc) == '# my settings' ]] || fail "the script changed .bashrc"
[[ $(snapshot) != "$before" ]] || fail "the script changed nothing"

say "What did it change?"
show berm diff --text --stat
echo
show berm diff --text -- notes.md src/api.py

say "Take it all back."
show berm undo --text || fail "berm undo skipped something"
diff <(echo "$before") <(snapshot) || fail "the tree is not as it was"
say "Checked: every file, and git's history, is as it was before the run."
