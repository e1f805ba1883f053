// SPDX-License-Identifier: MIT
/* Reduce, softmax and norm. */
#include <math.h>

#include "ops.h"
#include "rows.h"

/* An index travels as a float32. */
#define LONGEST_SEARCH (1 << 24)

static const struct {
	int kind;
	float polarity;
} reductions[] = {
	[TRIGA_REDUCE_SUM] = { ROWS_SUM, 1 },	      [TRIGA_REDUCE_MEAN] = { ROWS_SUM, 1 },
	[TRIGA_REDUCE_MAX] = { ROWS_MAX, 1 },	      [TRIGA_REDUCE_MIN] = { ROWS_MAX, -1 },
	[TRIGA_REDUCE_PRODUCT] = { ROWS_PRODUCT, 1 }, [TRIGA_REDUCE_ARGMAX] = { ROWS_FIND, 1 },
	[TRIGA_REDUCE_ARGMIN] = { ROWS_FIND, -1 },
};

static int64_t row_length(const struct triga_shape *shape, uint32_t axes)
{
	struct gpu_axes row = gpu_axes_of(shape, axes, 0, NULL, 0);

	return gpu_axes_elements(&row);
}

void gpu_reduce(struct gpu_planner *planner, const struct triga_reduce_attrs *attrs, uint32_t axes,
		const struct gpu_tensor *source, const struct gpu_tensor *result)
{
	struct gpu_row_work work = {
		.name = "reduce",
		.kind = reductions[attrs->kind].kind,
		.axes = axes,
		.tensors = { *result, *source },
		.args.polarity = reductions[attrs->kind].polarity,
		.args.factor = reductions[attrs->kind].polarity,
	};
	int64_t length = row_length(&source->shape, axes);

	if (attrs->kind == TRIGA_REDUCE_MEAN)
		work.args.factor = length ? 1 / (double)length : NAN;
	if (work.kind == ROWS_FIND)
		work.args.factor = attrs->last_index ? 1 : -1;
	for (int axis = 0, kept = 0; axis < source->shape.rank; axis++) {
		bool reduced = axes >> axis & 1;

		work.tensors[ROWS_RESULT].view.strides[axis] = reduced ? 0 :
									 result->view.strides[kept];
		kept += !reduced || attrs->keep_axes;
	}
	gpu_emit_rows(planner, &work);
}

static int check_reduce(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *source = triga_node_input(node, 0);
	int64_t length = row_length(triga_value_shape(source), triga_node_axes(node));
	enum triga_type type = triga_value_type(source);
	int kind;

	if (attrs->kind >= ARRAY_SIZE(reductions))
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this kind");
	kind = reductions[attrs->kind].kind;
	if (!gpu_is_real(type) &&
	    !(gpu_is_narrow(type) && length && (kind == ROWS_MAX || kind == ROWS_FIND)))
		return gpu_decline_type(type);
	if (type == TRIGA_BOOL && !length)
		return triga_fail(-EOPNOTSUPP, "it does not reduce an empty axis of bools");
	if (kind == ROWS_FIND && length > LONGEST_SEARCH)
		return triga_fail(-EOPNOTSUPP, "it searches at most %d elements", LONGEST_SEARCH);
	return 0;
}

static void lower_reduce(struct gpu_planner *planner, const struct triga_node *node)
{
	struct gpu_tensor source = gpu_value(planner, triga_node_input(node, 0));
	struct gpu_tensor result = gpu_output(planner, triga_node_output(node, 0));

	gpu_reduce(planner, triga_node_attrs(node), triga_node_axes(node), &source, &result);
}

static void lower_softmax(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_softmax_attrs *attrs = triga_node_attrs(node);
	struct gpu_row_work work = {
		.name = "softmax",
		.kind = ROWS_SOFTMAX,
		.axes = 1u << attrs->axis,
		.args.variant = !!attrs->log,
	};

	work.tensors[ROWS_SOURCE] = gpu_value(planner, triga_node_input(node, 0));
	work.tensors[ROWS_RESULT] = gpu_output(planner, triga_node_output(node, 0));
	gpu_emit_rows(planner, &work);
}

static void lower_norm(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_value *output = triga_node_output(node, 0);
	const struct triga_norm_attrs *attrs = triga_node_attrs(node);
	struct gpu_row_work work = {
		.name = "norm",
		.kind = ROWS_NORM,
		.axes = triga_node_axes(node),
		.args.epsilon = attrs->epsilon,
		.args.variant = !!attrs->rms,
	};

	for (int i = ROWS_SOURCE; i < ROWS_TENSORS; i++) {
		const struct triga_value *input = triga_node_input(node, i - ROWS_SOURCE);
		struct gpu_tensor tensor = gpu_value(planner, input);

		if (input)
			work.tensors[i] = gpu_broadcast(&tensor, triga_value_shape(output));
	}
	work.tensors[ROWS_RESULT] = gpu_output(planner, output);
	gpu_emit_rows(planner, &work);
}

const struct gpu_op gpu_op_reduce = { check_reduce, lower_reduce, sizeof(struct triga_reduce_attrs),
				      GPU_TYPES_ANY };

const struct gpu_op gpu_op_softmax = { NULL, lower_softmax, sizeof(struct triga_softmax_attrs) };

const struct gpu_op gpu_op_norm = { NULL, lower_norm, sizeof(struct triga_norm_attrs) };
