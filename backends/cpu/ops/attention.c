// SPDX-License-Identifier: MIT
/*
 * Attention, a head to a task. The scores of a few queries are made, turned
 * into weights and used while they are in the cache; the whole matrix of them
 * never exists. Heads are read where the projections left them.
 */
#include "blend.h"
#include "product.h"

#define BLOCK_QUERIES 48

/* So few queries, as of a decoder's step, do not pay for packing the keys and values. */
#define FEW_QUERIES 2

/* The inputs, and the indices into the strides of the axes. */
enum {
	QUERY,
	KEY,
	VALUE,
	MASK,
	OUT
};

struct attention {
	struct nest heads;
	struct axis queries;
	struct matrix keys;
	struct matrix values;
	int64_t mask_step;
	float scale;
	bool packs;
	size_t parts; /* of a head's queries, where there are fewer heads than threads */
	size_t tasks;
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	return is_float32(node, triga_node_input_count(node));
}

static bool COLD fits(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		      const struct triga_view *view)
{
	return port == KEY || port == VALUE || fits_scattered_rows(node, port, shape, view);
}

/* Input @port as a right-hand matrix whose depth runs along @depth_axis, one of the last two. */
static struct matrix matrix_of(const struct compiler *compiler, const struct operand *operand,
			       int depth_axis)
{
	const struct triga_shape *shape = shape_of(operand);
	int column_axis = 2 * shape->rank - 3 - depth_axis;

	return (struct matrix){
		shape->dims[depth_axis],	   shape->dims[column_axis],
		operand->view.strides[depth_axis], operand->view.strides[column_axis],
		(int64_t)compiler->kernels->panel,
	};
}

static size_t score_stride(const struct attention *attention)
{
	return round_up(attention->keys.columns, attention->keys.panel);
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_attention_attrs *attrs = triga_node_attrs(step->node);
	struct attention *attention = compiler_alloc(compiler, 1, sizeof(*attention));
	const struct triga_shape *shape = shape_of(step->outputs);
	const struct operand *operands[] = {
		&step->inputs[QUERY],	&step->inputs[KEY], &step->inputs[VALUE],
		step_input(step, MASK), step->outputs,
	};
	int rank = shape->rank;
	size_t heads, tasks;

	if (!attention)
		return -ENOMEM;
	nest_push_axes(&attention->heads, shape, 0, rank - 2, operands, ARRAY_SIZE(operands));
	attention->queries.length = shape->dims[rank - 2];
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++)
		attention->queries.strides[i] = broadcast_stride(operands[i], rank, rank - 2);
	attention->keys = matrix_of(compiler, operands[KEY], rank - 1);
	attention->values = matrix_of(compiler, operands[VALUE], rank - 2);
	attention->mask_step = broadcast_stride(operands[MASK], rank, rank - 1);
	attention->scale = attrs->scale;
	attention->packs = attention->queries.length > FEW_QUERIES ||
			   attention->keys.depth_stride != 1 ||
			   attention->values.column_stride != 1;

	heads = nest_count(&attention->heads);
	tasks = tasks_for(compiler->runtime,
			  (double)triga_node_flops(step->node) / (attention->packs ? 8 : 2));
	attention->parts = min64(divide_up(min64(tasks, 2 * compiler->runtime->threads), heads),
				 divide_up(attention->queries.length, BLOCK_QUERIES));
	attention->tasks = tasks > 1 ? heads * attention->parts : 1;
	step->thread_bytes =
		(matrix_packed_floats(&attention->keys) + matrix_packed_floats(&attention->values) +
		 BLOCK_QUERIES * score_stride(attention)) *
		sizeof(float);
	step->state = attention;
	return 0;
}

static void multiply(const struct kernels *kernels, const struct rows_args *rows,
		     const struct matrix *matrix, const float *packed)
{
	matrix_multiply(kernels, rows, matrix, packed, &(struct epilogue){ 0 }, 0, matrix->columns);
}

