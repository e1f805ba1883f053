#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: sysroot.sh FOLDER ARCHITECTURE TRIPLET PACKAGE...
# Unpack Debian's packages for another architecture, and all that they depend on, into FOLDER. It
# needs no root and installs nothing. FOLDER/cross gets a TRIPLET-gcc and a TRIPLET-pkg-config that
# look there, and FOLDER/shlibs says which package has each library.
set -eu
folder=$1 architecture=$2 triplet=$3
shift 3

mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9
[ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || exit 0
if ! command -v apt-get >/dev/null; then
	echo "This is not Debian. Give make your own CC, AR and PKG_CONFIG for $triplet." >&2
	exit 1
fi

scratch=$(realpath "$(mktemp -d "$folder.XXXXXX")")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
root=$scratch/root
mkdir -p "$scratch/lists/partial" "$scratch/archives/partial" "$root/cross"
: >"$scratch/status"

# The system's sources and proxies, without its hooks, which would clean the system's own cache.
printf '#clear %s;\n' APT::Update::Pre-Invoke APT::Update::Post-Invoke \
	APT::Update::Post-Invoke-Success >"$scratch/apt.conf"
foreign_apt() {
	apt-get -qq -c "$scratch/apt.conf" -o APT::Architecture="$architecture" \
		-o APT::Architectures="$architecture" -o Dir::State="$scratch" \
		-o Dir::State::Lists="$scratch/lists" -o Dir::State::Status="$scratch/status" \
		-o Dir::Cache="$scratch" -o Dir::Cache::Archives="$scratch/archives" \
		-o Debug::NoLocking=true "$@" >>"$scratch/log" 2>&1
}

echo "Downloading Debian's packages for $architecture into $folder: $*" >&2
# One broken source fails the update, though the packages may come from the others.
foreign_apt update || true
if ! foreign_apt install --download-only --no-install-recommends "$@"; then
	cat "$scratch/log" >&2
	echo "Could not download them. Is the network up?" >&2
	exit 1
fi
for package in "$scratch"/archives/*.deb; do
	dpkg-deb --extract "$package" "$root"
	dpkg-deb --info "$package" shlibs 2>/dev/null >>"$root/shlibs" || true
done

# An absolute link would lead out, to this machine's own files.
find "$root" -type l -lname '/*' | while read -r link; do
	ln -sfnr "$root$(readlink "$link")" "$link"
done

cat >"$root/cross/$triplet-gcc" <<END
#!/bin/sh
exec /usr/bin/$triplet-gcc --sysroot="\${0%/*}/.." "\$@"
END
cat >"$root/cross/$triplet-pkg-config" <<END
#!/bin/sh
export PKG_CONFIG_SYSROOT_DIR="\${0%/cross/*}" PKG_CONFIG_PATH=
export PKG_CONFIG_LIBDIR="\$PKG_CONFIG_SYSROOT_DIR/usr/lib/$triplet/pkgconfig"
exec pkg-config "\$@"
END
chmod +x "$root"/cross/*
echo "$*" >"$root/packages"
rm -rf "$folder"
mv "$root" "$folder"
