/* SPDX-License-Identifier: MIT */
/* Finding the integers that a constant was dequantised from, by its recipe. */
#ifndef TRIGA_PASSES_STORED_H
#define TRIGA_PASSES_STORED_H

#include "ir/graph.h"

/*
 * The leading part, of this @shape, of (@integers - @zero) * @scale + @offset. The last three may
 * be NULL; @zero has the integers' type, and the others are float32. They have the integers' rank,
 * and along each axis their entries cover equal runs.
 */
struct stored {
	const struct triga_value *integers;
	const struct triga_value *scale;
	const struct triga_value *zero;
	const struct triga_value *offset;
	struct triga_shape shape;
};

/* Whether reading has a chance. */
bool may_be_stored(const struct triga_value *value);

/* @value may be of any graph, and the parts are constants of @graph. */
bool stored_read_any(struct triga_graph *graph, const struct triga_value *value,
		     struct stored *stored);

/* The same, but only if @value is all of the integers, and has no offset. */
bool stored_read(struct triga_graph *graph, const struct triga_value *value, struct stored *stored);

/* Into how many cells to cut each axis, so that all parameters are level within a cell. */
bool stored_find_grid(const struct stored *stored, struct triga_shape *grid);

/*
 * Give the parameters an entry for each cell of such a @grid, or a finer one; a sole zero becomes a
 * scalar. An offset goes into the zero, which is then float32. False if one is not finite.
 */
bool stored_settle(struct triga_graph *graph, struct stored *stored,
		   const struct triga_shape *grid);

/* The real numbers of settled parts, once the parameters broadcast to the integers. */
const struct triga_value *stored_dequantise(struct triga_graph *graph, const struct stored *stored);

/* A parameter as [@channels], where those lie along @axis. NULL if it varies along another. */
const struct triga_value *stored_by_channel(struct triga_graph *graph,
					    const struct triga_value *parameter, int axis,
					    int64_t channels);

#endif
