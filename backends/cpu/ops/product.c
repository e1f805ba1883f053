// SPDX-License-Identifier: MIT
/* Running a product: its blocks, strips and passes. */
#include "narrow.h"
#include "paired.h"

const ptrdiff_t one_segment[] = { 0 };

bool next_pass(const struct passes *passes, struct pass *pass)
{
	pass->k += pass->depth;
	if (pass->k == passes->depth) {
		pass->k = 0;
		pass->segment += pass->segments;
	}
	pass->segments = min64(passes->pass_segments, passes->segments - pass->segment);
	pass->depth = min64(passes->pass_depth, passes->depth - pass->k);
	pass->row = pass->end;
	pass->end += pass->segments * pass->depth;
	return pass->segments;
}

struct gemm_args args_of_pass(const struct gemm_args *whole, const struct pass *pass)
{
	struct gemm_args args = *whole;

	args.a += pass->k;
	args.depth = pass->depth;
	args.segments = pass->segments;
	args.segment_offsets += pass->segment;
	args.epilogue.clamps &= pass->end == whole->segments * whole->depth;
	if (pass->row) {
		args.epilogue.bias = NULL;
		args.epilogue.residual = args.out;
		args.epilogue.residual_stride = args.out_stride;
	}
	return args;
}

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

static void multiply_passes(const struct multiplying *job, const struct strip *strip,
			    const struct gemm_args *whole)
{
	for (struct pass pass = { 0 }; next_pass(&job->product->passes, &pass);) {
		struct gemm_args args = args_of_pass(whole, &pass);

		multiply_pass(job, strip, &args, pass.row, pass.end);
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

struct gemm_args product_rows(const struct multiplying *job, size_t batch, int64_t row, int64_t end,
			      size_t *matrix)
{
	const struct product *product = job->product;
	const int64_t *strides = product->rows.strides;
	struct gemm_args args = {
		.rows = end - row,
		.columns = product->weights.matrix.columns,
		.depth = product->passes.depth,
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
static struct product_block block_at(const struct multiplying *job, size_t index)
{
	const struct product *product = job->product;
	size_t tile_rows = product->tile_rows, rows = product->rows.length;
	size_t tiles = divide_up(rows, tile_rows), panels = matrix_panels(&product->weights.matrix);
	size_t row_block = index % product->row_blocks;
	size_t column_block = index / product->row_blocks % product->column_blocks;
	size_t row_end = part_start(tiles, product->row_blocks, row_block + 1) * tile_rows;
	struct product_block block;

	block.row = part_start(tiles, product->row_blocks, row_block) * tile_rows;
	block.first = part_start(panels, product->column_blocks, column_block);
	block.end = part_start(panels, product->column_blocks, column_block + 1);
	block.next = row_end < rows ? block.first : block.end;
	block.args = product_rows(job, index / product->row_blocks / product->column_blocks,
				  block.row, min64(row_end, rows), &block.matrix);
	return block;
}

static void multiply_block(const struct multiplying *job, const struct product_block *block,
			   float *memory)
{
	const struct product *product = job->product;
	size_t width = product->weights.matrix.panel, strip_panels = STRIP_COLUMNS / width;
	size_t origin = block->matrix * matrix_panels(&product->weights.matrix);
	struct strip strip = { .widened = memory };

	if (product->paired) {
		paired_multiply(job, block, memory);
		return;
	}
	if (product->halves)
		strip.halves = narrow_rows(product, &block->args, memory);
	for (size_t panel = block->first; panel < block->end; panel += strip_panels) {
		size_t next = min64(panel + strip_panels, block->end);
		struct gemm_args args = block->args;

		keep_columns(&args, panel * width, (next - panel) * width);
		strip.panel = origin + panel;
		strip.next_panel = origin + (next == block->end ? block->next : next);
		multiply_strip(job, &strip, &args);
	}
}

static void multiply_task(void *user, size_t task, unsigned int thread)
{
	const struct multiplying *job = user;
	const struct product *product = job->product;
	size_t blocks = product_blocks(product), end = part_start(blocks, product->tasks, task + 1);
	float *memory = call_thread_memory(job->call, thread);

	for (size_t index = part_start(blocks, product->tasks, task); index < end; index++) {
		struct product_block block = block_at(job, index);

		multiply_block(job, &block, memory);
	}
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
				  (float *)job->packed + i * matrix->depth * matrix->panel,
				  (int64_t)(i % panels) * matrix->panel);
	}
}

static struct multiplying job_for(const struct product *product, const struct call *call,
				  const float *a)
{
	return (struct multiplying){
		.product = product,
		.call = call,
		.a = a,
		.packed = product->weights.packed,
		.epilogue = epilogue_for(call, &product->activation,
					 product->rows.strides[PRODUCT_RESIDUAL]),
	};
}

void product_run_rows(const struct product *product, const struct call *call, const float *a,
		      size_t row, size_t count)
{
	struct multiplying job = job_for(product, call, a);
	struct product_block block = { .end = matrix_panels(&product->weights.matrix) };
	size_t blocks = divide_up(count, product->cached_rows);
	size_t batch = row / product->rows.length, first = row % product->rows.length;

	for (size_t i = 0; i < blocks; i++) {
		block.args = product_rows(&job, batch, first + part_start(count, blocks, i),
					  first + part_start(count, blocks, i + 1), &block.matrix);
		multiply_block(&job, &block, (float *)call->shared);
	}
}

void product_run(const struct product *product, const struct call *call, const float *a)
{
	struct multiplying job = job_for(product, call, a);

	job.shares_rows = product->shares_rows;
	if (!job.packed && !product->weights.narrow.bits) {
		job.packed = (const float *)(call->shared + product->weights.offset);
		triga_pool_run(call->pool, pack_task, &job, product->tasks);
	}
	if (product->shares_rows)
		paired_share_rows(&job);
	triga_pool_run(call->pool, multiply_task, &job, product->tasks);
}
