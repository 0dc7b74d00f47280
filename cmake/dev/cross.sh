# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: cross             builds for aarch64 in build-aarch64, and tries the result under qemu-user
need build cross
build=$top/build-aarch64
mapfile -t libraries < <(grep -h -e '-dev$' "$top"/cmake/packages/{build*,test}.txt | sort -u)
"$top/cmake/foreign.sh" arm64 "$build/sysroot" download "${libraries[@]}" \
  libfmt-dev libssl3 zlib1g libbrotli1 libzstd1 libboost1.74-dev >&2
configure --toolchain "$top/cmake/aarch64.cmake" -DBERM_SYSROOT="$build/sysroot"
cmake --build "$build" --parallel "$(nproc)" --target berm berm_shim >&2

# qemu-user has no seccomp or Landlock, so this tries the policy compiler, the engine and the library's loading.
emulated=(qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_PRELOAD="$build/lib/libberm.so")
"${emulated[@]}" "$build/bin/berm" policy explain -C "$top" -p standard write README.md
echo "cross: built $build/bin/berm and $build/lib/libberm.so"
