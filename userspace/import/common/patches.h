/* SPDX-License-Identifier: MIT */
/* Lowerings on the patches of a channels-first image of rank 4. Failures go into the graph. */
#ifndef TRIGA_IMPORT_PATCHES_H
#define TRIGA_IMPORT_PATCHES_H

#include "common/formulas.h"

/* As emit_lrn(), over a square in each channel. An even one reaches further up and left. */
const struct triga_value *emit_lrn_within(struct triga_graph *graph, const struct triga_value *x,
					  const struct lrn *lrn);

/* Every window of an image as a column: [N, C * taps, places]. */
const struct triga_value *emit_unfold(struct triga_graph *graph, const struct triga_value *x,
				      const int32_t kernel[2], const struct triga_window *window);

/* Sum such columns into an image of @size, [height, width]. The padding is explicit. */
const struct triga_value *emit_fold(struct triga_graph *graph, const struct triga_value *x,
				    const int32_t kernel[2], const struct triga_window *window,
				    const int64_t size[2]);

#endif
