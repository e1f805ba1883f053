/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_ATTENTION_H
#define GPU_KERNELS_ATTENTION_H

#include "shared.h"

/* A group is BANDS bands of LANES threads, and a band has four queries. */
#define ATTENTION_BANDS 4
#define ATTENTION_LANES 16
#define ATTENTION_BLOCK (4 * ATTENTION_LANES) /* keys at a time */

#define ATTENTION_QUADS 1 /* of a result's row, for each thread */

/*
 * The first walk over the heads is for the queries, keys and values, in quads, and for the mask.
 * The second, from axis @head_rank on, is for the result.
 */
struct attention_args {
	int4 lengths[12];
	int4 strides[12];
	int4 offsets; /* -1 for an absent mask */
	int4 row_strides;
	int mask_stride; /* from one key to the next */
	int result_offset;
	int result_stride;
	int head_rank;
	int rank;
	int queries;
	int keys;
	int depth_quads;
	int width;
	float scale;
};

#endif
