#!/bin/sh
# Packs the release build as target/agentcomp_VERSION_ARCH.deb. Run it as `make deb`.
set -eu

root=$PWD/target/deb/debian/agentcomp
rm -rf target/deb
make --no-print-directory install DESTDIR="$root" PREFIX=/usr
install -Dm644 LICENSE "$root/usr/share/doc/agentcomp/copyright"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
gzip -9n "$root"/usr/share/man/man1/*

# dpkg-shlibdeps only runs in a folder that looks like a source package's.
touch target/deb/debian/control
libraries=$(cd target/deb && dpkg-shlibdeps -O "$root"/usr/bin/* | sed 's/^shlibs:Depends=//')
mkdir "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<END
Package: agentcomp
Version: $("$root/usr/bin/agentcomp" --version | cut -d' ' -f2)
Architecture: $(dpkg --print-architecture)
Maintainer: The agentcomp project
Section: utils
Priority: optional
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: $libraries, bubblewrap, dbus-daemon, at-spi2-core, xkb-data, fonts-dejavu-core
Recommends: xwayland
Suggests: chromium, ffmpeg, qt6-wayland, qtwayland5
Description: desktop of its own for each AI agent or CI job
 A headless Wayland compositor with its own pointer and keyboard, whose apps
 run in a sandbox and are read by name.
END
dpkg-deb --root-owner-group --build "$root" target
