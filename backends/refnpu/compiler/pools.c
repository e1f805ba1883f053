// SPDX-License-Identifier: MIT
/* Pools, reductions and resizes, on the vector unit. */
#include "spatial.h"

static void kernel_of(const struct triga_pool_attrs *attrs, int64_t *kernel)
{
	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++)
		kernel[axis] = attrs->kernel[axis];
}

static int check_pool(const struct triga_node *node)
{
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);
	const struct triga_window *window = &attrs->window;
	int64_t kernel[TRIGA_MAX_SPATIAL];

	if (attrs->kind > TRIGA_POOL_MEAN_PADDED)
		return DECLINE("it has no engine for %s", triga_node_type(node));
	kernel_of(attrs, kernel);
	for (int axis = 0; axis < output_shape(node)->rank - 2 && axis < TRIGA_MAX_SPATIAL;
	     axis++) {
		int64_t last = (output_shape(node)->dims[axis + 1] - 1) *
				       larger(window->strides[axis], 1) +
			       (kernel[axis] - 1) * larger(window->dilations[axis], 1);

		if (attrs->kind == TRIGA_POOL_MEAN_PADDED &&
		    last >= window->before[axis] + input_shape(node, 0)->dims[axis + 1] +
				    window->after[axis])
			return DECLINE("a window reaches beyond the padding that its mean counts");
	}
	return spatial_check(node, window, kernel, 1);
}

static struct windowed pool_of(struct compiler *compiler, const struct triga_node *node)
{
	static const int functions[] = { REFNPU_POOL_MAX, REFNPU_POOL_MEAN,
					 REFNPU_POOL_MEAN_PADDED };
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);
	struct windowed op = { REFNPU_OP_POOL, functions[attrs->kind] };
	int64_t kernel[TRIGA_MAX_SPATIAL];

	kernel_of(attrs, kernel);
	op.in = spatial_ref(ref_input(compiler, node, 0));
	op.out = spatial_ref(ref_output(compiler, node, ref_type(compiler, op.in)));
	op.window = spatial_window(output_shape(node)->rank - 2, &attrs->window, kernel);
	return op;
}

static void lower_as_pool(struct compiler *compiler, const struct triga_node *node)
{
	struct windowed op = pool_of(compiler, node);

	window_lower(compiler, &op);
}

const struct lowering lower_pool = { "vector unit", sizeof(struct triga_pool_attrs), check_pool,
				     lower_as_pool };

/* 0 if it is not a positive, finite constant. */
static float divisor_of(const struct triga_node *node)
{
	double divisor = 0;

	triga_value_scalar(triga_node_input(node, TRIGA_INTEGER_POOL_DIVISOR), &divisor);
	return isfinite(divisor) && divisor > 0 ? (float)divisor : 0;
}

static int check_integer_pool(const struct triga_node *node)
{
	int16_t zero;
	int err = zero_read(triga_node_input(node, TRIGA_INTEGER_POOL_X_ZERO), &zero);

	if (!err && !divisor_of(node))
		err = DECLINE("it divides a mean only by a positive constant");
	if (!err)
		err = zero_read(triga_node_input(node, TRIGA_INTEGER_POOL_RESULT_ZERO), &zero);
	return err ? err : check_pool(node);
}

/* The vector unit sums in float32, which holds that of TRIGA_MAX_INTEGER_TAPS bytes exactly. */
static void lower_as_integer_pool(struct compiler *compiler, const struct triga_node *node)
{
	struct windowed op = pool_of(compiler, node);

	op.in_zero = zero_input(compiler, node, TRIGA_INTEGER_POOL_X_ZERO);
	op.out_zero = zero_input(compiler, node, TRIGA_INTEGER_POOL_RESULT_ZERO);
	op.divisor = divisor_of(node);
	window_lower(compiler, &op);
}

const struct lowering lower_integer_pool = { "int8 vector unit", sizeof(struct triga_pool_attrs),
					     check_integer_pool, lower_as_integer_pool };

/* Joins the axes before @first, those up to @middle, those up to @end, and the rest. */
static bool as_four_axes(struct ref *ref, int first, int middle, int end)
{
	const int bounds[] = { 0, first, middle, end, ref->shape.rank };
	struct ref result = { ref->storage, .shape.rank = REFNPU_RANK,
			      .view.offset = ref->view.offset };

	for (int axis = 0; axis < REFNPU_RANK; axis++) {
		struct ref joined = *ref;
		bool empty = bounds[axis] == bounds[axis + 1];

		if (!empty && !ref_join(&joined, bounds[axis], bounds[axis + 1]))
			return false;
		result.shape.dims[axis] = empty ? 1 : joined.shape.dims[bounds[axis]];
		result.view.strides[axis] = empty ? 0 : joined.view.strides[bounds[axis]];
	}
	*ref = result;
	return true;
}

/* By way of dense copies, where the strides forbid joining. */
void window_lower_joined(struct compiler *compiler, struct windowed op, int first, int middle,
			 int end)
{
	struct ref out = op.out, dense = { 0 };

	if (!as_four_axes(&op.in, first, middle, end)) {
		op.in = ref_dense_copy(compiler, op.in);
		as_four_axes(&op.in, first, middle, end);
	}
	if (!as_four_axes(&op.out, first, middle, end)) {
		dense = ref_new(compiler, &out.shape, ref_type(compiler, out));
		op.out = dense;
		as_four_axes(&op.out, first, middle, end);
	}
	if (op.opcode == REFNPU_OP_POOL)
		op.window = (struct refnpu_window){ { op.in.shape.dims[REFNPU_H],
						      op.in.shape.dims[REFNPU_W] },
						    { 1, 1 },
						    { 1, 1 } };
	window_lower(compiler, &op);
	if (dense.storage)
		map_copy(compiler, out, dense);
}

