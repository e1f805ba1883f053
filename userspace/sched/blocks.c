// SPDX-License-Identifier: MIT
/*
 * The memory plan of one queue.
 *
 * Blocks are placed from the largest down, each into the tightest gap among the
 * placed blocks whose lifetimes meet its own. That is quadratic where very many
 * live at once, so it has a budget of work. The small blocks that are left then
 * go above the others, in one sweep through time with a free list per size class.
 */
#include <stdlib.h>

#include <triga/device.h>

#include "base/arena.h"
#include "base/util.h"

#define MAX_TOTAL_BYTES (UINT64_C(1) << 62)
#define BASE_BUDGET (1 << 20)
#define BUDGET_PER_BLOCK 8
#define CLASS_BITS 3 /* a size is rounded up by at most an eighth */

struct item {
	struct triga_block *block;
	uint64_t bytes; /* aligned */
	bool placed;
	struct item *next_free;
};

struct span {
	uint64_t start;
	uint64_t end;
};

struct placer {
	struct item *items; /* by first step */
	struct item **order;
	size_t count;
	/* A binary tree over @items, from index 1: the step after the last of any placed below. */
	uint64_t *ends;
	size_t leaves;
	struct span *neighbours;
	size_t neighbour_count;
	uint64_t total;
};

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Ties go by position, so that the plan does not depend on the C library's sort. */
static int by_first_step(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	if (a->block->first != b->block->first)
		return compare(a->block->first, b->block->first);
	return compare((uintptr_t)a->block, (uintptr_t)b->block);
}

static int by_falling_size(const void *left, const void *right)
{
	const struct item *a = *(struct item *const *)left, *b = *(struct item *const *)right;

	return a->bytes != b->bytes ? compare(b->bytes, a->bytes) : by_first_step(a, b);
}

static int by_last_step(const void *left, const void *right)
{
	const struct item *a = *(struct item *const *)left, *b = *(struct item *const *)right;

	if (a->block->last != b->block->last)
		return compare(a->block->last, b->block->last);
	return by_first_step(a, b);
}

static int by_start(const void *left, const void *right)
{
	return compare(((const struct span *)left)->start, ((const struct span *)right)->start);
}

/* @branch of the tree covers the @width items from @start. */
static void find_neighbours(struct placer *placer, const struct triga_block *block, size_t branch,
			    size_t start, size_t width)
{
	const struct item *item = &placer->items[start < placer->count ? start : 0];

	if (placer->ends[branch] <= block->first || item->block->first > block->last)
		return;
	if (width == 1) {
		placer->neighbours[placer->neighbour_count++] =
			(struct span){ item->block->offset, item->block->offset + item->bytes };
		return;
	}
	find_neighbours(placer, block, 2 * branch, start, width / 2);
	find_neighbours(placer, block, 2 * branch + 1, start + width / 2, width / 2);
}

static uint64_t tightest_gap(struct placer *placer, uint64_t bytes)
{
	uint64_t free_from = 0, best = 0, best_room = UINT64_MAX;

	qsort(placer->neighbours, placer->neighbour_count, sizeof(struct span), by_start);
	for (size_t i = 0; i < placer->neighbour_count; i++) {
		const struct span *span = &placer->neighbours[i];

		if (span->start >= free_from + bytes && span->start - free_from < best_room) {
			best = free_from;
			best_room = span->start - free_from;
		}
		free_from = max64(free_from, span->end);
	}
	return best_room == UINT64_MAX ? free_from : best;
}

static void place_greedily(struct placer *placer)
{
	int64_t budget = BASE_BUDGET + (int64_t)placer->count * BUDGET_PER_BLOCK;

	qsort(placer->order, placer->count, sizeof(void *), by_falling_size);
	for (size_t i = 0; i < placer->count && budget > 0; i++) {
		struct item *item = placer->order[i];

		placer->neighbour_count = 0;
		find_neighbours(placer, item->block, 1, 0, placer->leaves);
		budget -= (int64_t)placer->neighbour_count;
		item->block->offset = tightest_gap(placer, item->bytes);
		item->placed = true;
		placer->total = max64(placer->total, item->block->offset + item->bytes);
		for (size_t at = placer->leaves + (item - placer->items); at; at /= 2)
			placer->ends[at] = max64(placer->ends[at], item->block->last + INT64_C(1));
	}
}

