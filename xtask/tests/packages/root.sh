# Lays a scratch layer over the Debian root $2, and runs the steps for the format $1 in it.
# All of these mounts end with the namespace that the test made.
format=$1
root=$PWD/layers/root
umask 022
mount -t tmpfs tmpfs layers
mkdir layers/upper layers/work "$root"
mount -t overlay overlay -o "lowerdir=$2,upperdir=layers/upper,workdir=layers/work" "$root"
mount -t proc proc "$root/proc"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
for device in null zero random urandom; do
    touch "$root/dev/$device"
    mount --bind "/dev/$device" "$root/dev/$device"
done
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname n1
echo "127.0.0.1 localhost n1" >"$root/etc/hosts"
cp -r packages test "$root"
install test/systemctl "$root/usr/bin/systemctl"
mkdir -p "$root/run/systemd/system"

case $format in
deb) chroot "$root" env -i PATH=/usr/sbin:/usr/bin sh -eu /test/deb.sh ;;
# The root has no rpm of its own.
rpm) cd "$root" && sh -eu test/rpm.sh ;;
esac
