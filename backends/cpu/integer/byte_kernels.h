/* SPDX-License-Identifier: MIT */
/*
 * The kernels for quantised tensors of one instruction set, under the rules of kernels.h.
 * Every set gives the same bytes.
 */
#ifndef TRIGA_CPU_INTEGER_BYTE_KERNELS_H
#define TRIGA_CPU_INTEGER_BYTE_KERNELS_H

#include "kernels.h"

/* Flipping it turns an int8 into the uint8 that is 128 more, and back. */
#define SIGN_BIT 0x80

/* Tables with an entry for each channel may be read up to a multiple of this. */
#define MAX_BYTE_LANES 16

/* Two such weights times two bytes add up to an int16. */
#define SMALL_WEIGHT 64

#define PAIRED_CHANNELS 16

/* Among so many @taps. The middle quarters of each run of channels change places. */
static inline size_t paired_weight_at(size_t channel, size_t tap, size_t taps)
{
	size_t place = channel % 4 + (channel & 4) * 2 + (channel & 8) / 2;
	size_t pair = channel / PAIRED_CHANNELS * ((taps + 1) / 2) + tap / 2;

	return (pair * PAIRED_CHANNELS + place) * 2 + tap % 2;
}

/*
 * How a number of steps becomes a byte: rounded, with @zero added, held from @low to @high, and
 * with @flip applied. So the three numbers are those of a uint8, also for an int8 result.
 */
struct rounding {
	uint8_t zero;
	uint8_t low;
	uint8_t high;
	uint8_t flip;
};

/* Copy @rows runs of @length bytes to where a GEMM reads them. @to_stride counts bytes. */
struct byte_copy_args {
	size_t rows;
	size_t length;
	const uint8_t *from;
	ptrdiff_t from_stride;
	uint8_t *to;
	ptrdiff_t to_stride;
	uint8_t flip;
};

enum result_kind {
	RESULT_BYTES,
	RESULT_FLOATS,
	RESULT_SUMS,
};

/* For each output channel: (sum + offset - zero * the row's sum) * scale + bias. */
struct channel_terms {
	int32_t *offsets;
	int32_t *zeros;
	float *scales;
	float *biases;
};

/**
 * struct byte_gemm_args - The product of A and packed weights.
 * @steps: the depth, in groups.
 * @a: in the set's form. Whole pairs of rows are read.
 * @b: panels, each of which holds, for each step, a group for each column. The last one is
 *	only as many vectors wide as it needs.
 * @b_next: what the next call starts on, to be fetched meanwhile.
 * @row_sums: of A; NULL if no channel has a zero.
 * @residual: for floats; may be NULL, or @out.
 */
struct byte_gemm_args {
	size_t rows;
	size_t columns;
	size_t steps;
	const uint8_t *a;
	ptrdiff_t a_stride;
	const int8_t *b;
	const int8_t *b_next;
	const int32_t *row_sums;
	struct channel_terms terms;
	enum result_kind result;
	struct rounding rounding;
	void *out;
	ptrdiff_t out_stride;
	const float *residual;
	ptrdiff_t residual_stride;
};

/**
 * struct byte_window_args - A run of windows, in which each channel is on its own.
 * @taps: the first window's pixels. Each next window lies @step bytes further on.
 * @weights: of a depthwise convolution, less their zeros: for each vector of channels, a vector
 *	for each tap.
 * @terms: its offsets, and its scales and biases.
 * @residual: for floats; may be NULL.
 * @offset, @divisors: a mean is (sum + offset) / divisors[0] / divisors[1].
 */
struct byte_window_args {
	size_t pixels;
	size_t channels;
	size_t tap_count;
	const uint8_t *const *taps;
	ptrdiff_t step;
	bool is_signed;
	const int32_t *weights;
	struct channel_terms terms;
	int32_t offset;
	float divisors[2];
	enum result_kind result;
	struct rounding rounding;
	void *out;
	ptrdiff_t out_stride;
	const float *residual;
	ptrdiff_t residual_stride;
};

