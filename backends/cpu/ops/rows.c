// SPDX-License-Identifier: MIT
/* Operators that hand rows to a kernel: unary, binary, softmax, norm and reduce. */
#include "ops.h"

/* Indices into the strides of a sweep's axes. */
enum {
	OUT,
	FIRST,
	SECOND,
	THIRD,
	OPERANDS
};

/* The work per element, where a copy is 1. */
#define CHEAP 1
#define DEAR 4

/* Rows shorter than this, such as an image's pixels, are joined so many at a time. */
#define JOINED_ROWS 16

static bool is_contiguous(const struct axis *axis)
{
	for (int i = FIRST; i < OPERANDS; i++) {
		if (axis->strides[i] != 0 && axis->strides[i] != 1)
			return false;
	}
	return axis->strides[OUT] == 1;
}

/* Push axes @first to @end of the output, for the step's output and first inputs. */
static void push_axes(struct nest *nest, const struct step *step, int first, int end)
{
	const struct operand *operands[OPERANDS] = {
		step->outputs,
		step_input(step, 0),
		step_input(step, 1),
		step_input(step, 2),
	};

	nest_push_axes(nest, shape_of(step->outputs), first, end, operands, OPERANDS);
}

static struct rows_args rows_of(const struct call *call, const struct sweep_block *block)
{
	return (struct rows_args){
		.rows = block->rows,
		.length = block->length,
		.in = (const float *)call->inputs[0] + block->offsets[FIRST],
		.in_stride = block->sweep->rows.strides[FIRST],
		.out = (float *)call->outputs[0] + block->offsets[OUT],
		.out_stride = block->sweep->rows.strides[OUT],
	};
}

static struct row_operand operand_of(const struct call *call, const struct sweep_block *block,
				     int which)
{
	return (struct row_operand){
		.data = floats_at(call_input(call, which - FIRST), block->offsets[which]),
		.stride = block->sweep->rows.strides[which],
		.step = block->sweep->along.strides[which],
	};
}

/* The sweep of the axes from @first on. */
static void plan_elements(struct sweep *sweep, const struct compiler *compiler,
			  const struct step *step, int first)
{
	bool is_unary = step->input_count == 1;

	push_axes(&sweep->outer, step, first, shape_of(step->outputs)->rank);
	sweep->along = nest_pop(&sweep->outer);
	if (is_contiguous(&sweep->along) && (!is_unary || sweep->along.strides[FIRST])) {
		sweep->rows = nest_pop(&sweep->outer);
	} else {
		sweep->rows = sweep->along;
		sweep->along = (struct axis){ .length = 1 };
	}
	sweep_plan(sweep, compiler->runtime, is_unary ? DEAR : CHEAP, 0);
}

/* Images have a second sweep, of one row. */
static int COLD elementwise_prepare(struct compiler *compiler, struct step *step)
{
	bool is_image = shape_of(step->outputs)->rank == 4;
	struct sweep *sweeps = compiler_alloc(compiler, 1 + is_image, sizeof(*sweeps));

	if (!sweeps)
		return -ENOMEM;
	plan_elements(sweeps, compiler, step, 0);
	if (is_image) {
		plan_elements(&sweeps[1], compiler, step, 2);
		sweeps[1].tasks = 1;
	}
	step->state = sweeps;
	return 0;
}

static bool COLD elementwise_banding(const struct step *step, struct banding *banding)
{
	return true;
}

static int64_t row_offset(const struct operand *operand, int64_t image, int64_t y)
{
	return image * broadcast_stride(operand, 4, 0) + y * broadcast_stride(operand, 4, 1);
}

static void sweep_band(const struct call *call, int64_t image, int64_t first, int64_t end,
		       sweep_fn visit)
{
	const struct step *step = call->step;
	struct call row = *call;
	const void *inputs[2];
	void *output;

	row.inputs = inputs;
	row.outputs = &output;
	for (int64_t y = first; y < end; y++) {
		for (size_t i = 0; i < step->input_count; i++)
			inputs[i] =
				floats_at(call->inputs[i], row_offset(&step->inputs[i], image, y));
		output = (float *)call->outputs[0] + row_offset(step->outputs, image, y);
		sweep_run((const struct sweep *)step->state + 1, &row, visit,
			  triga_node_attrs(step->node));
	}
}

static bool COLD unary_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_unary_attrs *attrs = triga_node_attrs(node);

	return is_float32(node, 1) && attrs->kind < TRIGA_NOT;
}

static void unary_block(const struct call *call, const void *attrs, const struct sweep_block *block)
{
	struct rows_args args = rows_of(call, block);

	call->kernels->unary(&args, attrs);
}

static int unary_run(const struct call *call)
{
	sweep_run(call->step->state, call, unary_block, triga_node_attrs(call->step->node));
	return 0;
}

