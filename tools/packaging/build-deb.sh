#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: build-deb.sh FOLDER [FLAG OF dpkg-buildpackage]...
# Builds the Debian packages into FOLDER, from a copy, since dpkg-buildpackage writes into its
# source and the folder above. The copy keeps its objects, for --no-pre-clean.
# SYSROOT may name a folder of tools/cross/sysroot.sh.
set -eu -o pipefail

folder=${1:?Usage: build-deb.sh FOLDER [FLAG]...}
shift
mkdir -p "$folder/source/debian"
rm -f "$folder"/*.{buildinfo,changes,deb}
find "$folder/source" -mindepth 1 -maxdepth 2 ! -path "$folder/source/debian" \
	! -path "$folder/source/debian/build" -prune -exec rm -rf {} +
tar -c --exclude=debian/build Kbuild LICENSE Makefile backends debian firmware kmod selftests \
	tools uapi userspace | tar -x -C "$folder/source"

# In a cross build against a sysroot, dpkg does not know which packages have its libraries.
[ -z "${SYSROOT-}" ] || cp "$SYSROOT/shlibs" "$folder/source/debian/shlibs.local"

echo "Building the packages; the log is $folder/log"
# An outer make's variables would override those of debian/rules.
if ! env -C "$folder/source" -u MAKEFLAGS -u MAKELEVEL -u MFLAGS \
	dpkg-buildpackage --build=binary --no-sign "$@" >"$folder/log" 2>&1; then
	tail -n 30 "$folder/log" >&2
	exit 1
fi
ls "$folder"/*.deb
