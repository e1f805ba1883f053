// SPDX-License-Identifier: MIT
#include "detect.h"
#include "narrow.h"

/* A long sum is cut into passes, so that a block of A stays in the second-level cache. */
#define MAX_PASS_DEPTH 512

/* More rows than this gain nothing from sharing a panel, and scatter the output. */
#define MAX_BLOCK_ROWS 192

/* Columns that go through all passes and the activation while their output is in the cache. */
#define STRIP_COLUMNS (4L * MAX_PANEL)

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

const ptrdiff_t one_segment[] = { 0 };

static size_t widened_floats(const struct product *product)
{
	return product->pass_depth * product->pass_segments * product->weights.matrix.panel;
}

static size_t half_pitch(const struct product *product)
{
	return round_up(product->weights.matrix.depth, HALF_STEPS);
}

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

static void plan_passes(struct product *product)
{
	size_t passes = divide_up(product->weights.matrix.depth, MAX_PASS_DEPTH);

	product->depth = product->weights.matrix.depth / product->segments;
	product->pass_depth = divide_up(product->depth, divide_up(product->depth, MAX_PASS_DEPTH));
	product->pass_segments =
		product->pass_depth < product->depth ? 1 : divide_up(product->segments, passes);
}

/* How many rows of A fit in so many @bytes. In float16 there are no passes. */
static size_t cached_rows(const struct product *product, size_t bytes)
{
	if (product->halves)
		return max64(bytes / (half_pitch(product) * sizeof(uint16_t)), MIN_HALF_BLOCK_ROWS);
	return bytes / (product->pass_depth * product->pass_segments * sizeof(float));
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

static size_t thread_bytes(const struct product *product)
{
	size_t tiles = divide_up(product->rows.length, product->tile_rows);
	size_t rows = divide_up(tiles, product->row_blocks) * product->tile_rows;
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
	err = prepare_weights(product, compiler, step);
	plan_passes(product);
	plan_blocks(product, compiler->runtime);
	step->thread_bytes = thread_bytes(product);
	return err;
}

struct multiplying {
	const struct product *product;
	const struct call *call;
	const float *a;
	const float *packed; /* NULL for narrow weights */
	struct epilogue epilogue;
};

/* Some columns of a block. Panels count through all the matrices. */
struct strip {
	size_t panel;
	size_t next_panel; /* the first of the strip that follows */
	float *widened;
	struct half_rows halves; /* its data is NULL for float32 arithmetic */
};

/* One pass of @whole from @row of B to @end, a panel at a time. */
static void multiply_widened(const struct multiplying *job, const struct strip *strip,
			     const struct gemm_args *whole, size_t row, size_t end)
{
	const struct weights *weights = &job->product->weights;
	size_t depth = weights->matrix.depth, width = weights->matrix.panel;

	for (size_t column = 0, index = strip->panel; column < whole->columns; column += width) {
		struct narrow_panel panel = narrow_panel_at(weights, index++);
		struct gemm_args args = *whole;

		keep_columns(&args, column, width);
		args.b = strip->widened;
		args.b_next_bytes = divide_up(weights->code_words * sizeof(uint32_t), depth);
		if (column + width < whole->columns)
			args.b_next = narrow_codes_near(weights, index, row);
		else if (end < depth)
			args.b_next = narrow_codes_near(weights, strip->panel, end);
		else
			args.b_next = narrow_codes_near(weights, strip->next_panel, 0);
		job->call->kernels->widen(&panel, row, end - row, strip->widened);
		job->call->kernels->gemm(&args);
	}
}

static void multiply_pass(const struct multiplying *job, const struct strip *strip,
			  struct gemm_args *args, size_t row, size_t end)
{
	const struct matrix *matrix = &job->product->weights.matrix;
	const float *panel;

	if (!job->packed) {
		multiply_widened(job, strip, args, row, end);
		return;
	}
	panel = job->packed + strip->panel * args->panel_stride;
	args->b = panel + row * matrix->panel;
	args->b_next = end < (size_t)matrix->depth ?
			       panel + end * matrix->panel :
			       job->packed + strip->next_panel * args->panel_stride;
	job->call->kernels->gemm(args);
}

/* Run all passes of @whole. Each after the first takes the output as its residual. */
static void multiply_passes(const struct multiplying *job, const struct strip *strip,
			    const struct gemm_args *whole)
{
	const struct product *product = job->product;
	struct gemm_args args = *whole;

	for (size_t segment = 0; segment < product->segments; segment += args.segments) {
		args.segments = min64(product->pass_segments, product->segments - segment);
		args.segment_offsets = product->segment_offsets + segment;
		for (size_t k = 0; k < product->depth; k += args.depth) {
			size_t row = segment * product->depth + k, end;

			args.depth = min64(product->pass_depth, product->depth - k);
			end = row + args.segments * args.depth;
			args.a = whole->a + k;
			args.epilogue.clamps = whole->epilogue.clamps &&
					       end == (size_t)product->weights.matrix.depth;
			multiply_pass(job, strip, &args, row, end);
			args.epilogue.bias = NULL;
			args.epilogue.residual = args.out;
			args.epilogue.residual_stride = args.out_stride;
		}
	}
}

/* For the kernels that take a whole narrow panel at once. */
static void multiply_panels(const struct multiplying *job, struct strip strip,
			    const struct gemm_args *whole)
{
	const struct product *product = job->product;
	size_t width = product->weights.matrix.panel;

	for (size_t column = 0; column < whole->columns; column += width, strip.panel++) {
		struct narrow_panel panel = narrow_panel_at(&product->weights, strip.panel);
		struct gemm_args args = *whole;

		keep_columns(&args, column, width);
		if (product->decodes)
			job->call->kernels->narrow_gemm(&args, &panel);
		else if (is_bfloat16(&panel))
			multiply_passes(job, &strip, &args);
		else
			product->halves->gemm(&args, &strip.halves, &panel);
	}
}

static void multiply_strip(const struct multiplying *job, const struct strip *strip,
			   const struct gemm_args *args)
{
	if (job->product->decodes || strip->halves.data)
		multiply_panels(job, *strip, args);
	else
		multiply_passes(job, strip, args);
	activate(job->call->kernels, &job->product->activation, args->out, args->rows,
		 args->columns, args->out_stride);
}

/* The rows of @args in float16, in the thread's memory after the widened panel. */
static struct half_rows narrow_rows(const struct product *product, const struct gemm_args *args,
				    float *memory)
{
	struct half_rows rows = { .pitch = half_pitch(product) };

	rows.scales = memory + widened_floats(product);
	rows.data = rows.scales + round_up(args->rows, HALF_TILE_ROWS);
	return product->halves->narrow(args, &rows) ? rows : (struct half_rows){ 0 };
}

/* All columns of one @batch, for the rows from @row to @end. Sets *@matrix to its B's index. */
static struct gemm_args rows_of(const struct multiplying *job, size_t batch, int64_t row,
				int64_t end, size_t *matrix)
{
	const struct product *product = job->product;
	const int64_t *strides = product->rows.strides;
	struct gemm_args args = {
		.rows = end - row,
		.columns = product->weights.matrix.columns,
		.depth = product->depth,
		.segments = product->segments,
		.segment_offsets = product->segment_offsets,
		.a_stride = strides[PRODUCT_A],
		.line_rows = product->line_rows,
		.line_start = row % product->line_rows,
		.line_gap = product->line_gap,
		.panel_stride = product->weights.matrix.depth * product->weights.matrix.panel,
		.out_stride = strides[PRODUCT_OUT],
		.epilogue = job->epilogue,
	};
	int64_t at[NEST_OPERANDS];

	nest_offsets(&product->batches, batch, at);
	for (int i = 0; i < NEST_OPERANDS; i++)
		at[i] += row * strides[i];
	args.a = job->a + at[PRODUCT_A] + row / (int64_t)product->line_rows * product->line_gap;
	args.out = (float *)job->call->outputs[0] + at[PRODUCT_OUT];
	args.epilogue.bias = floats_at(job->epilogue.bias, at[PRODUCT_BIAS]);
	args.epilogue.residual = floats_at(job->epilogue.residual, at[PRODUCT_RESIDUAL]);
	*matrix = at[PRODUCT_B];
	return args;
}

/* Blocks count by batch, then columns, then rows: a thread's neighbours share their weights. */
static void multiply_block(const struct multiplying *job, size_t block, float *memory)
{
	const struct product *product = job->product;
	size_t width = product->weights.matrix.panel,
	       panels = matrix_panels(&product->weights.matrix);
	size_t tile_rows = product->tile_rows, rows = product->rows.length;
	size_t tiles = divide_up(rows, tile_rows), strip_panels = STRIP_COLUMNS / width;
	size_t row_block = block % product->row_blocks;
	size_t column_block = block / product->row_blocks % product->column_blocks;
	size_t row = part_start(tiles, product->row_blocks, row_block) * tile_rows;
	size_t row_end = part_start(tiles, product->row_blocks, row_block + 1) * tile_rows;
	size_t first = part_start(panels, product->column_blocks, column_block);
	size_t end = part_start(panels, product->column_blocks, column_block + 1), matrix;
	struct gemm_args whole = rows_of(job, block / product->row_blocks / product->column_blocks,
					 row, min64(row_end, rows), &matrix);
	struct strip strip = { .widened = memory };

	if (product->halves)
		strip.halves = narrow_rows(product, &whole, memory);
	for (size_t panel = first; panel < end; panel += strip_panels) {
		size_t next = min64(panel + strip_panels, end);
		struct gemm_args args = whole;

		keep_columns(&args, panel * width, (next - panel) * width);
		strip.panel = matrix * panels + panel;
		strip.next_panel = matrix * panels + (next == end && row_end < rows ? first : next);
		multiply_strip(job, &strip, &args);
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
		multiply_block(job, block, call_thread_memory(job->call, thread));
}

static void pack_task(void *user, size_t task, unsigned int thread)
{
	const struct multiplying *job = user;
	const struct product *product = job->product;
	const struct matrix *matrix = &product->weights.matrix;
	size_t panels = matrix_panels(matrix);
	size_t count = nest_count(&product->matrices) * panels;
	size_t end = part_start(count, product->tasks, task + 1);

	for (size_t i = part_start(count, product->tasks, task); i < end; i++) {
		int64_t at[NEST_OPERANDS];

		nest_offsets(&product->matrices, i / panels, at);
		matrix_pack_panel(matrix, (const float *)job->call->inputs[PORT_WEIGHTS] + at[0],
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

	if (!job.packed && !product->weights.narrow.bits) {
		job.packed = (const float *)(call->shared + product->weights.offset);
		triga_pool_run(call->pool, pack_task, &job, product->tasks);
	}
	triga_pool_run(call->pool, multiply_task, &job, product->tasks);
}
