/* SPDX-License-Identifier: MIT */
#ifndef QUANT_PALETTE_H
#define QUANT_PALETTE_H

#include "util.h"

/*
 * Float32 @data that has at most 256 different numbers, as anchors and masks do, as a constant
 * that a file holds in a byte for each element, without loss. NULL for other data.
 */
const struct triga_value *palette_add(struct triga_graph *graph, const struct triga_shape *shape,
				      const void *data);

#endif
