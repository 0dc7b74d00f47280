#!/usr/bin/env bash
# fetch_promtool.sh DIRECTORY: puts promtool there, for the test of `berm metrics`.
# Debian ships it in the prometheus package, which starts a server when installed, so it is only unpacked.
set -euo pipefail

directory=$1
[[ ! -x $directory/promtool ]] || exit 0
mkdir -p "$directory"
if installed=$(command -v promtool); then
  ln -sf "$installed" "$directory/promtool"
  exit 0
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" prometheus) >&2; then
  dpkg-deb --fsys-tarfile "$scratch"/prometheus_*.deb | tar -x -C "$scratch" ./usr/bin/promtool
  mv "$scratch/usr/bin/promtool" "$directory/promtool"
else
  echo "dev: cannot get promtool, so the test that uses it will be skipped" >&2
fi
