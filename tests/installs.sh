#!/bin/sh
# Installs the last commit in each way, and has each binary run the demo outside the checkout, as a plain user.
set -eu

checkout=$PWD
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
chmod 755 "$place"

make --no-print-directory install PREFIX="$place/make"
dpkg-deb --extract target/agentcomp_*.deb "$place/deb"
cargo install --locked --git "file://$checkout" --root "$place/cargo" --target-dir target/installed agentcomp
cp docs/examples/demo.sh "$place"

[ "$(id -u)" != 0 ] || set -- setpriv --reuid 65534 --regid 65534 --clear-groups
for prefix in make deb/usr cargo; do
    home=$(mktemp -d "$place/home-XXXXXX")
    [ $# = 0 ] || chown 65534 "$home"
    (cd "$home" && "$@" env -i HOME="$home" PATH="$place/$prefix/bin:/usr/bin:/bin" sh ../demo.sh demo.png)
    test -s "$home/demo.png"
    echo "$prefix works"
done
