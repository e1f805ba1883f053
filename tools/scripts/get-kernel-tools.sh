#!/bin/sh
# SPDX-License-Identifier: MIT
# Put checkpatch.pl, its word lists and the kselftest headers into the given folder. Debian has
# them only in the kernel's source.
set -eu
folder=$1
source=linux-source-6.12

[ ! -d "$folder" ] || exit 0
mkdir -p "$(dirname "$folder")"
scratch=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

"$(dirname "$0")/package-file.sh" $source /usr/src/$source.tar.xz "$scratch/source.tar.xz"
mkdir "$scratch/tools"
tar -C "$scratch/tools" -xf "$scratch/source.tar.xz" --transform 's|.*/||' --occurrence \
	$source/scripts/checkpatch.pl $source/scripts/spelling.txt \
	$source/scripts/const_structs.checkpatch $source/tools/testing/selftests/kselftest.h \
	$source/tools/testing/selftests/kselftest_harness.h
# Another make may have been faster.
mv -T "$scratch/tools" "$folder" 2>/dev/null || [ -d "$folder" ]
