#!/usr/bin/env bash
# boot.sh [--aarch64] COMMAND...: runs COMMAND as root on Debian's kernel, at the top of the checkout, and exits with
# its code.
# The guest is emulated, has no network device, and can write only to a disk that is thrown away.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
top=${here%/*/*}
PATH=$PATH:/usr/sbin

fail() {
  echo "test-kernel: $1" >&2
  exit 1
}

if [[ ${1:-} == --aarch64 ]]; then
  shift
  architecture=arm64 build=$top/build-aarch64 console=ttyAMA0
  qemu=(qemu-system-aarch64 -machine virt -cpu cortex-a72)
  programs=$build/guest
  "$top/cmake/foreign.sh" arm64 "$programs" install bash busybox-static bubblewrap coreutils curl dash diffutils \
    findutils git grep libbrotli1 libc-bin libstdc++6 libzstd1 make procps python3 sed tar util-linux >&2
else
  [[ $(uname -m) == x86_64 ]] || fail "the guest runs this machine's programs, and only x86-64 is set up"
  architecture=amd64 build=$top/build console=ttyS0 programs=
  qemu=(qemu-system-x86_64)
fi
(($#)) || fail "usage: $0 [--aarch64] COMMAND..."
package=${BERM_KERNEL_PACKAGE:-$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: \(linux-image-\)/\1/p')}
[[ -n $package ]] || fail "apt knows no kernel package; run apt-get update"
package=${package/%amd64/$architecture}
kernel=$build/kernel/$package
"$top/cmake/foreign.sh" "$architecture" "$kernel" download "$package" >&2

scratch=$(mktemp -d "$build/kernel/boot.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# add_module NAME: puts a module in the initramfs, after those that it needs.
add_module() {
  local file needed
  [[ ! -e initramfs/modules/$1 ]] || return 0
  file=$(find "$kernel" -name "${1//[-_]/[-_]}.ko")
  [[ -n $file ]] || fail "$package has no uncompressed module $1"
  for needed in $(grep -azoP '(?<![a-z_])depends=\K.*' "$file" | tr ',\0' '  '); do add_module "$needed"; done
  cp "$file" "initramfs/modules/$1"
  echo "$1" >>initramfs/modules/order
}

mkdir -p initramfs/{bin,dev,modules,root}
for module in virtio_pci virtio_blk 9pnet_virtio 9p crc32c_generic ext4 unix_diag tcp_diag udp_diag; do
  add_module "$module"
done
cp "$programs/bin/busybox" initramfs/bin
cp "$here/init.sh" initramfs/init
echo "$top" >initramfs/checkout
printf 'cd %q && exec env -i HOME=/root LANG=C.UTF-8 PATH=%q %s\n' \
  "$top" "$build/bin:/usr/bin:/usr/sbin" "${*@Q}" >initramfs/command
(cd initramfs && find . | busybox cpio -o -H newc -R 0:0) >initramfs.cpio
mkfs.ext4 -q -O ^has_journal -E root_owner=0:0 disk 4G >/dev/null
truncate -s 4K status

shared=local,security_model=none,readonly=on,multidevs=remap
"${qemu[@]}" -accel tcg -smp "${BERM_JOBS:-$(nproc)}" -m 2G -nodefaults -nic none -display none -no-reboot \
  -kernel "$kernel"/boot/vmlinuz-* -initrd initramfs.cpio \
  -append "console=$console loglevel=3 panic=-1 mitigations=off cryptomgr.notests lsm=landlock,yama" \
  -drive file=disk,format=raw,if=virtio,cache=unsafe -drive file=status,format=raw,if=virtio \
  -virtfs "$shared,mount_tag=usr,path=${programs//,/,,}/usr" \
  -virtfs "$shared,mount_tag=etc,path=/etc" \
  -virtfs "$shared,mount_tag=checkout,path=${top//,/,,}" \
  -serial stdio </dev/null

status=$(tr -dc 0-9 <status)
[[ -n $status ]] || fail "the guest stopped before the command had ended"
exit "$status"
