/* SPDX-License-Identifier: MIT */
#ifndef TRIGA_PASSES_SUBPIXEL_H
#define TRIGA_PASSES_SUBPIXEL_H

#include "passes/rewrite.h"
#include "passes/stored.h"

/* The result of @deconv by plain convolutions, if those are faster on a CPU; else NULL. */
const struct triga_value *subpixel_add(struct rewrite *rewrite, const struct triga_node *deconv);

/*
 * The result of @deconv by one convolution, whose weights are still dequantised from those @stored,
 * which are settled with a scale for each channel of the result. NULL if its form cannot be so.
 */
const struct triga_value *
subpixel_add_stored(struct rewrite *rewrite, const struct triga_node *deconv, struct stored stored);

const struct triga_value *subpixel_slice(struct triga_graph *graph, const struct triga_value *x,
					 int64_t axis, int64_t start, int64_t end, int64_t step);

#endif
