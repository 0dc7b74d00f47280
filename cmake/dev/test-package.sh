# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test-package      builds a fresh clone, deletes it, and runs the demo from what it installed and packaged
need build package demo
scratch=$(mktemp -d -t berm-package.XXXXXX)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "test-package: FAILED: $1" >&2
  exit 1
}

# check PREFIX
check() {
  local file needs
  for file in man/man1/berm.1 bash-completion/completions/berm doc/berm/copyright; do
    [[ -s $1/share/$file ]] || fail "$1 lacks share/$file"
  done
  compgen -G "$1/share/zsh/*/_berm" >/dev/null || fail "$1 lacks completion for zsh"
  for file in bin/berm lib/libberm.so lib/berm-proxy libexec/berm/berm-workload; do
    needs=$(readelf --wide --dynamic --version-info "$1/$file")
    if grep -E 'GLIBC_2\.(3[5-9]|[4-9][0-9])|GLIBC_ABI|libstdc\+\+|libgcc_s' <<<"$needs" >&2; then
      fail "$1/$file needs more than glibc 2.34"
    fi
  done
  if ! env -i PATH="$1/bin:/usr/bin:/bin" "$1/share/doc/berm/docs/examples/demo.sh" >"$scratch/demo.log" 2>&1; then
    cat "$scratch/demo.log" >&2
    fail "the demo does not work from $1"
  fi
  mkdir -p "$scratch/home/work"
  env -i HOME="$scratch/home" "$1/bin/berm" run -q -C "$scratch/home/work" --max-cost 1 -- /bin/true ||
    fail "the proxy does not start from $1"
  echo "test-package: ${1#"$scratch/"} works"
}

# check_older_glibc PREFIX: with glibc 2.34 in the system's place, berm guards a program that was built for it.
check_older_glibc() {
  local mode file binds=() root=$build/glibc-2.34/x86_64-conda-linux-gnu/sysroot
  [[ -d $root ]] || micromamba create -qy -p "$build/glibc-2.34" --override-channels -c conda-forge sysroot_linux-64=2.34
  for file in ld-linux-x86-64.so.2 libc.so.6 libm.so.6; do
    binds+=(--ro-bind "$root/lib64/$file" "$(realpath "/lib/x86_64-linux-gnu/$file")")
  done
  local older=(env -i HOME="$scratch/home" "$(command -v bwrap)" --dev-bind / / "${binds[@]}" --chdir "$scratch/home/work")
  [[ $("${older[@]}" "$root/usr/bin/getconf" GNU_LIBC_VERSION) == "glibc 2.34" ]] || fail "glibc 2.34 is not in force"
  for mode in sealed preload; do
    echo "$mode" | "${older[@]}" "$1/bin/berm" run -q --mode "$mode" --max-cost 1 -- "$root/usr/bin/iconv" -o "$mode" ||
      fail "berm does not run with glibc 2.34 in $mode mode"
    "${older[@]}" "$1/bin/berm" undo >/dev/null 2>&1
    [[ ! -e $scratch/home/work/$mode ]] || fail "a change made with glibc 2.34 in $mode mode was not undone"
  done
  echo "test-package: it works with glibc 2.34"
}

# The files as they are now, committed or not, less what git ignores.
origin=(git --git-dir="$scratch/origin.git" --work-tree="$top" -C "$top")
git init -q --bare -b main "$scratch/origin.git"
"${origin[@]}" add -A
"${origin[@]}" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qnm Snapshot
git clone -q "file://$scratch/origin.git" "$scratch/checkout"

"$scratch/checkout/dev" package >/dev/null
cmake --install "$scratch/checkout/build" --prefix "$scratch/cmake install" >/dev/null
mv "$scratch/checkout/build/packages" "$scratch/packages"
rm -rf "$scratch/checkout" "$scratch/origin.git"

check "$scratch/cmake install"

mkdir "$scratch/tarball"
tar -xf "$scratch"/packages/*.tar.gz -C "$scratch/tarball" --strip-components=1
check "$scratch/tarball"
if [[ $(uname -m) == x86_64 ]] && command -v micromamba >/dev/null; then
  check_older_glibc "$scratch/tarball"
else
  echo "test-package: NOT RUN with glibc 2.34 itself, which needs micromamba on x86-64" >&2
fi

apt-get install --simulate -qq "$scratch"/packages/*.deb >/dev/null || fail "apt would not install the .deb"
dpkg-deb --extract "$scratch"/packages/*.deb "$scratch/deb"
check "$scratch/deb/usr"
