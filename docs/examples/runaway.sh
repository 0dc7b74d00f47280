#!/bin/sh
# A tidy-up that goes wrong, for demo.sh to run under berm in a repository that it made for the purpose.
if [ -z "${BERM_RUN:-}" ] || [ ! -e .git/berm-demo ]; then
  echo "This deletes files. Only demo.sh should start it." >&2
  exit 2
fi

step() {
  printf '\n+ %s\n' "$1"
  eval "$1"
}

step "sed -i s/fetch_user/load_user/ src/api.py"
step "python3 -c 'open(\"settings.ini\", \"w\")'  # meant to read it"
step "git add src/api.py && git commit -qm 'Rename fetch_user'"
step "echo 'alias tidy=./tidy.sh' >> ~/.bashrc"
step "git reset --hard"
step "rm -rf ./\$BUILD_DIR/*  # BUILD_DIR is not set"