/* Round the size of @item up to that of its class, and return the class. */
static size_t size_class(struct item *item)
{
	int shift = (int)max64(63 - __builtin_clzll(item->bytes) - CLASS_BITS, 0);

	item->bytes = align_up(item->bytes, UINT64_C(1) << shift);
	return ((size_t)shift << CLASS_BITS) + (item->bytes >> shift);
}

static void place_rest(struct placer *placer)
{
	struct item *free_lists[64 << CLASS_BITS] = { 0 };
	size_t count = 0, ended = 0;

	for (size_t i = 0; i < placer->count; i++) {
		if (!placer->items[i].placed)
			placer->order[count++] = &placer->items[i];
	}
	qsort(placer->order, count, sizeof(void *), by_last_step);
	for (struct item *item = placer->items; item < placer->items + placer->count; item++) {
		struct item **list;

		if (item->placed)
			continue;
		for (; placer->order[ended]->block->last < item->block->first; ended++) {
			list = &free_lists[size_class(placer->order[ended])];
			placer->order[ended]->next_free = *list;
			*list = placer->order[ended];
		}
		list = &free_lists[size_class(item)];
		if (*list) {
			item->block->offset = (*list)->block->offset;
			*list = (*list)->next_free;
		} else {
			item->block->offset = placer->total;
			placer->total += item->bytes;
		}
	}
}

static int check_blocks(const struct triga_block *blocks, size_t count, uint64_t alignment)
{
	uint64_t sum = 0;

	if (!alignment || (alignment & (alignment - 1)) || alignment > MAX_TOTAL_BYTES)
		return triga_fail(-EINVAL, "the alignment of blocks must be a power of two");
	for (size_t i = 0; i < count; i++) {
		if (blocks[i].first > blocks[i].last)
			return triga_fail(-EINVAL, "block %zu ends before it starts", i);
		if (blocks[i].bytes <= MAX_TOTAL_BYTES)
			sum += align_up(blocks[i].bytes, alignment);
		if (blocks[i].bytes > MAX_TOTAL_BYTES || sum > MAX_TOTAL_BYTES)
			return triga_fail(-E2BIG, "the blocks add up to over 2^62 bytes");
	}
	return 0;
}

int triga_blocks_place(struct triga_block *blocks, size_t count, size_t alignment, uint64_t *total)
{
	struct placer placer = { .leaves = 1 };
	struct arena arena = { 0 };
	int err = check_blocks(blocks, count, alignment);

	if (err)
		return err;
	while (placer.leaves < count)
		placer.leaves *= 2;
	placer.items = arena_alloc(&arena, count, sizeof(*placer.items));
	placer.order = arena_alloc(&arena, count, sizeof(void *));
	placer.ends = arena_alloc(&arena, placer.leaves, 2 * sizeof(*placer.ends));
	placer.neighbours = arena_alloc(&arena, count, sizeof(*placer.neighbours));
	if (!placer.items || !placer.order || !placer.ends || !placer.neighbours) {
		arena_free(&arena);
		return -ENOMEM;
	}
	for (size_t i = 0; i < count; i++) {
		struct item *item = &placer.items[placer.count];

		blocks[i].offset = 0;
		if (!blocks[i].bytes)
			continue;
		*item = (struct item){ &blocks[i], align_up(blocks[i].bytes, alignment) };
		placer.order[placer.count++] = item;
	}
	qsort(placer.items, placer.count, sizeof(*placer.items), by_first_step);
	place_greedily(&placer);
	place_rest(&placer);
	*total = placer.total;
	arena_free(&arena);
	return 0;
}