static void unary_band(const struct call *call, int64_t image, int64_t first, int64_t end)
{
	sweep_band(call, image, first, end, unary_block);
}

const struct cpu_op unary_op = {
	.name = "vector",
	.takes = unary_takes,
	.fits = fits_scattered_rows,
	.overwrites = 1 << 0,
	.prepare = elementwise_prepare,
	.run = unary_run,
	.banding = elementwise_banding,
	.run_band = unary_band,
};

static bool COLD binary_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_binary_attrs *attrs = triga_node_attrs(node);

	return is_float32(node, 2) && attrs->kind <= TRIGA_PRELU;
}

static bool has_no_gaps(const struct row_operand *operand, const struct rows_args *args)
{
	return operand->step == 1 && operand->stride == (ptrdiff_t)args->length;
}

/* Take as much off @args as makes joined rows, if one operand is dense and the other one row. */
static void run_joined(const struct call *call, enum triga_binary kind, struct rows_args *args,
		       struct row_operand *a, struct row_operand *b)
{
	struct row_operand *dense = has_no_gaps(a, args) ? a : b, *row = dense == a ? b : a;
	struct row_operand joined[2];
	float tiled[JOINED_ROWS * JOINED_ROWS];
	struct rows_args all = *args;

	if (!has_no_gaps(dense, args) || !row->data || row->stride || row->step != 1 ||
	    args->out_stride != (ptrdiff_t)args->length)
		return;
	all.rows /= JOINED_ROWS;
	all.length *= JOINED_ROWS;
	all.out_stride = (ptrdiff_t)all.length;
	for (size_t i = 0; i < all.length; i++)
		tiled[i] = i < args->length ? row->data[i] : tiled[i - args->length];
	joined[dense == b] =
		(struct row_operand){ .data = dense->data, .stride = all.out_stride, .step = 1 };
	joined[dense == a] = (struct row_operand){ .data = tiled, .step = 1 };
	call->kernels->binary(&all, kind, &joined[0], &joined[1]);
	args->rows %= JOINED_ROWS;
	args->out += all.rows * all.length;
	dense->data += all.rows * all.length;
}

static void binary_block(const struct call *call, const void *user, const struct sweep_block *block)
{
	struct row_operand a = operand_of(call, block, FIRST), b = operand_of(call, block, SECOND);
	const struct triga_binary_attrs *attrs = user;
	struct rows_args args = rows_of(call, block);

	if (args.length < JOINED_ROWS && args.rows >= JOINED_ROWS)
		run_joined(call, attrs->kind, &args, &a, &b);
	call->kernels->binary(&args, attrs->kind, &a, &b);
}

static int binary_run(const struct call *call)
{
	sweep_run(call->step->state, call, binary_block, triga_node_attrs(call->step->node));
	return 0;
}

static void binary_band(const struct call *call, int64_t image, int64_t first, int64_t end)
{
	sweep_band(call, image, first, end, binary_block);
}

const struct cpu_op binary_op = {
	.name = "vector",
	.takes = binary_takes,
	.fits = fits_broadcast_rows,
	.overwrites = 1 << 0 | 1 << 1,
	.prepare = elementwise_prepare,
	.run = binary_run,
	.banding = elementwise_banding,
	.run_band = binary_band,
};

/* Sweep the rows that the last @spanned axes make up. */
static int COLD spanning_prepare(struct compiler *compiler, struct step *step, int spanned)
{
	struct sweep *sweep = compiler_alloc(compiler, 1, sizeof(*sweep));
	int rank = shape_of(step->outputs)->rank;
	struct nest span = { 0 };

	if (!sweep)
		return -ENOMEM;
	push_axes(&span, step, rank - spanned, rank);
	push_axes(&sweep->outer, step, 0, rank - spanned);
	sweep->along = nest_pop(&span);
	sweep->rows = nest_pop(&sweep->outer);
	sweep_plan(sweep, compiler->runtime, DEAR, SWEEP_WHOLE_ROWS);
	step->state = sweep;
	return 0;
}

static bool COLD softmax_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_softmax_attrs *attrs = triga_node_attrs(node);

	return is_float32(node, 1) && attrs->axis == output_shape(node)->rank - 1;
}

static int COLD softmax_prepare(struct compiler *compiler, struct step *step)
{
	return spanning_prepare(compiler, step, 1);
}

static void softmax_block(const struct call *call, const void *user,
			  const struct sweep_block *block)
{
	const struct triga_softmax_attrs *attrs = user;
	struct rows_args args = rows_of(call, block);

	call->kernels->softmax(&args, 1, NULL, attrs->log);
}

static int softmax_run(const struct call *call)
{
	sweep_run(call->step->state, call, softmax_block, triga_node_attrs(call->step->node));
	return 0;
}

const struct cpu_op softmax_op = {
	.name = "vector",
	.takes = softmax_takes,
	.fits = fits_scattered_rows,
	.overwrites = 1 << 0,
	.prepare = softmax_prepare,
	.run = softmax_run,
};

