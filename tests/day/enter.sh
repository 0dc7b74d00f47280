#!/usr/bin/env bash
# enter.sh BUILD TOOLS COMMAND...: runs COMMAND as an ordinary user, with the current directory's folders in
# place of /home, /tmp and the like. It is process 1 of new mount, network and process namespaces. So every
# trial sees the same paths and ports, reaches no other host and no socket of the machine's, and leaves nothing running.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin

tests=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
build=$1 tools=$2
shift 2
uid=$EUID gid=$(id -g)
as_user=(setpriv --inh-caps=-all --ambient-caps=-all)
if ((EUID == 0)); then
  uid=4242 gid=4242
  as_user=(setpriv --reuid="$uid" --regid="$gid" --clear-groups)
fi

mkdir -p opt/{berm,tests,tools} home/user srv "run/user/$uid"
mkdir -m 1777 tmp var-tmp shm
chmod 700 "run/user/$uid"
chown "$uid:$gid" home/user srv "run/user/$uid"
printf 'root:x:0:0::/root:/bin/sh\nuser:x:%s:%s::/home/user:/bin/bash\n' "$uid" "$gid" >passwd
printf 'root:x:0:\nuser:x:%s:\n' "$gid" >group

# By relative names, since the current directory is beneath one of those that get covered.
cover() { mount --no-mtab --no-canonicalize --rbind "$@"; }
cover -o ro "$build" opt/berm
cover -o ro "$tests" opt/tests
[[ ! -d $tools ]] || cover -o ro "$tools" opt/tools
for name in opt home srv run tmp; do cover $name /$name; done
cover var-tmp /var/tmp
cover shm /dev/shm
cover passwd /etc/passwd
cover group /etc/group
ip link set lo up
echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start

# Not with exec: this shell has to reap the orphans.
cd /
"${as_user[@]}" env -i "$@"
exit
