#!/bin/sh
# SPDX-License-Identifier: MIT
# Install those of the given Debian packages that are missing, saying so first.
set -eu

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
	echo "This is not Debian, so nothing is installed. The equivalents of these packages" >&2
	echo "must be here already: $*" >&2
	exit 0
fi

for package; do
	shift
	dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
		set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

sudo=
if [ "$(id -u)" -ne 0 ]; then
	sudo=sudo
	if ! command -v sudo >/dev/null; then
		echo "Packages are missing, and there is no sudo. As root, run:" >&2
		echo "  apt-get update && apt-get install $*" >&2
		exit 1
	fi
fi

echo "Installing Debian packages${sudo:+ with sudo}: $*" >&2
# One broken source fails the update, though the packages may come from the others.
$sudo apt-get -qq update >&2 || true
if ! $sudo env DEBIAN_FRONTEND=noninteractive \
	apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@" >/dev/null; then
	echo "Could not install these packages. Is the network up? They are: $*" >&2
	exit 1
fi
