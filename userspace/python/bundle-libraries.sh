#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: bundle-libraries.sh FOLDER COMPILER...
# Copy the libraries that the command in a wheel's FOLDER needs and a system may lack, with the
# licences from their Debian packages. The codec needs some of the same. In a cross build,
# SYSROOT names a folder of tools/cross/sysroot.sh.
set -eu
folder=$1
shift

owner_of() {
	if [ -n "${SYSROOT-}" ]; then
		grep -m 1 "^${name%%.so.*} ${name##*.so.} " "$SYSROOT/shlibs" | cut -d ' ' -f 3 | grep .
	else
		dpkg-query --search "*${1#/usr}"
	fi
}

needed=$(LC_ALL=C readelf --dynamic "$folder/bin/triga")
mkdir -p "$folder/licenses"
for name in $(echo "$needed" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
	case $name in
	ld-* | libc.* | libm.* | libz.* | libtriga*) continue ;;
	esac
	file=$(realpath "$("$@" -print-file-name="$name")")
	if ! owner=$(owner_of "$file"); then
		echo "No Debian package has $name, so its licence is unknown and it is not bundled." >&2
		echo "'pip wheel .' makes a wheel that uses the system's copy." >&2
		exit 1
	fi
	cp "$file" "$folder/lib/$name"
	cp "${SYSROOT-}/usr/share/doc/${owner%%:*}/copyright" "$folder/licenses/$name.txt"
done
