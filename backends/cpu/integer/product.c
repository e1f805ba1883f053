// SPDX-License-Identifier: MIT
/*
 * Integer matmul and convolution. A thread brings a block of rows into the GEMM's form in its own
 * memory, a conv's windows with their padding too, and multiplies it by its share of the panels.
 */
#include <stdio.h>
#include <string.h>

#include "panels.h"

/* More rows than this gain nothing from sharing a panel. */
#define MAX_BLOCK_ROWS 192
/* Short rows, whose copy costs much of the time, are worth keeping in the first-level cache. */
#define SMALL_BLOCK_BYTES (16 << 10)
#define SMALL_WEIGHT_BYTES (64 << 10)

/* Multiply-adds that take as long as copying a float. */
#define PRODUCTS_PER_COPY 20
/* The end of a sum takes as long as so many of them. */
#define ENDING_DEPTH 48

/* Rows that each thread must widen for itself cost so many times more to share. */
#define WIDENED_SHARING 4

/* Indices into the strides of the batches. */
enum {
	BATCH_A,
	BATCH_MATRIX,
	BATCH_ROW,
	BATCH_COLUMN
};

/**
 * struct product - A step's state.
 * @rows: of each batch.
 * @has_patches: rows are windows; else they lie @a_stride apart.
 * @reads_in_place: they do so in the GEMM's form, and need no copy if they come in pairs.
 * @packed: NULL for weights that are packed in each run, at @packed_at of the shared memory.
 */
struct product {
	const struct byte_kernels *kernels;
	struct geometry geometry;
	struct panels panels;
	struct ending ending;
	struct nest batches;
	size_t rows;
	bool has_patches;
	bool reads_in_place;
	uint8_t flip;
	int64_t a_stride;
	int64_t out_stride;
	int64_t residual_stride;
	const char *packed;
	size_t packed_at;
	size_t padding_at;
	size_t row_bytes;
	size_t block_rows;
	size_t row_blocks;
	size_t column_blocks;
	size_t tasks;
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct geometry geometry;

	return ending_takes(node) && (triga_node_op(node) == TRIGA_OP_INTEGER_MATMUL ||
				      geometry_measure(node, &geometry));
}

bool fits_byte_rows(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		    const struct triga_view *view)
{
	return (port == PORT_DATA || port == PORT_RESIDUAL || port == OUTPUT_PORT) &&
	       fits_rows(node, port, shape, view);
}

static bool is_pointwise(const struct extent *extent)
{
	return extent->window == 1 && extent->stride == 1 && !extent->before &&
	       extent->in == extent->out;
}

static void read_conv(struct product *product, struct step *step)
{
	struct geometry *geometry = &product->geometry;
	int64_t in_group, out_group;

	geometry_measure(step->node, geometry);
	in_group = geometry->in_channels / geometry->groups;
	out_group = geometry->out_channels / geometry->groups;
	product->panels.count = geometry->groups;
	product->panels.depth = geometry_taps(geometry) * in_group;
	product->panels.columns = out_group;
	product->panels.is_transposed = true;
	product->ending.per_matrix = true;
	product->rows = triga_shape_elements(shape_of(step->outputs)) / geometry->out_channels;
	product->has_patches = !is_pointwise(&geometry->depth) ||
			       !is_pointwise(&geometry->height) || !is_pointwise(&geometry->width);
	nest_push(&product->batches,
		  &(struct axis){ geometry->groups, { in_group, 1, 0, out_group } });
}

/* By how many matrices @shape moves for a step along @axis of a result of @rank. */
static int64_t matrix_step(const struct triga_shape *shape, int rank, int axis)
{
	int own = axis + shape->rank - rank;
	int64_t step = own >= 0 && shape->dims[own] > 1;

	while (step && ++own < shape->rank - 2)
		step *= shape->dims[own];
	return step;
}

