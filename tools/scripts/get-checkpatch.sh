#!/bin/sh
# SPDX-License-Identifier: MIT
# Put checkpatch.pl and its word lists into the given folder. Debian has them only in the
# kernel's source.
set -eu
folder=$1
source=linux-source-6.1

[ ! -d "$folder" ] || exit 0
mkdir -p "$(dirname "$folder")"
scratch=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

"$(dirname "$0")/package-file.sh" $source /usr/src/$source.tar.xz "$scratch/source.tar.xz"
tar -C "$scratch" -xf "$scratch/source.tar.xz" --strip-components=1 --occurrence \
	$source/scripts/checkpatch.pl $source/scripts/spelling.txt \
	$source/scripts/const_structs.checkpatch
mv -T "$scratch/scripts" "$folder"
