/* SPDX-License-Identifier: MIT */
/* Finding the integers that a constant was dequantised from, by its recipe. */
#ifndef TRIGA_PASSES_STORED_H
#define TRIGA_PASSES_STORED_H

#include "ir/graph.h"

/*
 * (@integers - @zero) * @scale. The last two may be NULL, and are else float32 and of the integers'
 * type. They have the integers' rank, and along each axis their entries cover equal runs.
 */
struct stored {
	const struct triga_value *integers;
	const struct triga_value *scale;
	const struct triga_value *zero;
};

/* Whether stored_read() has a chance. */
bool may_be_stored(const struct triga_value *value);

/* @value may be of any graph, and the parts are constants of @graph. */
bool stored_read(struct triga_graph *graph, const struct triga_value *value, struct stored *stored);

/*
 * A scale or zero as [blocks, @channels], where those lie along @axis. NULL if it varies along
 * another axis too, unless that is a matrix's.
 */
const struct triga_value *stored_by_channel(struct triga_graph *graph,
					    const struct triga_value *parameter, int axis,
					    int64_t channels);

#endif
