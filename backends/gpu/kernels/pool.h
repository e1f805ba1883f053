/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_POOL_H
#define GPU_KERNELS_POOL_H

#include "shared.h"

#define POOL_MAX 1
#define POOL_QUADS 2
#define POOL_LANES 3 /* of an integer pool: the threads that share a window */

/* The spatial axes are x, y and z, from the innermost. A stride in w is that of an image. */
struct pool_args {
	int4 size;
	int4 source_size;
	int4 counted_from; /* a mean divides by the taps from here to before @counted_end */
	int4 counted_end;
	int4 taps;
	int4 steps;
	int4 dilations;
	int4 before;
	int4 result_strides;
	int4 source_strides;
	int4 lanes; /* along x and y; their product is the constant */
	int4 parameter_offsets; /* of an integer pool's two zeros and, between them, its divisor */
	float4 bounds; /* for requantise(); z is also the maximum of no taps */
	int result_offset;
	int source_offset;
	int channel_stride; /* of the source */
	int columns; /* channels, or their quads */
	int items;
};

#endif
