/* SPDX-License-Identifier: MIT */
/* From an op with one or two spatial axes to the device's window. */
#ifndef NPU_SPATIAL_H
#define NPU_SPATIAL_H

#include "compiler.h"

/* Checks a window on @node's input, of whose channels each output takes @depth. */
int spatial_check(const struct triga_node *node, const struct triga_window *window,
		  const int64_t *kernel, int64_t depth);
struct refnpu_window spatial_window(int axes, const struct triga_window *window,
				    const int64_t *kernel);
/* One spatial axis becomes a single row. */
struct ref spatial_ref(struct ref ref);

#endif
