/* SPDX-License-Identifier: MIT */
/* For gather.cl and bounds.cl. */
#ifndef GPU_KERNELS_GATHER_H
#define GPU_KERNELS_GATHER_H

#include "shared.h"

#define GATHER_QUADS 1
#define GATHER_BITS 2 /* of a source of codes; 0 for real numbers */

/* The walk is over the result, the source without the indexed axes, and the tuples of indices. */
struct gather_args {
	int4 lengths[8];
	int4 strides[8];
	int4 indexed[8]; /* for each index of a tuple, the length and the stride of its axis */
	int4 offsets;
	int rank;
	int items;
	int depth; /* indices in a tuple */
	int depth_stride;
	int index_words;
	int wraps; /* whether a negative index counts from the end */
	int searchers; /* threads of bounds.cl */
	int reports; /* how many of them have searched before; else 0 */
	float lowest; /* the number whose code is 0 */
};

#endif
