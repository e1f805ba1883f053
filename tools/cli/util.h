/* SPDX-License-Identifier: MIT */
/*
 * Small things that the whole command uses. Its functions fail as the library's
 * do: with a negative errno and a message in triga_error(), which main() prints.
 */
#ifndef CLI_UTIL_H
#define CLI_UTIL_H

#include <errno.h>
#include <string.h>
#include <time.h>

#include <triga/triga.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Add to the end of the message of a failure. */
#define fail_more(format, ...) triga_fail(-EINVAL, "%s" format, triga_error(), ##__VA_ARGS__)

static inline int fail_no_memory(void)
{
	triga_fail(-ENOMEM, "out of memory");
	return -ENOMEM;
}

/* Fail with errno, which a call on @path has just set. */
static inline int fail_on_path(const char *path, const char *action)
{
	int code = errno > 0 ? errno : EIO;

	triga_fail(-code, "%s: cannot %s: %s", path, action, strerror(code));
	return -code;
}

static inline double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#endif
