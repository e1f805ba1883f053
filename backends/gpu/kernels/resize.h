/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_RESIZE_H
#define GPU_KERNELS_RESIZE_H

#include "shared.h"

#define RESIZE_TAPS 1 /* for each position along each of the two axes */
#define RESIZE_QUADS 2

/*
 * The walk is over the result, the source without the two axes, and each axis's part of the table.
 * A tap is a word for its offset in the source and one for its weight.
 */
struct resize_args {
	int4 lengths[8];
	int4 strides[8];
	int4 offsets;
	int rank;
	int items;
};

#endif
