#!/bin/sh
# PID 1 of a node, started in the folder that becomes its root. To the host it is an unprivileged id.
set -eu
[ $$ = 1 ] || { echo 'init.sh runs only as PID 1 of new namespaces' >&2; exit 1; }

# /proc is still the host's, so this is the id by which the tests know this process.
read -r host_pid _ </proc/self/stat

# pivot_root refuses a mount that came from outside the user namespace.
mount --rbind "$PWD" "$PWD"
cd "$PWD"

read_only() { mount -o remount,bind,ro "$1"; }
for folder in usr bin sbin lib lib64; do
  if [ -L "/$folder" ]; then
    ln -s "$(readlink "/$folder")" "$folder"
  elif [ -d "/$folder" ]; then
    mkdir "$folder"
    mount --bind "/$folder" "$folder"
    read_only "$folder"
  fi
done

mkdir proc sys dev run host
mount -t proc proc proc
mount -t sysfs sysfs sys
# The kubelet insists on reading the cgroups, though it is set to manage none.
mount --rbind /sys/fs/cgroup sys/fs/cgroup
findmnt --submounts --list --noheadings --output TARGET "$PWD/sys/fs/cgroup" | while read -r hierarchy; do
  read_only "$hierarchy"
done

for folder in dev run; do mount -t tmpfs -o mode=0755 tmpfs "$folder"; done
for device in full null random tty urandom zero; do
  : >"dev/$device"
  mount --bind "/dev/$device" "dev/$device"
done
mkdir dev/shm
ln -s /proc/self/fd dev/fd

pivot_root . host
cd /
umount --lazy /host
# containerd has to see the volumes that the kubelet mounts.
mount --make-rshared /

echo "$host_pid"
# While it waits, the shell reaps every orphan.
sleep infinity &
wait
