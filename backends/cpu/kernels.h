/* SPDX-License-Identifier: MIT */
/*
 * The float kernels of one instruction set. They run on one thread, allocate
 * nothing and touch no byte outside what their arguments describe. All strides
 * count elements.
 */
#ifndef TRIGA_CPU_KERNELS_H
#define TRIGA_CPU_KERNELS_H

#include <triga/ops.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define MAX_WINOGRAD_SIZE 8
#define MAX_BLEND_TAPS 16
#define MAX_PANEL 64 /* which every set's panel divides */

/* A column of float16 is scaled to below 2 to this power. */
#define HALF_WEIGHT_EXPONENT 9
#define HALF_TILE_ROWS 8
#define HALF_STEPS 8

/* What ends a product: clamp(sum + bias + residual). Either pointer may be NULL. */
struct epilogue {
	const float *bias;
	const float *residual;
	ptrdiff_t residual_stride;
	bool clamps;
	float low;
	float high;
};

/**
 * struct gemm_args - out = epilogue(A * B), with A read where it lies and B packed.
 * @a: the first row. Rows come in lines of @line_rows, @a_stride apart, of which
 *	the first lacks @line_start; from one line's end to the next is @line_gap
 *	more. For a convolution a row is a window, and a line a row of the image.
 * @segments: a row is that many runs of @depth elements, at @segment_offsets.
 * @b: panels of &struct kernels.panel columns, @panel_stride apart; each holds
 *	@segments * @depth rows.
 * @b_next: the panel that the next call starts on, to be fetched meanwhile.
 * @b_next_bytes: what it takes for each row, if it is not of floats; else 0.
 *
 * @out may be the residual.
 */
struct gemm_args {
	size_t rows;
	size_t columns;
	size_t depth;
	size_t segments;
	const ptrdiff_t *segment_offsets;
	const float *a;
	ptrdiff_t a_stride;
	size_t line_rows;
	size_t line_start;
	ptrdiff_t line_gap;
	const float *b;
	size_t panel_stride;
	const void *b_next;
	size_t b_next_bytes;
	float *out;
	ptrdiff_t out_stride;
	struct epilogue epilogue;
};

/**
 * struct narrow_panel - One panel of a right-hand matrix, in fewer bits than floats have.
 * @bits: of a weight: 2, 4 or 8 for integers, and 16 for floats.
 * @block: how many rows share their scales and zeros. It divides @depth.
 * @codes: integers lie in rows of words, a word for each column. A word holds the unsigned codes
 *	of as many rows as fit, the first in its low bits, and each block starts new words.
 *	Floats lie row by row, and HALF_STEPS rows of zeros follow them.
 * @scales: a row for each block. Floats are one block of float16, or else of bfloat16, which
 *	have no scales: those are 0.
 * @zeros: words like those of @codes, with a code for each block; NULL if all are @zero.
 * @real_zeros: like @scales, and taken off besides; may be NULL.
 */
struct narrow_panel {
	unsigned int bits;
	uint32_t zero;
	size_t depth;
	size_t block;
	const void *codes;
	const float *scales;
	const uint32_t *zeros;
	const float *real_zeros;
};

static inline bool is_bfloat16(const struct narrow_panel *panel)
{
	return panel->bits == 16 && panel->scales[0] == 0;
}

/* The rows of A in float16, each divided by its scale and filled up to @pitch with zeros. */
struct half_rows {
	size_t pitch;
	float *scales;
	void *data;
};

/**
 * struct half_kernels - The product in float16 arithmetic.
 * @narrow: fill in @rows, whose pitch is a multiple of HALF_STEPS, from the A of @args.
 *	False if float16 cannot hold it.
 * @gemm: @rows times one @panel of float16, for the rows, columns and output of @args.
 */
struct half_kernels {
	bool (*narrow)(const struct gemm_args *args, const struct half_rows *rows);
	void (*gemm)(const struct gemm_args *args, const struct half_rows *rows,
		     const struct narrow_panel *panel);
};

/**
 * struct depthwise_args - One row of a depthwise convolution's output.
 * @in: the first row of the input that the window meets.
 * @first_row, @end_row: the window's rows that lie inside the input.
 * @weights: for each panel of channels, a row for each tap of the window.
 */
struct depthwise_args {
	size_t channels;
	ptrdiff_t in_width;
	ptrdiff_t out_width;
	int window_width;
	int window_height;
	int first_row;
	int end_row;
	ptrdiff_t stride;
	ptrdiff_t dilation;
	ptrdiff_t pad;
	const float *in;
	ptrdiff_t in_stride;
	ptrdiff_t in_row_stride;
	const float *weights;
	float *out;
	ptrdiff_t out_stride;
	struct epilogue epilogue;
};

