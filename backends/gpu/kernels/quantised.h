/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_QUANTISED_H
#define GPU_KERNELS_QUANTISED_H

#include "shared.h"

#define QUANTISED_OP 1
#define OP_QUANTISE 0
#define OP_DEQUANTISE 1
#define OP_LOOKUP 2
#define OP_BINARY 3

#define QUANTISED_KIND 2 /* of OP_BINARY */
#define QUANTISED_QUADS 3 /* a thread makes four elements along axis 0 */
#define QUANTISED_FLOATS 4 /* the left operand is float32, whatever real numbers are */

/*
 * The walk is over the result, the left operand, the right one (which may be a zero or a table)
 * and the scales. Where the offset of one of the last two is negative, @numbers has it in x or y.
 */
struct quantised_args {
	int4 lengths[8];
	int4 strides[8];
	int4 offsets;
	float4 numbers;
	float4 sides; /* of OP_BINARY: the two zeros, and then the two scales */
	float4 bounds; /* for requantise() */
	float zero; /* of OP_BINARY's result */
	int rank;
	int items;
	int nothing;
};

#endif
