/* SPDX-License-Identifier: MIT */
/* Small things that all of libtriga-image uses. */
#ifndef IMAGE_UTIL_H
#define IMAGE_UTIL_H

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <triga/image.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define COLOURS 3
#define WHITE 255

/* Unlike triga_fail(), this lets an analyser see that it is a failure. */
#define FAIL(code, ...) (triga_fail(code, __VA_ARGS__), code)
#define NO_MEMORY() FAIL(-ENOMEM, "out of memory")

static inline int64_t smaller(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline int64_t within(int64_t x, int64_t low, int64_t high)
{
	return smaller(larger(x, low), high);
}

/* Say that @what has failed, with errno's cause. Returns that, negative. */
static inline int fail_with_errno(const char *what)
{
	int code = errno ? -errno : -EIO;

	return FAIL(code, "%s: %m", what);
}

#endif
