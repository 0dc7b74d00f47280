#!/usr/bin/env bash
# boot.sh COMMAND...: runs COMMAND as root on Debian's kernel, at the top of the checkout, and exits with its code.
# The guest is emulated, has no network device, and can write only to a disk that is thrown away.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
top=${here%/*/*}
PATH=$PATH:/usr/sbin

fail() {
  echo "test-kernel: $1" >&2
  exit 1
}

(($#)) || fail "usage: $0 COMMAND..."
[[ $(uname -m) == x86_64 ]] || fail "the guest runs this machine's programs, and only x86-64 is set up"
package=${BERM_KERNEL_PACKAGE:-$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: \(linux-image-\)/\1/p')}
[[ -n $package ]] || fail "apt knows no kernel package; run apt-get update"
kernel=$top/build/kernel/$package

mkdir -p "$top/build/kernel"
scratch=$(mktemp -d "$top/build/kernel/boot.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if [[ ! -d $kernel ]]; then
  apt-get download -q "$package" >&2
  dpkg-deb --extract ./*.deb unpacked
  mv -T unpacked "$kernel"
fi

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
for module in virtio_pci virtio_blk 9pnet_virtio 9p crc32c_generic ext4; do add_module "$module"; done
cp /bin/busybox initramfs/bin
cp "$here/init.sh" initramfs/init
echo "$top" >initramfs/checkout
printf 'cd %q && exec env -i HOME=/root LANG=C.UTF-8 PATH=%q %s\n' \
  "$top" "$top/build/bin:/usr/bin:/usr/sbin" "${*@Q}" >initramfs/command
(cd initramfs && find . | busybox cpio -o -H newc -R 0:0) >initramfs.cpio
mkfs.ext4 -q -O ^has_journal -E root_owner=0:0 disk 4G >/dev/null

shared=local,security_model=none,readonly=on,multidevs=remap
qemu-system-x86_64 -accel tcg -smp "${BERM_JOBS:-$(nproc)}" -m 2G -nodefaults -nic none -display none -no-reboot \
  -kernel "$kernel"/boot/vmlinuz-* -initrd initramfs.cpio \
  -append 'console=ttyS0 loglevel=3 panic=-1 mitigations=off cryptomgr.notests lsm=landlock,yama' \
  -drive file=disk,format=raw,if=virtio,cache=unsafe \
  -virtfs "$shared,mount_tag=usr,path=/usr" \
  -virtfs "$shared,mount_tag=etc,path=/etc" \
  -virtfs "$shared,mount_tag=checkout,path=${top//,/,,}" \
  -serial stdio -serial file:status </dev/null

status=$(tr -dc 0-9 <status)
[[ -n $status ]] || fail "the guest stopped before the command had ended"
exit "$status"
