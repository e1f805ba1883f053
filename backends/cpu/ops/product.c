// SPDX-License-Identifier: MIT
#include <string.h>

#include "copy.h"
#include "product.h"

/* A long sum is cut into passes, so that a block of A stays in the second-level cache. */
#define MAX_PASS_DEPTH 512

/* More rows than this gain nothing from sharing a panel, and scatter the output. */
#define MAX_BLOCK_ROWS 192

/* Columns that go through all passes and the activation while their output is in the cache. */
#define STRIP_COLUMNS (4L * MAX_PANEL)

/* Multiply-adds that take as long as copying an element. */
#define PRODUCTS_PER_COPY 6

static const ptrdiff_t one_segment[] = { 0 };

static void pack_panel(const struct matrix *matrix, const float *from, float *to, int64_t column)
{
	struct axis rows = { matrix->depth, { matrix->panel, matrix->depth_stride } };
	struct axis along = { min64(matrix->panel, matrix->columns - column),
			      { 1, matrix->column_stride } };

	to += column * matrix->depth;
	if (along.length < matrix->panel)
		memset(to, 0, matrix->depth * matrix->panel * sizeof(float));
	copy_block(sizeof(float), to, from + column * matrix->column_stride, &rows, &along);
}

void matrix_pack(const struct matrix *matrix, const float *from, float *to)
{
	for (int64_t column = 0; column < matrix->columns; column += matrix->panel)
		pack_panel(matrix, from, to, column);
}

/* A constant is dense, so its matrices follow one another. */
struct recipe {
	char name[8];
	struct matrix matrix;
	int64_t count;
};

static void pack_constant(const void *user, const void *data, void *packed)
{
	const struct recipe *recipe = user;
	const struct matrix *matrix = &recipe->matrix;

	for (int64_t i = 0; i < recipe->count; i++)
		matrix_pack(matrix, (const float *)data + i * matrix->depth * matrix->columns,
			    (float *)packed + i * matrix_packed_floats(matrix));
}

int weights_prepare(struct weights *weights, struct compiler *compiler, struct step *step,
		    size_t port, size_t count)
{
	struct recipe recipe = { "panels", weights->matrix, (int64_t)count };
	size_t bytes;

	recipe.matrix.panel = (int64_t)compiler->kernels->panel;
	bytes = count * matrix_packed_floats(&recipe.matrix) * sizeof(float);
	weights->matrix = recipe.matrix;
	weights->count = count;
	if (step->inputs[port].area == AREA_CONSTANT)
		return compiler_pack(compiler, &step->inputs[port], pack_constant, &recipe,
				     sizeof(recipe), bytes, (const void **)&weights->packed);
	weights->offset = round_up(step->shared_bytes, TRIGA_ALIGNMENT);
	step->shared_bytes = weights->offset + bytes;
	return 0;
}

const float *weights_get(const struct weights *weights, const struct call *call, size_t port)
{
	struct recipe recipe = { .matrix = weights->matrix, .count = (int64_t)weights->count };

	if (weights->packed)
		return weights->packed;
	pack_constant(&recipe, call->inputs[port], call->shared + weights->offset);
	return (const float *)(call->shared + weights->offset);
}

void matrix_multiply(const struct kernels *kernels, const struct rows_args *rows,
		     const struct matrix *matrix, const float *packed,
		     const struct epilogue *epilogue, int64_t first, int64_t end)
{
	struct gemm_args args = {
		.rows = rows->rows,
		.depth = matrix->depth,
		.segments = 1,
		.segment_offsets = one_segment,
		.a = rows->in,
		.a_stride = rows->in_stride,
		.line_rows = rows->rows,
		.panel_stride = matrix->depth * matrix->panel,
		.b_next = packed,
		.out_stride = rows->out_stride,
		.epilogue = *epilogue,
	};

	end = min64(end, matrix->columns);
	if (first >= end)
		return;
	args.columns = end - first;
	args.b = packed + first * matrix->depth;
	args.out = rows->out + first;
	args.epilogue.bias = floats_at(epilogue->bias, first);
	args.epilogue.residual = floats_at(epilogue->residual, first);
	kernels->gemm(&args);
}

