#!/usr/bin/env bash
# make_fixture.sh PREFIX ARCHIVE: has the berm installed in PREFIX write a workspace and a state directory, and packs them for
# tests/e2e/stored_formats. Make one archive for each release, and never make it again with a later berm.
#
#   work/, state/   as the runs left them
#   before/NAME/    the workspace before each run
#   said/NAME.*     each run's id, and what that berm printed about it
set -euo pipefail

if [[ $1 != --inside ]]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  mkdir "$scratch"/{work,home,before,said}
  # Records hold absolute paths and owners, so they are written, and later read, in /mnt and as user 1000.
  bwrap --unshare-user --uid 1000 --gid 1000 --dev-bind / / --bind "$scratch" /mnt --ro-bind "$1" /mnt/install \
    --ro-bind "$0" /mnt/script --chdir /mnt/work \
    env -i PATH=/mnt/install/bin:/usr/bin:/bin HOME=/mnt/home USER=someone BERM_STATE_DIR=/mnt/state LANG=C.UTF-8 TZ=UTC \
    GIT_CONFIG_NOSYSTEM=1 bash /mnt/script --inside
  # Only this format keeps the nanoseconds by which undo knows an unchanged file.
  tar -C "$scratch" --format=posix --pax-option=delete=atime,delete=ctime --owner=1000 --group=1000 --numeric-owner --sort=name \
    -czf "$2" work state before said
  exit
fi

# record NAME MODE SCRIPT
record() {
  cp -a . "/mnt/before/$1"
  berm run --mode "$2" -- sh -c "$3"
  basename "$(dirname "$(grep -lF "$3" /mnt/state/runs/*/run.json)")" | tr -d '\n' >"/mnt/said/$1.id"
}

umask 022
cat >berm.yaml <<'EOF'
version: 1
extends: standard
filesystem: {read_only: [./LICENSE]}
undo: {keep: 36500d}
EOF
mkdir -p src docs/old
for file in LICENSE notes.txt tool.sh src/main.c src/util.c docs/old/guide.txt docs/old/faq.txt $'odd \xff name'; do
  echo "$file, as it began" >"$file"
done
ln -s notes.txt latest
git init -q -b main --template=
git config user.name test
git config user.email test@example.com
git add -A
git commit -qm Start
# Past 64 KiB a version is not packed: the one that is edited is copied, and the one that is deleted is linked.
printf 'a row that is edited\n%.0s' {1..4000} >edited.csv
printf 'a row that is deleted\n%.0s' {1..4000} >deleted.csv
berm trust

record first sealed 'echo new >new.txt; mkdir made; echo inner >made/inner.txt; echo edited >>notes.txt; rm src/util.c odd*; mv src/main.c src/app.c; mv docs/old docs/new; chmod +x tool.sh; ln -sfn new.txt latest; echo last >>edited.csv; rm deleted.csv; rm -f LICENSE; sed -i s/edited/revised/ notes.txt'
record second preload 'echo again >>notes.txt; mv new.txt src/app.c; git commit -qam Second'
record undone sealed 'rm -r docs; echo gone >tool.sh'
berm undo

berm runs --json >/mnt/said/runs
for name in first second undone; do
  for command in log diff verify status; do berm "$command" --json "$(<"/mnt/said/$name.id")" >"/mnt/said/$name.$command"; done
done