static int norm_span(const struct triga_node *node)
{
	return __builtin_popcount(triga_node_axes(node));
}

/* The product of the last @count dimensions. */
static int64_t last_elements(const struct triga_shape *shape, int count)
{
	int64_t elements = 1;

	for (int axis = shape->rank - 1; axis >= 0 && count; axis--, count--)
		elements *= shape->dims[axis];
	return elements;
}

/* Over the last axes, with a scale and a bias that each cover a row or are one number for it. */
static bool COLD norm_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_norm_attrs *attrs = triga_node_attrs(node);
	int span = norm_span(node);

	for (size_t i = 1; i < triga_node_input_count(node); i++) {
		int64_t covered = last_elements(input_shape(node, i), span);

		if (covered != 1 && covered != last_elements(output_shape(node), span))
			return false;
	}
	return is_float32(node, 3) && attrs->axes == (1u << span) - 1;
}

static bool COLD norm_fits(const struct triga_node *node, size_t port,
			   const struct triga_shape *shape, const struct triga_view *view)
{
	return norm_span(node) == 1 && fits_scattered_rows(node, port, shape, view);
}

static int COLD norm_prepare(struct compiler *compiler, struct step *step)
{
	return spanning_prepare(compiler, step, norm_span(step->node));
}

static void norm_block(const struct call *call, const void *attrs, const struct sweep_block *block)
{
	struct row_operand scale = operand_of(call, block, SECOND);
	struct row_operand bias = operand_of(call, block, THIRD);
	struct rows_args args = rows_of(call, block);

	call->kernels->norm(&args, attrs, &scale, &bias);
}

static int norm_run(const struct call *call)
{
	sweep_run(call->step->state, call, norm_block, triga_node_attrs(call->step->node));
	return 0;
}

const struct cpu_op norm_op = {
	.name = "vector",
	.takes = norm_takes,
	.fits = norm_fits,
	.overwrites = 1 << 0,
	.prepare = norm_prepare,
	.run = norm_run,
};

/* A dense tensor as [outer, taps, inner], reduced over the taps. */
struct reduction {
	struct sweep sweep;
	int64_t outer;
	int64_t taps;
	int64_t inner;
	enum triga_reduce kind;
	float scale;
};

static bool read_reduction(const struct triga_node *node, struct reduction *reduction)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);
	const struct triga_shape *shape = input_shape(node, 0);
	uint32_t axes = triga_node_axes(node);

	*reduction = (struct reduction){ .outer = 1, .taps = 1, .inner = 1, .kind = attrs->kind };
	for (int axis = 0; axis < shape->rank; axis++) {
		bool reduced = axes >> axis & 1;

		if (reduced && reduction->inner > 1 && shape->dims[axis] > 1)
			return false;
		if (reduced)
			reduction->taps *= shape->dims[axis];
		else if (reduction->taps > 1)
			reduction->inner *= shape->dims[axis];
		else
			reduction->outer *= shape->dims[axis];
	}
	reduction->scale = attrs->kind == TRIGA_REDUCE_MEAN ? 1 / (float)reduction->taps : 1;
	return attrs->kind <= TRIGA_REDUCE_MIN;
}

static bool COLD reduce_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	struct reduction reduction;

	return is_float32(node, 1) && read_reduction(node, &reduction);
}

static int COLD reduce_prepare(struct compiler *compiler, struct step *step)
{
	struct reduction *reduction = compiler_alloc(compiler, 1, sizeof(*reduction));
	struct sweep *sweep;

	if (!reduction)
		return -ENOMEM;
	read_reduction(step->node, reduction);
	sweep = &reduction->sweep;
	sweep->rows = (struct axis){ reduction->outer,
				     { reduction->inner, reduction->taps * reduction->inner } };
	sweep->along = (struct axis){ reduction->inner, { 1, 1 } };
	sweep_plan(sweep, compiler->runtime, reduction->taps, 0);
	step->state = reduction;
	return 0;
}

static void reduce_block(const struct call *call, const void *user, const struct sweep_block *block)
{
	const struct reduction *reduction = user;
	struct rows_args args = rows_of(call, block);

	if (reduction->inner > 1) {
		call->kernels->reduce_across(&args, reduction->kind, reduction->taps,
					     reduction->inner, reduction->scale);
	} else {
		args.length = reduction->taps;
		call->kernels->reduce_within(&args, reduction->kind, reduction->scale);
	}
}

static int reduce_run(const struct call *call)
{
	const struct reduction *reduction = call->step->state;

	sweep_run(&reduction->sweep, call, reduce_block, reduction);
	return 0;
}

const struct cpu_op reduce_op = {
	.name = "vector",
	.takes = reduce_takes,
	.prepare = reduce_prepare,
	.run = reduce_run,
};
