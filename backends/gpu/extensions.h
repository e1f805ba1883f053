/* SPDX-License-Identifier: MIT */
/* For the APIs that list their extensions in a string. */
#ifndef GPU_EXTENSIONS_H
#define GPU_EXTENSIONS_H

#include <stdbool.h>
#include <string.h>

/* @list has names divided by spaces, or is NULL. One name may be the start of another. */
static inline bool gpu_has_extension(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; at && (at = strstr(at, name)); at += length) {
		if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
			return true;
	}
	return false;
}

#endif
