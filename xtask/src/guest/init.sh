#!/busybox sh
# The guest's first process. It takes the host's files, read-only, for its own, adds a disk and a
# network file system under /run, and runs /command there.
/busybox mkdir -p /bin /host
/busybox --install -s /bin
set -e
for module in /modules/*; do
    # Some are alternatives for processors other than this one.
    insmod "$module" 2>/dev/null || true
done
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs dev /host/dev
mount -t tmpfs run /host/run
mkdir -p /host/dev/pts /host/dev/shm /host/run/disk /host/run/network
mount -t devpts pts /host/dev/pts
mount -t tmpfs shm /host/dev/shm
mount -t ext4 /host/dev/vda /host/run/disk
mount -t 9p -o trans=virtio,msize=512000 network /host/run/network
chmod 1777 /host/run/disk
ip link set lo up
cp /command /host/run/command
# With the host's files as the true root, and not a chroot, tests can make namespaces.
cp /busybox /host/run/busybox
exec switch_root /host /run/busybox sh -c '
    export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/run/disk FORETIME_GUEST=1
    sh /run/command
    echo $? >/run/network/status
    /run/busybox poweroff -f'
