// SPDX-License-Identifier: MIT
/* Planning a product: the form of its weights, and its cuts for caches and threads. */
#include "cost.h"
#include "detect.h"
#include "narrow.h"
#include "paired.h"

/* A long sum is cut into passes, so that a block of A stays in the second-level cache. */
#define MAX_PASS_DEPTH 512

/* More rows than this gain nothing from sharing a panel, and scatter the output. */
#define MAX_BLOCK_ROWS 192

/* With so many rows each, threads keep to their own, though all then read all the weights. */
#define OWN_ROWS 48

#define PAIRED_PARTS_PER_THREAD 2

/* Multiply-adds that take as long as copying an element. */
#define PRODUCTS_PER_COPY 6

/* Smaller weights are likely to stay in a cache. */
#define MIN_STREAMED_BYTES (256 << 10)

/* For more rows it pays to widen narrow weights once. */
#define MAX_DECODING_ROWS 8

/* With fewer columns or steps, narrowing A takes more than float16 arithmetic saves. */
#define MIN_HALF_LENGTH 32

/* So many rows share a panel of float16, even if they overflow the cache. */
#define MIN_HALF_BLOCK_ROWS 32

static int prepare_weights(struct product *product, struct compiler *compiler, struct step *step)
{
	struct weights *weights = &product->weights;
	const struct matrix *matrix = &weights->matrix;
	const struct half_kernels *halves = detect_half_kernels(compiler->kernels);
	size_t count = nest_count(&product->matrices), rows = product->rows.length;
	int err;

	weights->is_streamed = rows * nest_count(&product->batches) <=
				       max_streaming_rows(compiler->kernels) * count &&
			       count * matrix->depth * matrix->columns * sizeof(float) >=
				       MIN_STREAMED_BYTES;
	weights->wants_halves = halves && rows >= HALF_TILE_ROWS &&
				min64(matrix->depth, matrix->columns) >= MIN_HALF_LENGTH;
	if (compiler->runtime->paired && step->inputs[PORT_WEIGHTS].area == AREA_CONSTANT &&
	    compiler->backend->precision != TRIGA_PRECISION_HIGH &&
	    pairs_pay(pass_length(&product->passes), matrix->columns) &&
	    !narrow_choose(weights, compiler, step, PORT_WEIGHTS))
		return paired_pack(product, compiler, step);
	err = weights_prepare(weights, compiler, step, PORT_WEIGHTS, count);
	product->tile_rows = compiler->kernels->tile_rows;
	if (weights->wants_halves && weights->narrow.bits == 16) {
		product->halves = halves;
		product->tile_rows = HALF_TILE_ROWS;
		name_variant(step, "fp16");
	} else if (weights->narrow.bits) {
		product->decodes = rows <= MAX_DECODING_ROWS && product->segments == 1 &&
				   product->line_rows >= rows;
	}
	return err;
}

static void plan_passes(struct passes *passes, size_t segments, size_t depth)
{
	size_t fitting = MAX_PASS_DEPTH / depth;

	passes->segments = segments;
	passes->depth = depth;
	passes->pass_depth = divide_up(depth, divide_up(depth, MAX_PASS_DEPTH));
	passes->pass_segments = fitting ? divide_up(segments, divide_up(segments, fitting)) : 1;
}

/* How many rows of A fit in so many @bytes. In float16 there are no passes. */
static size_t cached_rows(const struct product *product, size_t bytes)
{
	if (product->halves)
		return max64(bytes / (half_pitch(product) * sizeof(uint16_t)), MIN_HALF_BLOCK_ROWS);
	return bytes / (pass_length(&product->passes) * sizeof(float));
}

static void plan_blocks(struct product *product, const struct cpu_runtime *runtime)
{
	size_t rows = product->rows.length, columns = product->weights.matrix.columns;
	size_t block_rows = min64(MAX_BLOCK_ROWS, cached_rows(product, runtime->cache_bytes / 2));
	size_t tile_rows = product->tile_rows;
	size_t panels = matrix_panels(&product->weights.matrix);
	size_t batches = nest_count(&product->batches);
	/* Streaming the weights takes as long as a few rows of arithmetic. */
	double work = (double)batches * (double)max64(rows, 4) * (double)columns *
		      (double)(product->weights.matrix.depth + 16) / PRODUCTS_PER_COPY;
	size_t tasks = tasks_for(runtime, work);
	size_t parts = divide_up(tasks, batches);

	product->cached_rows = max64(block_rows, tile_rows);
	product->row_blocks = divide_up(rows, product->cached_rows);
	product->column_blocks = 1;
	if (columns > rows && rows >= OWN_ROWS * runtime->threads)
		parts = min64(parts, runtime->threads);
	/* Threads share the smaller operand, and each reads only its part of the larger. */
	if (parts > 1 && columns > rows && rows < OWN_ROWS * runtime->threads) {
		size_t busy;

		/* Each block of a paired product reads all passes of A anew. */
		if (product->paired && columns >= OWN_BALANCE_COLUMNS * runtime->threads)
			parts = min64(parts, runtime->threads);
		else if (product->paired)
			parts = min64(parts, PAIRED_PARTS_PER_THREAD * runtime->threads);
		product->column_blocks = min64(panels, parts);
		busy = batches * product->column_blocks;
		/* With fewer panels than threads, the rows are cut as well. */
		product->row_blocks =
			max64(product->row_blocks, min64(min64(tasks, runtime->threads) / busy,
							 divide_up(rows, tile_rows)));
	} else if (parts > 1) {
		size_t wanted = max64(product->row_blocks, min64(parts, rows / (4 * tile_rows)));

		product->row_blocks =
			min64(round_up(wanted, runtime->threads), divide_up(rows, tile_rows));
	}
	product->tasks = batches * product->row_blocks * product->column_blocks;
	if (tasks == 1 || product->tasks > 4 * tasks)
		product->tasks = tasks;
}

static size_t thread_bytes(const struct product *product)
{
	size_t rows = most_block_rows(product);
	size_t bytes = widened_floats(product) * sizeof(float);

	if (product->halves)
		bytes += rows * sizeof(float) +
			 (rows * half_pitch(product) + HALF_STEPS) * sizeof(uint16_t);
	return product->weights.narrow.bits && !product->decodes ? bytes : 0;
}

int product_prepare(struct product *product, struct compiler *compiler, struct step *step)
{
	int err;

	if (!product->segment_offsets) {
		product->segments = 1;
		product->segment_offsets = one_segment;
	}
	if (!product->line_rows)
		product->line_rows = product->rows.length;
	plan_passes(&product->passes, product->segments,
		    product->weights.matrix.depth / product->segments);
	err = prepare_weights(product, compiler, step);
	plan_blocks(product, compiler->runtime);
	if (product->paired)
		paired_reserve(product, step);
	else
		step->thread_bytes = thread_bytes(product);
	return err;
}
