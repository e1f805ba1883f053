/* SPDX-License-Identifier: MIT */
/* What the operators on quantised tensors share. */
#ifndef TRIGA_CPU_INTEGER_INTEGER_H
#define TRIGA_CPU_INTEGER_INTEGER_H

#include "integer/byte_kernels.h"
#include "ops/geometry.h"

static inline bool is_bytes(const struct triga_value *value)
{
	return triga_value_type(value) == TRIGA_INT8 || triga_value_type(value) == TRIGA_UINT8;
}

static inline bool is_signed(const struct operand *operand)
{
	return triga_value_type(operand->value) == TRIGA_INT8;
}

static inline int32_t byte_value(uint8_t byte, bool has_sign)
{
	return has_sign ? (byte ^ SIGN_BIT) - SIGN_BIT : byte;
}

/* For &struct cpu_op.fits: evenly spaced rows of the input, residual and output; all else dense. */
bool fits_byte_rows(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		    const struct triga_view *view);

/* Element @index of the bytes at input @port, or their only one; 0 if they are absent. */
int32_t byte_input(const struct call *call, size_t port, size_t index);

/* For a result of @type, with a @clip that may be none or NULL. */
struct rounding rounding_for(enum triga_type type, int32_t zero,
			     const struct triga_unary_attrs *clip);

/**
 * struct ending - How the sums of an integer product become its result.
 * @weight_sums: of the packed weights, for each matrix and each of @padded columns. NULL if the
 *	weights come at run time.
 * @weight_shift: by how much a packed weight is more than the model's.
 * @x_shift: the same of the input, as the kernel reads it.
 * @is_centred: the packed weights are less their zeros instead.
 * @per_matrix: each matrix has channels of its own, as the groups of a conv do.
 * @has_row_sums: some packed weight's zero may be other than 0.
 * @terms: NULL where they depend on the run, and so lie at the start of its shared memory.
 */
struct ending {
	size_t matrices;
	size_t columns;
	size_t padded;
	size_t depth;
	const int32_t *weight_sums;
	int32_t weight_shift;
	int32_t x_shift;
	bool is_centred;
	bool per_matrix;

	bool has_row_sums;
	enum result_kind result;
	const struct triga_unary_attrs *activation;
	void *terms;
};

/* Kernels take NaN as 0 steps, and so cannot end a product that may have to clip that away. */
bool ending_takes(const struct triga_node *node);

/* For @ending, whose first part is filled in. Call it before asking for other shared memory. */
int ending_prepare(struct ending *ending, struct compiler *compiler, struct step *step);

/* Get the terms of a run, once its weights are packed with @weight_sums. */
struct channel_terms ending_terms(const struct ending *ending, const struct call *call,
				  const int32_t *weight_sums);
struct rounding ending_rounding(const struct ending *ending, const struct call *call);

/* Apply the activation to finished rows of floats. */
void ending_activate(const struct ending *ending, const struct call *call, void *out, size_t rows,
		     size_t length, ptrdiff_t stride);

static inline struct channel_terms terms_from(struct channel_terms terms, size_t channel)
{
	return (struct channel_terms){ terms.offsets + channel, terms.zeros + channel,
				       terms.scales + channel, terms.biases + channel };
}

/* The outputs from *@first to *@end along @extent have windows that meet no padding. */
void extent_inside(const struct extent *extent, int64_t *first, int64_t *end);

/* The line of the input under row @tap of the windows of output @line; -1 in the padding. */
int64_t input_line(const struct geometry *geometry, int64_t line, int64_t tap);

/**
 * struct patches - The windows of a conv as rows for the GEMM.
 * @padding: a row of a window, filled with the input's zero.
 */
struct patches {
	const struct geometry *geometry;
	const struct byte_kernels *kernels;
	const uint8_t *in;
	const uint8_t *padding;
	int64_t pixel_stride;
	int64_t row_bytes;
	uint8_t flip;
};

void patches_copy(const struct patches *patches, int64_t first_pixel, int64_t count, uint8_t *to);

#endif
