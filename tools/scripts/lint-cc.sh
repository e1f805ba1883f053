#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: lint-cc.sh COMPILER ARGUMENT...
# Stands in for the compiler, so that sparse and clang-tidy see each file with its real flags,
# and its object is the stamp that says it is clean.
set -eu

"$@"
compiler=$1
shift

source=
flags=()
while [ $# -gt 0 ]; do
	case $1 in
	-o) shift ;;
	-c | -MMD | -MP | -Werror) ;;
	*.c) source=$1 ;;
	*) flags+=("$1") ;;
	esac
	shift
done
[ -n "$source" ] || exit 0

# glibc's PTHREAD_MUTEX_INITIALIZER writes null pointers as 0.
sparse -Wsparse-error -Wno-non-pointer-null -D__GCC_ATOMIC_TEST_AND_SET_TRUEVAL=1 \
	-gcc-base-dir "$("$compiler" -print-file-name=)" "${flags[@]}" "$source"

# It counts the warnings that it hides, even with --quiet.
if ! report=$(clang-tidy --quiet "$source" -- "${flags[@]}" -Wno-unknown-warning-option 2>&1); then
	grep -v ' generated\.$' <<<"$report" >&2
	exit 1
fi
