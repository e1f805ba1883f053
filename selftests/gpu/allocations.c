// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "allocations.h"

atomic_long triga_allocations;

static void count_from(void *caller)
{
	struct dl_find_object object;
	const char *path;

	if (_dl_find_object(caller, &object))
		return;
	path = object.dlfo_link_map->l_name;
	triga_allocations += strstr(path, "/libtriga.so") || strstr(path, "/triga/device-");
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
void *malloc(size_t bytes)
{
	count_from(__builtin_return_address(0));
	return libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
	count_from(__builtin_return_address(0));
	return libc_calloc(count, bytes);
}

void *realloc(void *old, size_t bytes)
{
	count_from(__builtin_return_address(0));
	return libc_realloc(old, bytes);
}

int posix_memalign(void **data, size_t alignment, size_t bytes)
{
	count_from(__builtin_return_address(0));
	*data = libc_memalign(alignment, bytes);
	return *data ? 0 : ENOMEM;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
