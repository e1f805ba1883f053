// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/util.h"

#define FIRST_CHUNK_BYTES 4096
#define LARGEST_CHUNK_BYTES (256 << 10)
#define FIRST_ITEMS 8

struct arena_chunk {
	struct arena_chunk *next;
	size_t used;
	size_t room;
	max_align_t data[];
};

static struct arena_chunk *add_chunk(struct arena *arena, size_t bytes)
{
	size_t usual = min64(max64(arena->bytes / 2, FIRST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
	size_t room = bytes > usual ? bytes : usual;
	struct arena_chunk *chunk = calloc(1, sizeof(*chunk) + room);
	struct arena_chunk **link = &arena->chunks;

	if (!chunk)
		return NULL;
	/* A chunk that one request fills goes behind the one that still has room. */
	if (*link && room == bytes)
		link = &(*link)->next;
	chunk->room = room;
	chunk->next = *link;
	*link = chunk;
	arena->bytes += room;
	return chunk;
}

void *arena_alloc(struct arena *arena, size_t count, size_t bytes_each)
{
	struct arena_chunk *chunk = arena->chunks;
	size_t bytes;

	if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > SIZE_MAX / 2) {
		out_of_memory();
		return NULL;
	}
	bytes = align_up(bytes, _Alignof(max_align_t));
	if (!chunk || chunk->room - chunk->used < bytes)
		chunk = add_chunk(arena, bytes);
	if (!chunk) {
		out_of_memory();
		return NULL;
	}
	chunk->used += bytes;
	return (char *)chunk->data + chunk->used - bytes;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	size_t bytes = strlen(text) + 1;
	char *copy = arena_alloc(arena, bytes, 1);

	return copy ? memcpy(copy, text, bytes) : NULL;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t bytes_each)
{
	void *larger;

	/* The room is the next power of two, so it need not be stored. */
	if (items && (count < FIRST_ITEMS || (count & (count - 1))))
		return items;
	larger = arena_alloc(arena, count < FIRST_ITEMS ? FIRST_ITEMS : 2 * count, bytes_each);
	if (larger && items)
		memcpy(larger, items, count * bytes_each);
	return larger;
}

void arena_free(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	arena->bytes = 0;
}
