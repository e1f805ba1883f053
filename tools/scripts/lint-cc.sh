#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: lint-cc.sh COMPILER ARGUMENT...
# Stands in for the compiler, so that sparse and clang-tidy see each file with its real flags.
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
	# Only GCC knows these.
	-falign-jumps=* | -fno-tree-* | -fno-ivopts | -fno-move-* | -fvect-*) ;;
	-fno-partial-inlining | -fno-thread-jumps | -malign-data=* | -moverride=* | --param=*) ;;
	*.c) source=$1 ;;
	*) flags+=("$1") ;;
	esac
	shift
done
[ -n "$source" ] || exit 0

# The kselftest harness defines functions that it does not declare, and its checks end in a loop.
sparse_excuses=() tidy_excuses=()
if [[ $source == selftests/kmod/test_* || $source == selftests/kmod/conform/test_* ]]; then
	sparse_excuses=(-Wno-decl)
	tidy_excuses=(--checks=-bugprone-suspicious-semicolon)
fi

case $source in
backends/cpu/kernels/* | backends/cpu/integer/kernels/* | backends/cpu/ops/copy.c | \
	backends/cpu/ops/winograd_weights.c | tools/bench/peak.c | userspace/image/kernels/* | \
	userspace/train/tuned/kernels/* | firmware/sim/engines/loops_x86.c)
	# These index and initialise GCC's vectors, which sparse takes for scalars.
	;;
*)
	# Sparse lacks some of GCC's names, and glibc's PTHREAD_MUTEX_INITIALIZER has 0 for NULL.
	sparse -D__FLT_EVAL_METHOD__=0 -D__GCC_ATOMIC_TEST_AND_SET_TRUEVAL=1 \
		-D__FLT_MIN__=1.2e-38f -D__FLT_MAX__=3.4e38f -D__DBL_MAX__=1.7e308 \
		'-D__builtin_cpu_init()=' '-D__builtin_cpu_supports(feature)=1' \
		'-D__builtin_cpu_is(name)=1' \
		-Wno-non-pointer-null -Wsparse-error "${sparse_excuses[@]}" \
		-gcc-base-dir "$("$compiler" -print-file-name=)" "${flags[@]}" "$source"
	;;
esac

# The analyser's default budget for a function would take four times as long.
flags+=(-Xclang -analyzer-config -Xclang max-nodes=40000 -Wno-unknown-warning-option)
case $source in
firmware/refnpu/*) flags+=(--target=riscv32) ;;
userspace/base/error.c) ;;
*) flags+=(-include tools/scripts/analyser.h) ;;
esac

# It counts the warnings that it hides, even with --quiet.
if ! report=$(clang-tidy --quiet "${tidy_excuses[@]}" "$source" -- "${flags[@]}" 2>&1); then
	grep -v ' generated\.$' <<<"$report" >&2
	exit 1
fi