/* A tile of Winograd's form has 4 by 4 inputs, as many points, and 2 by 2 outputs. */
#define BYTE_TILE_SIDE 4
#define BYTE_TILE_POINTS 16
#define BYTE_TILE_OUTPUTS 4

/**
 * struct byte_winograd_args - Some tiles, and one panel of output channels from @column on.
 * @channels: of the input; an even number.
 * @spread: for each point, @point_stride apart, a row for each tile. Whole pairs of rows are read.
 * @weights: for each point, a panel of int16.
 * @sums: aligned room for the points of whole pairs of tiles.
 * @outputs: each tile's pixels; NULL outside the result.
 */
struct byte_winograd_args {
	size_t tiles;
	size_t channels;
	size_t column;
	size_t columns;
	const int16_t *spread;
	size_t point_stride;
	const int16_t *weights;
	int32_t *sums;
	struct channel_terms terms;
	struct rounding rounding;
	uint8_t *const *outputs;
};

/* A run of an elementwise op's input. With a @step of 0 it is one element. */
struct byte_run {
	const void *data;
	ptrdiff_t step;
	enum triga_type type;
};

/**
 * struct byte_kernels - One instruction set.
 * @lanes: sums in a vector.
 * @panel: columns in a panel of packed weights, which are int8.
 * @tile_rows: rows that the GEMM holds in registers; an even number.
 * @group: how many products go into a sum at a step.
 * @a_bytes: of an element of A: 1, or 2 for a uint8 that is widened.
 * @a_is_signed: whether that is an int8.
 * @tap_mask: the bits of a depthwise weight that are to be kept.
 * @pairs_taps: depthwise weights are int16 instead, and lie as paired_weight_at() says.
 * @for_small_weights: a faster set, with the same @lanes and @panel, for packed weights within
 *	SMALL_WEIGHT of 0; may be NULL.
 * @spread: makes a tile's points of its @pixels, which have a @panel of channels at least. It and
 *	@winograd are NULL where bytes multiply faster than 16-bit numbers.
 * @quantise: as TRIGA_OP_QUANTISE, of floats.
 * @dequantise: as TRIGA_OP_DEQUANTISE, of bytes, or of int32 whose zero is 0.
 */
struct byte_kernels {
	const char *name;
	size_t lanes;
	size_t panel;
	size_t tile_rows;
	size_t group;
	size_t a_bytes;
	bool a_is_signed;
	uint32_t tap_mask;
	bool pairs_taps;
	const struct byte_kernels *for_small_weights;
	void (*gemm)(const struct byte_gemm_args *args);
	void (*copy)(const struct byte_copy_args *args);
	void (*spread)(const uint8_t *const *pixels, size_t channels, bool is_signed, int16_t *to,
		       size_t point_stride);
	void (*winograd)(const struct byte_winograd_args *args);
	void (*depthwise)(const struct byte_window_args *args);
	void (*mean)(const struct byte_window_args *args);
	void (*maximum)(const struct byte_window_args *args);
	void (*binary)(uint8_t *out, size_t length, const struct byte_run *inputs,
		       const struct triga_integer_binary_attrs *attrs, struct rounding rounding);
	void (*quantise)(uint8_t *out, size_t length, const struct byte_run *inputs,
			 struct rounding rounding);
	void (*dequantise)(float *out, size_t length, const struct byte_run *inputs);
};

extern const struct byte_kernels byte_kernels_avx512vnni;
extern const struct byte_kernels byte_kernels_avxvnni;
extern const struct byte_kernels byte_kernels_avx2;
extern const struct byte_kernels byte_kernels_avx2small;
extern const struct byte_kernels byte_kernels_i8mm;
extern const struct byte_kernels byte_kernels_dotprod;
extern const struct byte_kernels byte_kernels_neon;
extern const struct byte_kernels byte_kernels_portable;

#endif