static void plan_passes(struct product *product)
{
	size_t passes = divide_up(product->weights.matrix.depth, MAX_PASS_DEPTH);

	product->depth = product->weights.matrix.depth / product->segments;
	product->pass_depth = divide_up(product->depth, divide_up(product->depth, MAX_PASS_DEPTH));
	product->pass_segments =
		product->pass_depth < product->depth ? 1 : divide_up(product->segments, passes);
}

static void plan_blocks(struct product *product, const struct cpu_runtime *runtime)
{
	size_t rows = product->rows.length, columns = product->weights.matrix.columns;
	size_t pass_bytes = product->pass_depth * product->pass_segments * sizeof(float);
	size_t block_rows = min64(MAX_BLOCK_ROWS, runtime->cache_bytes / 2 / pass_bytes);
	size_t tile_rows = runtime->kernels->tile_rows;
	size_t panels = divide_up(columns, product->weights.matrix.panel);
	size_t batches = nest_count(&product->batches);
	/* Streaming the weights takes as long as a few rows of arithmetic. */
	double work = (double)batches * (double)max64(rows, 4) * (double)columns *
		      (double)(product->weights.matrix.depth + 16) / PRODUCTS_PER_COPY;
	size_t tasks = tasks_for(runtime, work);
	size_t parts = divide_up(tasks, batches);

	product->row_blocks = divide_up(rows, max64(block_rows, tile_rows));
	product->column_blocks = 1;
	/* Threads share the smaller operand, and each reads only its part of the larger. */
	if (parts > 1 && columns > rows) {
		size_t busy = batches * min64(panels, parts);

		product->column_blocks = min64(panels, parts);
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

int product_prepare(struct product *product, struct compiler *compiler, struct step *step)
{
	int err = weights_prepare(&product->weights, compiler, step, PORT_WEIGHTS,
				  nest_count(&product->matrices));

	if (!product->segment_offsets) {
		product->segments = 1;
		product->segment_offsets = one_segment;
	}
	if (!product->line_rows)
		product->line_rows = product->rows.length;
	plan_passes(product);
	plan_blocks(product, compiler->runtime);
	return err;
}

struct multiplying {
	const struct product *product;
	const struct call *call;
	const float *a;
	const float *packed;
	struct epilogue epilogue;
};

/* Run all passes of @whole. Each after the first takes the output as its residual. */
static void multiply_strip(const struct multiplying *job, const struct gemm_args *whole)
{
	const struct product *product = job->product;
	size_t panel = product->weights.matrix.panel;
	struct gemm_args args = *whole;

	for (size_t segment = 0; segment < product->segments; segment += args.segments) {
		args.segments = min64(product->pass_segments, product->segments - segment);
		args.segment_offsets = product->segment_offsets + segment;
		for (size_t k = 0; k < product->depth; k += args.depth) {
			bool is_last;

			args.depth = min64(product->pass_depth, product->depth - k);
			is_last = segment + args.segments == product->segments &&
				  k + args.depth == product->depth;
			args.a = whole->a + k;
			args.b_next = is_last ? whole->b_next :
						args.b + args.segments * args.depth * panel;
			args.epilogue.clamps = is_last && whole->epilogue.clamps;
			job->call->kernels->gemm(&args);
			args.b = args.b_next;
			args.epilogue.bias = NULL;
			args.epilogue.residual = args.out;
			args.epilogue.residual_stride = args.out_stride;
		}
	}
	activate(job->call->kernels, &product->activation, args.out, args.rows, args.columns,
		 args.out_stride);
}

/* Blocks count by batch, then columns, then rows: a thread's neighbours share their weights. */
static void multiply_block(const struct multiplying *job, size_t block)
{
	const struct product *product = job->product;
	const struct matrix *matrix = &product->weights.matrix;
	const int64_t *strides = product->rows.strides;
	size_t tile_rows = job->call->kernels->tile_rows, rows = product->rows.length;
	size_t tiles = divide_up(rows, tile_rows),
	       panels = divide_up(matrix->columns, matrix->panel);
	size_t row_block = block % product->row_blocks;
	size_t column_block = block / product->row_blocks % product->column_blocks;
	int64_t row = part_start(tiles, product->row_blocks, row_block) * tile_rows;
	int64_t row_end = part_start(tiles, product->row_blocks, row_block + 1) * tile_rows;
	int64_t first = part_start(panels, product->column_blocks, column_block) * matrix->panel;
	int64_t end = part_start(panels, product->column_blocks, column_block + 1) * matrix->panel;
	struct gemm_args args = {
		.rows = min64(row_end, rows) - row,
		.a_stride = strides[PRODUCT_A],
		.line_rows = product->line_rows,
		.line_start = row % product->line_rows,
		.line_gap = product->line_gap,
		.panel_stride = matrix->depth * matrix->panel,
		.out_stride = strides[PRODUCT_OUT],
		.epilogue = job->epilogue,
	};
	int64_t at[NEST_OPERANDS];
	const float *b;

	nest_offsets(&product->batches, block / product->row_blocks / product->column_blocks, at);
	for (int i = 0; i < NEST_OPERANDS; i++)
		at[i] += row * strides[i];
	args.a = job->a + at[PRODUCT_A] + row / (int64_t)product->line_rows * product->line_gap;
	b = job->packed + at[PRODUCT_B] * matrix_packed_floats(matrix);
	for (int64_t column = first; column < end; column += STRIP_COLUMNS) {
		int64_t next = min64(column + STRIP_COLUMNS, end);

		args.columns = min64(next, matrix->columns) - column;
		args.b = b + column * matrix->depth;
		args.b_next =
			b + (next == end && row_end < (int64_t)rows ? first : next) * matrix->depth;
		args.out = (float *)job->call->outputs[0] + at[PRODUCT_OUT] + column;
		args.epilogue.bias = floats_at(job->epilogue.bias, at[PRODUCT_BIAS] + column);
		args.epilogue.residual =
			floats_at(job->epilogue.residual, at[PRODUCT_RESIDUAL] + column);
		multiply_strip(job, &args);
	}
}

static void multiply_task(void *user, size_t task, unsigned int thread)
{
	const struct multiplying *job = user;
	const struct product *product = job->product;
	size_t blocks =
		nest_count(&product->batches) * product->row_blocks * product->column_blocks;
	size_t end = part_start(blocks, product->tasks, task + 1);

	for (size_t block = part_start(blocks, product->tasks, task); block < end; block++)
		multiply_block(job, block);
}

static void pack_task(void *user, size_t task, unsigned int thread)
{
	const struct multiplying *job = user;
	const struct product *product = job->product;
	const struct matrix *matrix = &product->weights.matrix;
	size_t panels = divide_up(matrix->columns, matrix->panel);
	size_t count = nest_count(&product->matrices) * panels;
	size_t end = part_start(count, product->tasks, task + 1);

	for (size_t i = part_start(count, product->tasks, task); i < end; i++) {
		int64_t at[NEST_OPERANDS];

		nest_offsets(&product->matrices, i / panels, at);
		pack_panel(matrix, (const float *)job->call->inputs[PORT_WEIGHTS] + at[0],
			   (float *)job->packed + i / panels * matrix_packed_floats(matrix),
			   (int64_t)(i % panels) * matrix->panel);
	}
}

void product_run(const struct product *product, const struct call *call, const float *a)
{
	struct multiplying job = {
		.product = product,
		.call = call,
		.a = a,
		.packed = product->weights.packed,
		.epilogue = epilogue_for(call, &product->activation,
					 product->rows.strides[PRODUCT_RESIDUAL]),
	};

	if (!job.packed) {
		job.packed = (const float *)(call->shared + product->weights.offset);
		triga_pool_run(call->pool, pack_task, &job, product->tasks);
	}
	triga_pool_run(call->pool, multiply_task, &job, product->tasks);
}
