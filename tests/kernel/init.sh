#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It makes a root of the empty disk and the host's read-only folders, then runs
# /command there and writes its exit code to the second disk.
set -eu
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
while read -r module; do insmod "/modules/$module"; done </modules/order

mount -t ext4 /dev/vda /root
cd /root
mkdir -p dev proc sys run root home var/tmp tmp
chmod 1777 tmp var/tmp
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
ln -s ../run var/run

share() {
  mkdir -p "/root$2"
  mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 "$1" "/root$2"
}
share usr /usr
share etc /etc
share checkout "$(cat /checkout)"

mount -t proc proc proc
mount -t sysfs sys sys
mount -t cgroup2 cgroup sys/fs/cgroup
mount --move /dev dev
mkdir dev/pts dev/shm
mount -t devpts -o gid=5,mode=620,ptmxmode=666 pts dev/pts
mount -t tmpfs shm dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

echo 1 >proc/sys/kernel/yama/ptrace_scope
ip link set lo up
stty -F dev/console -onlcr

# Not a plain chroot, inside which the kernel refuses user namespaces.
cp /command /bin/busybox run/
exec switch_root /root /bin/bash -c \
  'bash /run/command </dev/null; echo $? >/dev/vdb; exec /run/busybox poweroff -fn'
