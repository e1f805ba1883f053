/* SPDX-License-Identifier: MIT */
/* The arguments and the first constants of the kernels that sum products over a window. */
#ifndef GPU_KERNELS_WINDOW_H
#define GPU_KERNELS_WINDOW_H

#include "shared.h"

#define EPILOGUE_ACTIVATION 1
#define EPILOGUE_BIAS 2
#define EPILOGUE_RESIDUAL 3
#define EPILOGUE_QUADS 4 /* the output and the residual can be reached four at a time */

/* The last constants are those of the scaled and integer products. */
#define CODED_BITS 12 /* of a weight; 0 if they are real numbers */

#define CODED_BLOCKS 13 /* how a column's terms share their scales and zeros */
#define BLOCKS_ONE 0
#define BLOCKS_OF_QUADS 1
#define BLOCKS_ANY 2

#define INTEGER_RESULT 14
#define RESULT_REALS 0
#define RESULT_BYTES 1
#define RESULT_SUMS 2

/* So many products of two differences of bytes add up to less than 2^24. */
#define EXACT_TERMS 256

/*
 * Their parameters are quads of float32: one that begins with the zeros of the input and of the
 * result, then rows of scales, and then rows of the weights' zeros. A row is laid out as the bias.
 * The matrices of a scaled matmul have their own rows, one matrix after the other.
 */
#define SCALES_OFFSET 1

/*
 * An int4 place is the offset and the strides of an image, a row and a pixel: for the input in
 * quads, else in elements. A batch is a product of its own, with its own weights; its two strides
 * are for the index divided by @inner_batches and the remainder.
 */
struct window_args {
	int4 input_place;
	int4 output_place;
	int4 residual_place;
	int4 outer_strides; /* input, weights, output, residual */
	int4 inner_strides;
	int4 by_quads; /* for divide() */
	int4 by_taps_x;
	int4 by_block;
	float4 bounds; /* for requantise() */
	int batches;
	int inner_batches;
	int bias_offset; /* in quads, as is its stride by inner batch */
	int bias_stride;
	int weights_offset;
	int weights_row; /* from one term to the next */
	int weights_panel; /* from one panel of 16 columns to the next */
	int rows; /* output pixels of all images */
	int columns; /* output channels */
	int quads; /* of input channels */
	int input_height;
	int input_width;
	int height;
	int width;
	int taps_y;
	int taps_x;
	int stride_y;
	int stride_x;
	int dilation_y;
	int dilation_x;
	int pad_y;
	int pad_x;
	float alpha;
	float beta;
	int blocks;
	int weights_matrix; /* from one matrix of weights to the next; at least 1 */
	int scales_matrix; /* the same for its scales and zeros */
	int scales_row; /* from one block to the next */
	int zeros_offset;
	int zeros_row;
	float zero_code; /* the code of the number 0 */
	int has_sum_bias; /* of int32, dense and unpadded */
};

#endif
