/* SPDX-License-Identifier: MIT */
/* Memory that is freed all at once, and lists that live in it. */
#ifndef TRIGA_BASE_ARENA_H
#define TRIGA_BASE_ARENA_H

#include <stddef.h>

/* All zeros is an empty arena. */
struct arena {
	struct arena_chunk *chunks;
	size_t bytes;
};

/* Zeroed and aligned for any type. On failure these return NULL and leave a message. */
void *arena_alloc(struct arena *arena, size_t count, size_t bytes_each);
char *arena_strdup(struct arena *arena, const char *text);
void arena_free(struct arena *arena);

/* Make room in @items for item number @count. Returns the array, which may have moved. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t bytes_each);

#endif
