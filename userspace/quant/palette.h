/* SPDX-License-Identifier: MIT */
#ifndef QUANT_PALETTE_H
#define QUANT_PALETTE_H

#include "common/copy.h"

/*
 * Float32 @data that has at most 256 different numbers, as anchors and masks do, as a constant
 * that a file holds in a byte for each element, without loss. NULL for other data.
 */
const struct triga_value *palette_add(struct triga_graph *graph, const struct triga_shape *shape,
				      const void *data);

/* copy_begin(), for a copy whose constants take that form where they can. */
static inline int palette_begin_copy(struct copy *copy, const struct triga_graph *old)
{
	int err = copy_begin(copy, old);

	copy->compress = palette_add;
	return err;
}

#endif
