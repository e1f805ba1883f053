/* SPDX-License-Identifier: MIT */
/* A batch of matrix products, cut for caches and threads: the core of conv and matmul. */
#ifndef TRIGA_CPU_OPS_PRODUCT_H
#define TRIGA_CPU_OPS_PRODUCT_H

#include "ops.h"

/* Indices into the strides of a product's axes. Those of B count whole matrices. */
enum {
	PRODUCT_A,
	PRODUCT_B,
	PRODUCT_OUT,
	PRODUCT_RESIDUAL,
	PRODUCT_BIAS
};

/* A right-hand matrix as it lies, and the width of the panels that it is packed in. */
struct matrix {
	int64_t depth;
	int64_t columns;
	int64_t depth_stride;
	int64_t column_stride;
	int64_t panel;
};

static inline size_t matrix_packed_floats(const struct matrix *matrix)
{
	return round_up(matrix->columns, matrix->panel) * matrix->depth;
}

void matrix_pack(const struct matrix *matrix, const float *from, float *to);

/* @rows->out becomes the @epilogue of @rows->in times the panels from column @first to @end. */
void matrix_multiply(const struct kernels *kernels, const struct rows_args *rows,
		     const struct matrix *matrix, const float *packed,
		     const struct epilogue *epilogue, int64_t first, int64_t end);

/* @count right-hand matrices, packed once if they are constant, and else in each run. */
struct weights {
	struct matrix matrix;
	size_t count;
	const float *packed; /* NULL for weights that come at run time */
	size_t offset; /* of those, in the step's shared memory */
};

/* For input @port, once the operator has filled in the matrix but for its panel. */
int weights_prepare(struct weights *weights, struct compiler *compiler, struct step *step,
		    size_t port, size_t count);

/* The packed form of a dense input. */
const float *weights_get(const struct weights *weights, const struct call *call, size_t port);

/**
 * struct product - An operator fills in the first part; product_prepare() does the rest.
 * @rows: of each product. A's stride counts within a line, as in &struct gemm_args.
 * @line_rows: 0 if A's rows are evenly spaced.
 * @segment_offsets: NULL for one segment.
 * @matrices: where each B lies in the step's weights, by the first stride.
 */
struct product {
	struct nest batches;
	struct axis rows;
	size_t line_rows;
	ptrdiff_t line_gap;
	size_t segments;
	const ptrdiff_t *segment_offsets;
	struct weights weights;
	struct nest matrices;
	struct triga_unary_attrs activation;

	size_t depth; /* of a segment */
	size_t pass_depth;
	size_t pass_segments;
	size_t row_blocks;
	size_t column_blocks;
	size_t tasks;
};

int product_prepare(struct product *product, struct compiler *compiler, struct step *step);
void product_run(const struct product *product, const struct call *call, const float *a);

#endif
