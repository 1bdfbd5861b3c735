#!/bin/sh
# pack.sh FOLDER VERSION: makes a package of what `make deb` installed in FOLDER/debian/periastron.
set -eu
umask 022
here=$(cd "$(dirname "$0")" && pwd) version=$2
maintainer=${DEB_MAINTAINER:-$(git -C "$here" log -1 --format='%an <%ae>')} ||
    { echo "Without the git history, set DEB_MAINTAINER to 'Name <address>'." >&2 && exit 1; }
cd "$1"
root=debian/periastron docs=debian/periastron/usr/share/doc/periastron

cp "$here/control" debian
printf 'periastron (%s) unstable; urgency=medium\n\n  * Built from its source.\n\n -- %s  %s\n' \
    "$version" "$maintainer" "$(date -R)" >debian/changelog
cp "$here/copyright" debian/changelog "$docs"
gzip -9n "$docs/changelog" "$root/usr/share/man/man1/periastron.1"

library=$(find "$root" -type f -name 'libperiastron.so.*')
strip --strip-unneeded --remove-section=.comment "$root/usr/bin/periastron" "$library"
mkdir "$root/DEBIAN"
echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
echo "libperiastron ${library##*.so.} periastron (>= $version)" >"$root/DEBIAN/shlibs"
(cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
chmod -R go-w,a+rX "$root"

dpkg-shlibdeps "$root/usr/bin/periastron" "$library"
dpkg-gencontrol -P"$root" -DMaintainer="$maintainer"
dpkg-deb --root-owner-group --build "$root" .