/**
 * struct winograd_input_args - Transform one tile of @size by @size pixels.
 * @pixels: row by row; those in the padding point at zeros.
 * @out: receives @channels, rounded up to whole vectors, for each point.
 */
struct winograd_input_args {
	int size;
	size_t channels;
	const float *pixels[MAX_WINOGRAD_SIZE * MAX_WINOGRAD_SIZE];
	float *out;
	ptrdiff_t point_stride;
};

/**
 * struct winograd_output_args - Turn a tile's products into @tile by @tile pixels.
 * @height, @width: how many of them lie inside the image.
 */
struct winograd_output_args {
	int size;
	int tile;
	int height;
	int width;
	size_t channels;
	const float *in;
	ptrdiff_t point_stride;
	float *out;
	ptrdiff_t out_stride;
	ptrdiff_t image_width;
	struct epilogue epilogue;
};

/* @rows rows of @length elements. Those of a binary op's input may be one element each. */
struct rows_args {
	size_t rows;
	size_t length;
	const float *in;
	ptrdiff_t in_stride;
	float *out;
	ptrdiff_t out_stride;
};

/* An input that is broadcast along rows (@step is 0), across them (@stride is 0), or neither. */
struct row_operand {
	const float *data;
	ptrdiff_t stride;
	ptrdiff_t step;
};

/* The weighted sum of @taps runs of @length elements. @out may be one of them. */
struct blend_args {
	size_t length;
	unsigned int taps;
	const float *in[MAX_BLEND_TAPS];
	float weights[MAX_BLEND_TAPS];
	float *out;
};

/* The numbers of a box. A list of boxes has a run for each. */
enum {
	BOX_LOW,
	BOX_HIGH = 2,
	BOX_AREA = 4,
	BOX_NUMBERS
};

/**
 * struct kernels - One instruction set.
 * @lanes: floats in a vector.
 * @panel: columns in a panel of packed weights.
 * @tile_rows: rows that the GEMM holds in registers.
 * @narrow_gemm: the product with one @panel in place of B, for few rows in one line and segment.
 * @widen: write @count rows of @panel, from @first on, as floats.
 * @unary: any kind from float to float; @out may be @in, or lie before it.
 * @binary: kinds from TRIGA_ADD to TRIGA_PRELU; it ignores @args->in.
 * @reduce_across: out = @scale * the sum, maximum or minimum of @taps rows, @tap_stride apart.
 * @reduce_within: the same of each row's elements, into one element.
 * @dots: the sum of the products of each row and @factors, into one element.
 * @overlaps: whether the intersection over union of @box and any of @count @others, whose
 *	runs are @stride apart, exceeds @threshold.
 * @softmax: of @scale * in + @mask, which may be NULL; @out may be @in.
 * @norm: @scale and @bias may have NULL data; @out may be @in.
 */
struct kernels {
	const char *name;
	size_t lanes;
	size_t panel;
	size_t tile_rows;
	void (*gemm)(const struct gemm_args *args);
	void (*narrow_gemm)(const struct gemm_args *args, const struct narrow_panel *panel);
	void (*widen)(const struct narrow_panel *panel, size_t first, size_t count, float *out);
	void (*depthwise)(const struct depthwise_args *args);
	void (*winograd_input)(const struct winograd_input_args *args);
	void (*winograd_output)(const struct winograd_output_args *args);
	void (*unary)(const struct rows_args *args, const struct triga_unary_attrs *function);
	void (*binary)(const struct rows_args *args, enum triga_binary kind,
		       const struct row_operand *a, const struct row_operand *b);
	void (*reduce_across)(const struct rows_args *args, enum triga_reduce kind, size_t taps,
			      ptrdiff_t tap_stride, float scale);
	void (*reduce_within)(const struct rows_args *args, enum triga_reduce kind, float scale);
	void (*dots)(const struct rows_args *args, const float *factors);
	void (*blend)(const struct blend_args *args);
	bool (*overlaps)(const float *box, const float *others, size_t count, size_t stride,
			 float threshold);
	void (*softmax)(const struct rows_args *args, float scale, const struct row_operand *mask,
			bool log);
	void (*norm)(const struct rows_args *args, const struct triga_norm_attrs *attrs,
		     const struct row_operand *scale, const struct row_operand *bias);
};

extern const struct kernels kernels_avx512;
extern const struct kernels kernels_avx2;
extern const struct kernels kernels_sse41;
extern const struct kernels kernels_neon;
extern const struct kernels kernels_neonv7;
extern const struct kernels kernels_portable;
extern const struct half_kernels half_kernels_neon;

#endif