static void read_matmul(struct product *product, struct step *step)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(step->node);
	const struct triga_shape *a = shape_of(step->inputs), *out = shape_of(step->outputs);
	const struct triga_shape *b = shape_of(&step->inputs[PORT_WEIGHTS]);
	struct panels *panels = &product->panels;
	int64_t rows = out->dims[out->rank - 2];

	panels->depth = a->dims[a->rank - 1];
	panels->columns = out->dims[out->rank - 1];
	panels->count = triga_shape_elements(b) / panels->depth / panels->columns;
	panels->is_transposed = attrs->transpose_b;
	product->rows = panels->count > 1 ? (size_t)rows :
					    triga_shape_elements(out) / panels->columns;
	for (int axis = 0; axis < out->rank - 2 && panels->count > 1; axis++) {
		struct axis batch = { out->dims[axis] };

		batch.strides[BATCH_A] = matrix_step(a, out->rank, axis) * rows * product->a_stride;
		batch.strides[BATCH_MATRIX] = matrix_step(b, out->rank, axis);
		batch.strides[BATCH_ROW] = matrix_step(out, out->rank, axis) * rows;
		nest_push(&product->batches, &batch);
	}
}

static void plan_blocks(struct product *product, const struct cpu_runtime *runtime)
{
	const struct panels *panels = &product->panels;
	size_t tile_rows = product->kernels->tile_rows, tiles = divide_up(product->rows, tile_rows);
	size_t batches = nest_count(&product->batches);
	size_t weight_bytes = panels_depth(panels) * panels_width(panels);
	size_t room = weight_bytes > SMALL_WEIGHT_BYTES ? runtime->cache_bytes / 3 :
							  SMALL_BLOCK_BYTES;
	size_t block_tiles = max64(min64(room / product->row_bytes, MAX_BLOCK_ROWS) / tile_rows, 1);
	double work = (double)batches * (double)max64(product->rows, 2 * tile_rows) *
		      (double)panels_width(panels) * (double)(panels->depth + ENDING_DEPTH) /
		      PRODUCTS_PER_COPY;
	size_t tasks = tasks_for(runtime, work), parts = divide_up(tasks, batches);

	product->row_blocks = divide_up(tiles, block_tiles);
	product->column_blocks = 1;
	/* Threads share the smaller operand, and each reads only its part of the larger. */
	if (parts > 1 &&
	    panels->columns > product->rows * (product->kernels->a_bytes > 1 ? WIDENED_SHARING : 1))
		product->column_blocks = min64(divide_up(panels->columns, panels->panel), parts);
	if (parts > 1 && product->column_blocks < runtime->threads)
		product->row_blocks =
			min64(round_up(max64(product->row_blocks, min64(parts, tiles / 4)),
				       runtime->threads),
			      tiles);
	product->block_rows = divide_up(tiles, product->row_blocks) * tile_rows;
	product->tasks = min64(tasks, batches * product->row_blocks * product->column_blocks);
}

/* Constant weights decide which set of kernels multiplies them. */
static int pack_constant(struct product *product, struct compiler *compiler,
			 struct operand *weights)
{
	const struct byte_kernels *small = product->kernels->for_small_weights;
	struct panels *panels = &product->panels;
	int err;

	panels->small_group = small ? small->group : 0;
	err = compiler_pack(compiler, weights, panels_pack, panels, sizeof(*panels),
			    panels_group_at(*panels) + 1, (const void **)&product->packed);
	if (!err && small && (size_t)product->packed[panels_group_at(*panels)] == small->group) {
		product->kernels = small;
		panels->group = small->group;
	}
	return err;
}

