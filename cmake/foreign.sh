#!/usr/bin/env bash
# foreign.sh ARCHITECTURE DIRECTORY download|install PACKAGE...: unpacks Debian's packages for that architecture in a new
# DIRECTORY; with `install`, those that they depend on too. The machine's own packages and lists stay as they are.
set -euo pipefail
architecture=$1 directory=$2 verb=$3
shift 3
[[ ! -d $directory ]] || exit 0

mkdir -p "$(dirname "$directory")"
scratch=$(mktemp -d "$directory.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/{lists/partial,archives/partial,root/usr/{bin,sbin,lib}}
ln -s usr/{bin,sbin,lib} "$scratch/root"
apt=(apt-get -qq --no-install-recommends -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
  -o Dir::State::Lists="$scratch/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$scratch"
  -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1)
cd "$scratch/archives"
"${apt[@]}" update
"${apt[@]}" --download-only "$verb" "$@"
for package in ./*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$scratch/root"
done
mv "$scratch/root" "$directory"
