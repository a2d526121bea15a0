#!/bin/sh
# Run in new user, mount, network and pid namespaces, in a desk's folder. Makes a host, and an
# internet behind a veth pair that leads nowhere else. Both last until standard input closes.
set -eu
PATH=$PATH:/usr/sbin:/sbin

cat > hosts <<HOSTS
127.0.0.1 localhost loop.example
93.185.0.1 public.example www.public.example
93.185.0.2 other.example
2a00:9::1 six.example
10.9.9.9 nas.example nas.public.example
HOSTS
printf 'passwd: files\ngroup: files\nhosts: files\n' > nsswitch.conf
mount --bind hosts /etc/hosts
mount --bind nsswitch.conf /etc/nsswitch.conf

touch internet
# unshare finds the new namespace by its pid, and commands that join later need the outer /proc.
mount -t proc proc /proc
unshare --net=internet true
umount /proc
far() { nsenter --net=internet "$@"; }
ip link add name near type veth peer name far netns "$PWD/internet"

ip link set lo up
ip address add 93.184.100.2/24 dev near
ip address add 2a00:1:2:3::2/64 dev near nodad
ip link set near up

far ip link set lo up
far ip address add 93.184.100.1/24 dev far
far ip address add 2a00:1:2:3::1/64 dev far nodad
for address in 93.185.0.1 93.185.0.2 2a00:9::1 10.9.9.9 169.254.7.7 fd00::7; do
    far ip address add "$address" dev lo
done
far ip link set far up
ip route add default via 93.184.100.1
ip route add default via 2a00:1:2:3::1

python3 apps/server.py requests
far python3 apps/server.py requests
echo ready
exec cat