static void score_in_place(const struct call *call, const struct rows_args *block,
			   const float *keys)
{
	const struct matrix *matrix = &((const struct attention *)call->step->state)->keys;
	struct rows_args args = { matrix->columns, matrix->depth, keys, matrix->column_stride };

	args.out_stride = 1;
	for (ptrdiff_t row = 0; row < (ptrdiff_t)block->rows; row++) {
		args.out = block->out + row * block->out_stride;
		call->kernels->dots(&args, block->in + row * block->in_stride);
	}
}

static void mix_in_place(const struct call *call, const struct rows_args *block,
			 const float *values)
{
	const struct matrix *matrix = &((const struct attention *)call->step->state)->values;
	struct blend_args sum = { .length = matrix->columns };

	for (ptrdiff_t row = 0; row < (ptrdiff_t)block->rows; row++) {
		sum.taps = 0;
		sum.out = block->out + row * block->out_stride;
		for (int64_t key = 0; key < matrix->depth; key++)
			blend_add(call->kernels, &sum, values + key * matrix->depth_stride,
				  block->in[row * block->in_stride + key]);
		blend_finish(call->kernels, &sum);
	}
}

static void attend(const struct call *call, size_t head, size_t part, float *keys)
{
	const struct attention *attention = call->step->state;
	const int64_t *strides = attention->queries.strides;
	float *values = keys + matrix_packed_floats(&attention->keys);
	float *scores = values + matrix_packed_floats(&attention->values);
	int64_t end = part_start(attention->queries.length, attention->parts, part + 1);
	ptrdiff_t stride = (ptrdiff_t)score_stride(attention);
	int64_t at[NEST_OPERANDS];

	nest_offsets(&attention->heads, head, at);
	if (attention->packs) {
		matrix_pack(&attention->keys, floats_at(call->inputs[KEY], at[KEY]), keys);
		matrix_pack(&attention->values, floats_at(call->inputs[VALUE], at[VALUE]), values);
	}
	for (int64_t row = part_start(attention->queries.length, attention->parts, part); row < end;
	     row += BLOCK_QUERIES) {
		struct row_operand mask = {
			floats_at(call_input(call, MASK), at[MASK] + row * strides[MASK]),
			strides[MASK],
			attention->mask_step,
		};
		struct rows_args block = {
			.rows = min64(BLOCK_QUERIES, end - row),
			.length = attention->keys.columns,
			.in = (const float *)call->inputs[QUERY] + at[QUERY] + row * strides[QUERY],
			.in_stride = strides[QUERY],
			.out = scores,
			.out_stride = stride,
		};

		if (attention->packs)
			multiply(call->kernels, &block, &attention->keys, keys);
		else
			score_in_place(call, &block, (const float *)call->inputs[KEY] + at[KEY]);
		block.in = scores;
		block.in_stride = stride;
		call->kernels->softmax(&block, attention->scale, mask.data ? &mask : NULL, false);
		block.out = (float *)call->outputs[0] + at[OUT] + row * strides[OUT];
		block.out_stride = strides[OUT];
		if (attention->packs)
			multiply(call->kernels, &block, &attention->values, values);
		else
			mix_in_place(call, &block, (const float *)call->inputs[VALUE] + at[VALUE]);
	}
}

static void attend_task(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct attention *attention = call->step->state;
	size_t count = nest_count(&attention->heads) * attention->parts;
	size_t end = part_start(count, attention->tasks, task + 1);

	for (size_t i = part_start(count, attention->tasks, task); i < end; i++)
		attend(call, i / attention->parts, i % attention->parts,
		       call_thread_memory(call, thread));
}

static int run(const struct call *call)
{
	const struct attention *attention = call->step->state;

	triga_pool_run(call->pool, attend_task, (void *)call, attention->tasks);
	return 0;
}

const struct cpu_op attention_op = {
	.name = "fused",
	.takes = takes,
	.fits = fits,
	.prepare = prepare,
	.run = run,
};