static int prepare_ending(struct product *product, struct compiler *compiler, struct step *step)
{
	struct ending *ending = &product->ending;
	struct panels *panels = &product->panels;
	uint64_t bytes = panels_matrix_at(panels, panels->count);
	int err;

	ending->matrices = panels->count;
	ending->columns = panels->columns;
	ending->padded = panels_width(panels);
	ending->depth = panels->depth;
	ending->weight_sums = (const int32_t *)product->packed;
	ending->weight_shift = -(int32_t)panels->flip;
	ending->x_shift = is_signed(step->inputs) ? product->flip : -product->flip;
	err = ending_prepare(ending, compiler, step);
	product->packed_at = step->shared_bytes;
	step->shared_bytes += product->packed ? 0 : bytes;
	product->padding_at = step->shared_bytes;
	step->shared_bytes += panels->depth;
	return err;
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	struct product *product = compiler_alloc(compiler, 1, sizeof(*product));
	const struct byte_kernels *kernels = compiler->runtime->byte_kernels;
	int err = 0;

	if (!product)
		return -ENOMEM;
	step->state = product;
	product->kernels = kernels;
	product->panels = (struct panels){
		"bytes",
		.flip = is_signed(&step->inputs[PORT_WEIGHTS]) ? 0 : SIGN_BIT,
		.lanes = kernels->lanes,
		.panel = kernels->panel,
		.group = kernels->group,
	};
	product->a_stride = operand_row_stride(step, PORT_DATA);
	product->out_stride = operand_row_stride(step, OUTPUT_PORT);
	product->residual_stride = operand_row_stride(step, PORT_RESIDUAL);
	(triga_node_op(step->node) == TRIGA_OP_INTEGER_CONV ? read_conv : read_matmul)(product,
										       step);
	if (step->inputs[PORT_WEIGHTS].area == AREA_CONSTANT)
		err = pack_constant(product, compiler, &step->inputs[PORT_WEIGHTS]);
	kernels = product->kernels;
	product->flip = is_signed(step->inputs) == kernels->a_is_signed ? 0 : SIGN_BIT;
	product->reads_in_place = !product->has_patches && !product->flip &&
				  kernels->a_bytes == 1 &&
				  product->panels.depth % kernels->group == 0;
	product->row_bytes = panels_depth(&product->panels) * kernels->a_bytes;
	plan_blocks(product, compiler->runtime);
	step->thread_bytes =
		(uint64_t)product->block_rows * (sizeof(int32_t) + product->row_bytes) +
		TRIGA_ALIGNMENT;
	snprintf(step->kernel, sizeof(step->kernel), "%s %s",
		 kernels == compiler->runtime->byte_kernels ? "int8" : "int7",
		 product->has_patches ? "patches" : "gemm");
	return err ?: prepare_ending(product, compiler, step);
}

struct job {
	const struct product *product;
	const struct call *call;
	const char *packed;
	struct byte_gemm_args args;
};

/* The rows of a block, and what they are multiplied by. @at: the offsets of its batch. */
struct block {
	int64_t at[NEST_OPERANDS];
	size_t row;
	size_t rows;
	size_t column;
	size_t end_column;
};

/* Give @args the block's rows of A, and their sums if they are needed. */
static void fetch_rows(const struct job *job, const struct block *block, char *memory,
		       struct byte_gemm_args *args)
{
	const struct product *product = job->product;
	const uint8_t *in = (const uint8_t *)job->call->inputs[PORT_DATA] + block->at[BATCH_A];
	uint8_t *copy = (uint8_t *)memory +
			round_up(product->block_rows * sizeof(int32_t), TRIGA_ALIGNMENT);
	int64_t row_bytes = (int64_t)product->row_bytes;
	int32_t zeros[MAX_BYTE_LANES] = { 0 };
	struct byte_gemm_args ones;

	args->rows = block->rows;
	args->a = copy;
	args->a_stride = row_bytes;
	if (product->has_patches) {
		struct patches patches = {
			&product->geometry,
			product->kernels,
			in,
			(uint8_t *)job->call->shared + product->padding_at,
			product->a_stride,
			row_bytes,
			product->flip,
		};

		patches_copy(&patches, (int64_t)block->row, (int64_t)block->rows, copy);
	} else if (product->reads_in_place && block->rows % 2 == 0) {
		args->a = in + (int64_t)block->row * product->a_stride;
		args->a_stride = product->a_stride;
	} else {
		product->kernels->copy(&(struct byte_copy_args){
			block->rows, product->panels.depth,
			in + (int64_t)block->row * product->a_stride, product->a_stride, copy,
			row_bytes, product->flip });
	}
	if (!product->ending.has_row_sums)
		return;
	ones = (struct byte_gemm_args){ args->rows, 1, args->steps, args->a, args->a_stride };
	ones.b = (const int8_t *)job->packed + panels_ones_at(&product->panels);
	ones.terms = (struct channel_terms){ zeros, zeros, (float *)zeros, (float *)zeros };
	ones.result = RESULT_SUMS;
	ones.out = memory;
	ones.out_stride = 1;
	product->kernels->gemm(&ones);
	args->row_sums = (const int32_t *)memory;
}

