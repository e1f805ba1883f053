/* SPDX-License-Identifier: MIT */
/* Small helpers for all of the core. */
#ifndef TRIGA_BASE_UTIL_H
#define TRIGA_BASE_UTIL_H

#include <errno.h>

#include <triga/base.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* For what runs once for a model, in a file that is compiled for speed. */
#define COLD __attribute__((cold))

#define ERROR_TEXT_BYTES 4096

static inline int64_t min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t align_up(uint64_t number, uint64_t alignment)
{
	return (number + alignment - 1) / alignment * alignment;
}

static inline int out_of_memory(void)
{
	triga_fail(-ENOMEM, "out of memory");
	return -ENOMEM;
}

/* Fail with errno, as "@what: its text". */
int system_fail(const char *what);

bool bytes_are_zero(const void *data, size_t bytes);

#endif
