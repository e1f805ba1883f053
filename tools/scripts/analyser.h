/* SPDX-License-Identifier: MIT */
/* Tells clang-tidy, which sees one file at a time, that these functions return their code. */
#include <triga/base.h>

static inline int analyser_pass(int code, int ignored)
{
	return code;
}

#define triga_fail(code, ...) analyser_pass(code, triga_fail(0, __VA_ARGS__))
#define triga_fail_in(code, ...) analyser_pass(code, triga_fail_in(0, __VA_ARGS__))