static void multiply_block(const struct job *job, const struct block *block,
			   struct byte_gemm_args *args)
{
	const struct product *product = job->product;
	const struct panels *panels = &product->panels;
	const struct call *call = job->call;
	int64_t row = block->at[BATCH_ROW] + (int64_t)block->row;
	int64_t column = block->at[BATCH_COLUMN] + (int64_t)block->column;
	size_t matrix = block->at[BATCH_MATRIX];

	args->columns = block->end_column - block->column;
	args->b = (const int8_t *)job->packed + panels_matrix_at(panels, matrix) +
		  block->column * panels_depth(panels);
	args->b_next = args->b;
	if (product->row_blocks == 1)
		args->b_next += round_up(args->columns, panels->lanes) * panels_depth(panels);
	args->terms = terms_from(job->args.terms, matrix * panels_width(panels) + block->column);
	args->out = (char *)call->outputs[0] +
		    (row * product->out_stride + column) * (args->result == RESULT_BYTES ? 1 : 4);
	args->residual = floats_at(job->args.residual, row * product->residual_stride + column);
	product->kernels->gemm(args);
	ending_activate(&product->ending, call, args->out, args->rows, args->columns,
			args->out_stride);
}

/* Blocks count by batch, then rows, then columns: a thread's neighbours share their rows. */
static void multiply_task(void *user, size_t task, unsigned int thread)
{
	const struct job *job = user;
	const struct product *product = job->product;
	size_t tile_rows = product->kernels->tile_rows, tiles = divide_up(product->rows, tile_rows);
	size_t panel = product->panels.panel, panels = divide_up(product->panels.columns, panel);
	size_t across = product->column_blocks, down = product->row_blocks;
	size_t blocks = nest_count(&product->batches) * down * across;
	size_t first = part_start(blocks, product->tasks, task);
	struct byte_gemm_args args = job->args;

	/* What fills up a row's last group meets weights of 0, but Valgrind cannot tell. */
	if (product->panels.depth % product->panels.group)
		memset(call_thread_memory(job->call, thread), 0, job->call->step->thread_bytes);
	for (size_t index = first; index < part_start(blocks, product->tasks, task + 1); index++) {
		size_t band = index / across % down, strip = index % across;
		struct block block = {
			.row = part_start(tiles, down, band) * tile_rows,
			.column = part_start(panels, across, strip) * panel,
			.end_column = min64(part_start(panels, across, strip + 1) * panel,
					    product->panels.columns),
		};

		block.rows = min64(part_start(tiles, down, band + 1) * tile_rows, product->rows) -
			     block.row;
		nest_offsets(&product->batches, index / across / down, block.at);
		if (index == first || !strip)
			fetch_rows(job, &block, call_thread_memory(job->call, thread), &args);
		multiply_block(job, &block, &args);
	}
}

static void pack_task(void *user, size_t task, unsigned int thread)
{
	const struct job *job = user;
	const struct panels *panels = &job->product->panels;
	size_t end = part_start(panels->count, job->product->tasks, task + 1);

	for (size_t i = part_start(panels->count, job->product->tasks, task); i < end; i++)
		panels_pack_matrix(panels, job->call->inputs[PORT_WEIGHTS], (void *)job->packed, i);
}

static int run(const struct call *call)
{
	const struct product *product = call->step->state;
	struct job job = { product, call, product->packed };

	if (!job.packed) {
		job.packed = call->shared + product->packed_at;
		panels_start(&product->panels, (void *)job.packed);
		triga_pool_run(call->pool, pack_task, &job, product->tasks);
	}
	if (product->has_patches)
		memset(call->shared + product->padding_at,
		       byte_input(call, TRIGA_PRODUCT_X_ZERO, 0), product->panels.depth);
	job.args = (struct byte_gemm_args){
		.steps = panels_depth(&product->panels) / product->panels.group,
		.terms = ending_terms(&product->ending, call, (const int32_t *)job.packed),
		.result = product->ending.result,
		.rounding = ending_rounding(&product->ending, call),
		.out_stride = product->out_stride,
		.residual = call_input(call, PORT_RESIDUAL),
		.residual_stride = product->residual_stride,
	};
	triga_pool_run(call->pool, multiply_task, &job, product->tasks);
	return 0;
}

const struct cpu_op integer_product_op = {
	.name = "int8",
	.takes = takes,
	.fits = fits_byte_rows,
	.overwrites = 1 << PORT_RESIDUAL,
	.prepare = prepare,
	.run = run,
};
