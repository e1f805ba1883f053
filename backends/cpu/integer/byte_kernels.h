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
	void (*gemm)(const struct byte_gemm_args *args);
	void (*copy)(const struct byte_copy_args *args);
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
extern const struct byte_kernels byte_kernels_i8mm;
extern const struct byte_kernels byte_kernels_dotprod;
extern const struct byte_kernels byte_kernels_neon;
extern const struct byte_kernels byte_kernels_portable;

#endif
