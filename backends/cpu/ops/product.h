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

static inline size_t matrix_panels(const struct matrix *matrix)
{
	return divide_up(matrix->columns, matrix->panel);
}

static inline uint64_t matrix_packed_floats(const struct matrix *matrix)
{
	return round_up(matrix->columns, matrix->panel) * matrix->depth;
}

/* Write the panel from @column on of the whole matrix @from. */
void matrix_pack_panel(const struct matrix *matrix, const float *from, float *to, int64_t column);
void matrix_pack(const struct matrix *matrix, const float *from, float *to);

/* A constant is dense, so its matrices follow one another. */
struct matrix_recipe {
	char name[8];
	struct matrix matrix;
	int64_t count;
};

void matrices_pack(const void *recipe, const void *data, void *packed);

/* @rows->out becomes the @epilogue of @rows->in times the panels from column @first to @end. */
void matrix_multiply(const struct kernels *kernels, const struct rows_args *rows,
		     const struct matrix *matrix, const float *packed,
		     const struct epilogue *epilogue, int64_t first, int64_t end);

/* With more rows than this for each weight, the arithmetic takes longer than the memory. */
static inline size_t max_streaming_rows(const struct kernels *kernels)
{
	return max64(kernels->lanes, 8);
}

/**
 * struct weights - @count right-hand matrices, packed once if constant, and else in each run.
 * @is_streamed: reading them from memory is what takes the time.
 * @wants_halves: the product has arithmetic for float16.
 * @packed: NULL if they are narrow, or come at run time.
 * @offset: of those that do, in the step's shared memory.
 * @narrow: the first panel, if its bits are not 0.
 * @code_words, @zero_words: the sizes of its parts.
 */
struct weights {
	struct matrix matrix;
	bool is_streamed;
	bool wants_halves;

	size_t count;
	const float *packed;
	size_t offset;
	struct narrow_panel narrow;
	size_t code_words;
	size_t zero_words;
};

/* For input @port, once the operator has filled in the first part, but for the matrix's panel. */
int weights_prepare(struct weights *weights, struct compiler *compiler, struct step *step,
		    size_t port, size_t count);

/* The packed form of a dense input; NULL if it is narrow. */
const float *weights_get(const struct weights *weights, const struct call *call, size_t port);

/* As matrix_multiply(), with matrix @index of @weights, for which weights_get() gave @packed. */
void weights_multiply(const struct kernels *kernels, const struct rows_args *rows,
		      const struct weights *weights, const float *packed, size_t index,
		      const struct epilogue *epilogue, int64_t first, int64_t end);

/* The segment offsets of a row that is one run. */
extern const ptrdiff_t one_segment[1];

/* Cut all of @args but B down to the columns from @first on, and at most @count. */
static inline void keep_columns(struct gemm_args *args, int64_t first, int64_t count)
{
	args->columns = min64((int64_t)args->columns - first, count);
	args->out += first;
	args->epilogue.bias = floats_at(args->epilogue.bias, first);
	args->epilogue.residual = floats_at(args->epilogue.residual, first);
}

/* Columns that go through the activation while their output is in the cache. */
#define STRIP_COLUMNS (4L * MAX_PANEL)

/* A sum of @segments runs of @depth, cut into passes of whole segments, or of a part of one. */
struct passes {
	size_t segments;
	size_t depth;
	size_t pass_segments;
	size_t pass_depth;
};

/* So many @segments from @segment on, and of each @depth from @k on: B's rows @row to @end. */
struct pass {
	size_t segment;
	size_t segments;
	size_t k;
	size_t depth;
	size_t row;
	size_t end;
};

/* The most rows of B in a pass. */
static inline size_t pass_length(const struct passes *passes)
{
	return passes->pass_segments * passes->pass_depth;
}

/* Step on from @pass, which starts as all zeros. False after the last. */
bool next_pass(const struct passes *passes, struct pass *pass);

/* Cut the A and the epilogue of @whole down to @pass. Later passes add to the output. */
struct gemm_args args_of_pass(const struct gemm_args *whole, const struct pass *pass);

/**
 * struct product - An operator fills in the first part; product_prepare() does the rest.
 * @rows: of each product. A's stride counts within a line, as in &struct gemm_args.
 * @line_rows: 0 if A's rows are evenly spaced.
 * @segment_offsets: NULL for one segment.
 * @matrices: where each B lies in the step's weights, by the first stride.
 * @decodes: narrow weights are read as they are, and not widened first.
 * @halves: NULL unless the arithmetic is in float16, wherever that holds the numbers.
 * @paired: NULL unless the weights are packed for the paired product.
 * @cached_rows, @block_bytes: the most rows of a block, and the working memory of so many.
 * @shares_rows: for that, A is balanced once for all threads, at @weights.offset.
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

	bool decodes;
	const struct half_kernels *halves;
	const struct paired_kernels *paired;
	bool shares_rows;
	size_t tile_rows;
	struct passes passes;
	size_t cached_rows;
	size_t block_bytes;
	size_t row_blocks;
	size_t column_blocks;
	size_t tasks;
};

static inline size_t product_blocks(const struct product *product)
{
	return nest_count(&product->batches) * product->row_blocks * product->column_blocks;
}

static inline size_t most_block_rows(const struct product *product)
{
	size_t tiles = divide_up(product->rows.length, product->tile_rows);

	return divide_up(tiles, product->row_blocks) * product->tile_rows;
}

/* Narrow weights are widened a pass of a panel at a time. */
static inline size_t widened_floats(const struct product *product)
{
	return pass_length(&product->passes) * product->weights.matrix.panel;
}

static inline size_t half_pitch(const struct product *product)
{
	return round_up(product->weights.matrix.depth, HALF_STEPS);
}

/* One run of a product. @packed is NULL for narrow weights. */
struct multiplying {
	const struct product *product;
	const struct call *call;
	const float *a;
	const float *packed;
	struct epilogue epilogue;
	bool shares_rows;
};

/**
 * struct product_block - The rows from @row on, times the panels from @first to @end of a @matrix.
 * @args: those rows, with all columns and no B.
 * @next: the panel that the next block starts on.
 */
struct product_block {
	struct gemm_args args;
	size_t row;
	size_t matrix;
	size_t first;
	size_t end;
	size_t next;
};

/* All columns of one @batch, for the rows from @row to @end. Sets *@matrix to its B's index. */
struct gemm_args product_rows(const struct multiplying *job, size_t batch, int64_t row, int64_t end,
			      size_t *matrix);

int product_prepare(struct product *product, struct compiler *compiler, struct step *step);
void product_run(const struct product *product, const struct call *call, const float *a);

/*
 * Only @count rows from @row on, on this thread, with @call->shared to work in. Rows count through
 * the batches, and these lie in one. The weights must be packed floats.
 */
void product_run_rows(const struct product *product, const struct call *call, const float *a,
		      size_t row, size_t count);

#endif
