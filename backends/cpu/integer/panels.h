/* SPDX-License-Identifier: MIT */
/* The weights of an integer product, packed for its GEMM. */
#ifndef TRIGA_CPU_INTEGER_PANELS_H
#define TRIGA_CPU_INTEGER_PANELS_H

#include "integer.h"

/*
 * @count dense matrices, which become: the sums of all their columns, as int32; a panel of one
 * column of ones, whose product is the sum of each row; and each one's panels. Constant ones are
 * packed by @small_group instead, if that is not 0 and all are small.
 */
struct panels {
	char name[8];
	size_t count;
	size_t depth;
	size_t columns;
	size_t is_transposed; /* a column's weights lie together */
	size_t flip;
	size_t lanes;
	size_t panel;
	size_t group;
	size_t small_group;
};

static inline size_t panels_width(const struct panels *panels)
{
	return round_up(panels->columns, panels->lanes);
}

static inline size_t panels_depth(const struct panels *panels)
{
	return round_up(panels->depth, panels->group);
}

static inline uint64_t panels_ones_at(const struct panels *panels)
{
	return (uint64_t)panels->count * panels_width(panels) * sizeof(int32_t);
}

/* Where @matrix starts. With the count, that is the size of it all. */
static inline uint64_t panels_matrix_at(const struct panels *panels, size_t matrix)
{
	return panels_ones_at(panels) +
	       (panels->lanes + (uint64_t)matrix * panels_width(panels)) * panels_depth(panels);
}

/* Pack the ones, and any one @matrix. */
void panels_start(const struct panels *panels, void *packed);
void panels_pack_matrix(const struct panels *panels, const void *data, void *packed, size_t matrix);

/* All of that: a pack_fn, whose recipe is a struct panels. */
void panels_pack(const void *panels, const void *data, void *packed);

/* Where it leaves a last byte, which is the group that it chose. */
static inline uint64_t panels_group_at(struct panels panels)
{
	if (panels.small_group > panels.group)
		panels.group = panels.small_group;
	return panels_matrix_at(&panels, panels.count);
}

#endif