static int check_reduce(const struct triga_node *node)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);
	int64_t taps = triga_shape_elements(input_shape(node, 0)) /
		       triga_shape_elements(output_shape(node));

	if (attrs->kind > TRIGA_REDUCE_MAX)
		return DECLINE("it has no engine for %s", triga_node_type(node));
	return taps <= MAX_DIM ? 0 : DECLINE("it reduces at most %d elements to one", MAX_DIM);
}

/* A reduction is a pool over all of its axes, once those lie together. */
static void lower_as_reduce(struct compiler *compiler, const struct triga_node *node)
{
	static const int functions[] = { REFNPU_POOL_SUM, REFNPU_POOL_MEAN, REFNPU_POOL_MAX };
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);
	struct windowed op = { REFNPU_OP_POOL, functions[attrs->kind] };
	int rank = input_shape(node, 0)->rank, in_order[TRIGA_MAX_RANK], out_order[TRIGA_MAX_RANK];
	uint32_t axes = triga_node_axes(node);
	int end = axes ? 32 - __builtin_clz(axes) : 0, first = end - __builtin_popcount(axes);
	int kept = 0, reduced = 0;

	for (int axis = 0; axis < rank; axis++) {
		bool reduces = axes >> axis & 1;
		int place = reduces ? first + reduced++ : axis < end ? kept : axis;

		in_order[place] = axis;
		out_order[place] = reduces ? -1 : attrs->keep_axes ? axis : kept;
		kept += !reduces;
	}
	op.in = ref_pick(ref_input(compiler, node, 0), rank, in_order);
	op.out = ref_pick(ref_output(compiler, node, REFNPU_FP32), rank, out_order);
	window_lower_joined(compiler, op, first, smaller(first + 1, end), end);
}

const struct lowering lower_reduce = { "vector unit", sizeof(struct triga_reduce_attrs),
				       check_reduce, lower_as_reduce };

static float coordinate_of(const struct triga_node *node, int axis, int64_t position)
{
	double weights[TRIGA_MAX_RESIZE_TAPS], coordinate = 0;
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	unsigned int taps = triga_node_resize_taps(node, axis, position, indices, weights);

	for (unsigned int i = 0; i < taps; i++)
		coordinate += weights[i] * (double)indices[i];
	return (float)coordinate;
}

/* Even an axis whose length stays may be resampled, by a scale near 1. */
static bool is_resized(const struct triga_node *node, int axis)
{
	int64_t last = output_shape(node)->dims[axis] - 1;

	return last + 1 != input_shape(node, 0)->dims[axis] || coordinate_of(node, axis, 0) != 0 ||
	       coordinate_of(node, axis, last / 2) != (float)(last >> 1) ||
	       coordinate_of(node, axis, last) != (float)last;
}

/* The first of two neighbouring axes that hold all the resized ones, or -1. */
static int first_resized(const struct triga_node *node)
{
	int rank = output_shape(node)->rank, first = 0;

	while (first < rank - 2 && !is_resized(node, first))
		first++;
	for (int axis = first + 2; axis < rank; axis++)
		if (is_resized(node, axis))
			return -1;
	return rank < 2 ? -1 : first;
}

static int check_resize(const struct triga_node *node)
{
	const struct triga_resize_attrs *attrs = triga_node_attrs(node);
	int first = first_resized(node);

	if (attrs->mode > TRIGA_RESIZE_LINEAR)
		return DECLINE("it resizes only by nearest and linear sampling");
	if (attrs->mode == TRIGA_RESIZE_LINEAR && is_byte(input_type(node, 0)))
		return DECLINE("it resizes bytes only by nearest sampling");
	if (first < 0)
		return DECLINE("it resizes only two axes that are neighbours");
	for (int axis = first; axis < first + 2; axis++)
		if (input_shape(node, 0)->dims[axis] > MAX_RESIZE_LENGTH)
			return DECLINE("it resizes axes of up to %d elements", MAX_RESIZE_LENGTH);
	return 0;
}

static void lower_as_resize(struct compiler *compiler, const struct triga_node *node)
{
	const struct triga_resize_attrs *attrs = triga_node_attrs(node);
	struct windowed op = { REFNPU_OP_RESIZE, attrs->mode == TRIGA_RESIZE_LINEAR ?
							 REFNPU_RESIZE_LINEAR :
							 REFNPU_RESIZE_NEAREST };
	int first = first_resized(node);
	const int64_t *lengths = output_shape(node)->dims + first;
	float *coordinates = malloc((lengths[0] + lengths[1]) * sizeof(*coordinates));

	if (!coordinates) {
		out_of_memory(compiler);
		return;
	}
	for (int side = 0; side < 2; side++) {
		float *list = coordinates + side * lengths[0];

		for (int64_t i = 0; i < lengths[side]; i++)
			list[i] = coordinate_of(node, first + side, i);
		op.coordinates[side] = list;
	}
	op.in = ref_input(compiler, node, 0);
	op.out = ref_output(compiler, node, ref_type(compiler, op.in));
	window_lower_joined(compiler, op, first, first + 1, first + 2);
	free(coordinates);
}

const struct lowering lower_resize = { "vector unit", sizeof(struct triga_resize_attrs),
				       check_resize, lower_as_resize };
