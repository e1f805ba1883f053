/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_COPY_H
#define GPU_KERNELS_COPY_H

#include "shared.h"

/* How many elements along axis 0 a thread moves, and how. */
#define COPY_WIDTH 1
#define COPY_ONE 0
#define COPY_INTO_QUADS 1
#define COPY_QUADS 2

/* What is outside the source. */
#define COPY_BORDER 2
#define BORDER_NONE 0 /* nothing is */
#define BORDER_FILL 1
#define BORDER_REPEAT 2 /* the source's elements, by the mode */

/* Those of enum triga_pad_mode. */
#define REPEAT_REFLECT 1
#define REPEAT_EDGE 2
#define REPEAT_WRAP 3

/* Axes begin with the innermost. Along axis 0, a thread's four elements count as one in x. */
struct copy_args {
	int4 lengths[8]; /* of the result, of the source, and of the border before it */
	int4 strides[8]; /* of the result and the source */
	int rank;
	int items;
	int result_offset;
	int source_offset;
	int filler_offset; /* of the number that fills the border; -1 for @filler */
	float filler;
	int mode;
};

#endif
