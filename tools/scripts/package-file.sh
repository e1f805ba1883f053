#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: package-file.sh PACKAGE PATH TARGET
# Take one file out of a Debian package, without root and without installing anything.
# A PATH that ends in / is a folder. PACKAGE may be NAME:ARCHITECTURE.
set -eu
package=$1 path=$2 target=$3

[ ! -e "$target" ] || exit 0
if ! command -v apt-get >/dev/null; then
	echo "This is not Debian. Copy $path of Debian's $package to $target." >&2
	exit 1
fi

mkdir -p "$(dirname "$target")"
scratch=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

download() (
	cd "$scratch"
	apt-get -qq "$@" download "$package"
)

# The system's package lists may be absent or stale, and only root can update those.
download_by_own_lists() {
	mkdir -p "$scratch/lists/partial"
	set -- -o Dir::State::Lists="$(realpath "$scratch")/lists" -o Dir::Cache=/dev/null
	case $package in
	*:*) set -- "$@" -o "APT::Architecture=${package#*:}" -o "APT::Architectures=${package#*:}" ;;
	esac
	apt-get -qq "$@" update || true
	download "$@"
}

echo "Downloading Debian's $package for its $(basename "$path")" >&2
if ! download 2>/dev/null && ! download_by_own_lists 2>"$scratch/log"; then
	cat "$scratch/log" >&2
	echo "Could not download $package. Is the network up?" >&2
	exit 1
fi
dpkg-deb --fsys-tarfile "$scratch"/*.deb | tar -x -C "$scratch" ".$path"
mv "$scratch$path" "$target"
