// SPDX-License-Identifier: MIT
/* Ops that spread elements apart, and those that reduce windows of any rank. */
#include "tflite/node.h"

enum {
	HLO_PAD_BEFORE,
	HLO_PAD_AFTER,
	HLO_PAD_BETWEEN,
	HLO_PAD_FIELDS,
	HLO_PAD_OPTIONS = MORE_OPTIONS + 10
};

enum {
	HLO_WINDOW_SIZES,
	HLO_WINDOW_STRIDES,
	HLO_WINDOW_BASE_DILATIONS,
	HLO_WINDOW_DILATIONS,
	HLO_WINDOW_PADDING,
	HLO_WINDOW_BODY,
	HLO_WINDOW_FIELDS,
	HLO_WINDOW_OPTIONS = MORE_OPTIONS + 13
};

enum {
	WINDOW_FUNCTION,
	WINDOW_FIELDS,
	WINDOW_OPTIONS = MORE_OPTIONS + 20
};

struct box {
	int64_t sizes[TRIGA_MAX_RANK];
	int64_t strides[TRIGA_MAX_RANK];
	int64_t dilations[TRIGA_MAX_RANK];
};

static const struct triga_value *pad_axis(struct triga_graph *graph, const struct triga_value *x,
					  int axis, int64_t before, int64_t after,
					  const struct triga_value *value)
{
	const struct triga_value *pads = EMIT_INTS(graph, before, after);

	if (!before && !after)
		return x;
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(x, pads, value, EMIT_INTS(graph, axis)), NULL);
}

/* Put @gap times @value between neighbours along @axis. */
static const struct triga_value *dilate_axis(struct tflite_node *node, const struct triga_value *x,
					     int axis, int64_t gap, const struct triga_value *value)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *shape;

	if (gap < 0 || gap > INT32_MAX)
		return node_invalid(node, "the gap between elements is %" PRId64, gap);
	if (!gap || !x)
		return x;
	shape = emit_shape_with(graph, x, axis, EMIT_INTS(graph, -1));
	x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, axis + 1));
	x = emit_reshape(graph, TRIGA_RESHAPE_TO, pad_axis(graph, x, axis + 1, 0, gap, value),
			 shape);
	return pad_axis(graph, x, axis, 0, -gap, value);
}

static const struct triga_value *lower_dilate(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *value = emit_scalar(node->graph, node_input(node, 2));
	int rank = tf_rank(node->graph, x, 1);
	int64_t steps[TRIGA_MAX_RANK];

	if (triga_value_ints(node_input(node, 1), steps, TRIGA_MAX_RANK) != rank)
		return node_refuse(node,
				   "the dilations must be a constant, with one for each axis");
	for (int axis = 0; axis < rank; axis++)
		x = dilate_axis(node, x, axis, steps[axis] > 0 ? steps[axis] - 1 : -1, value);
	return x;
}

static const struct triga_value *lower_hlo_pad(struct tflite_node *node)
{
	struct flat_vector before = flat_vector(node->options, HLO_PAD_BEFORE, FLAT_I64);
	struct flat_vector after = flat_vector(node->options, HLO_PAD_AFTER, FLAT_I64);
	struct flat_vector between = flat_vector(node->options, HLO_PAD_BETWEEN, FLAT_I64);
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *value = emit_scalar(node->graph, node_input(node, 1));
	size_t rank = tf_rank(node->graph, x, 0);

	if (before.count != rank || after.count != rank || between.count != rank)
		return node_invalid(node, "its options need a number for each of %zu axes", rank);
	for (int axis = 0; (size_t)axis < rank; axis++) {
		x = dilate_axis(node, x, axis, flat_int_at(between, axis), value);
		x = pad_axis(node->graph, x, axis, flat_int_at(before, axis),
			     flat_int_at(after, axis), value);
	}
	return x;
}

static bool is_step(int64_t number)
{
	return number >= 1 && number <= INT32_MAX;
}

static const struct triga_value *reduce_axis(struct tflite_node *node, const struct triga_value *x,
					     const struct box *box, int axis,
					     enum triga_reduce kind)
{
	int64_t size = box->sizes[axis], stride = box->strides[axis],
		dilation = box->dilations[axis];
	struct triga_graph *graph = node->graph;

	if (!is_step(size) || !is_step(stride) || !is_step(dilation))
		return node_invalid(node, "its window is out of range on axis %d", axis);
	if (size == 1 && stride == 1)
		return x;
	x = tflite_frames(graph, x, axis, size, stride, dilation);
	return emit_reduce(graph, kind, x, EMIT_INTS(graph, axis + 1), false);
}

/* A box is reduced one axis at a time. Input 1 joins each result once. */
static const struct triga_value *reduce_boxes(struct tflite_node *node, const struct triga_value *x,
					      const struct box *box, enum triga_binary join)
{
	static const enum triga_reduce kinds[] = {
		[TRIGA_ADD] = TRIGA_REDUCE_SUM, [TRIGA_MUL] = TRIGA_REDUCE_PRODUCT,
		[TRIGA_MIN] = TRIGA_REDUCE_MIN, [TRIGA_MAX] = TRIGA_REDUCE_MAX,
		[TRIGA_AND] = TRIGA_REDUCE_MIN, [TRIGA_OR] = TRIGA_REDUCE_MAX,
	};

	if (!join || (join >= TRIGA_AND && triga_value_type(x) != TRIGA_BOOL))
		return node_refuse(node, "its function is not supported for this type");
	for (int axis = 0; axis < rank_of(x); axis++)
		x = reduce_axis(node, x, box, axis, kinds[join]);
	return emit_binary(node->graph, join, x, emit_scalar(node->graph, node_input(node, 1)));
}

static const struct triga_value *lower_window(struct tflite_node *node)
{
	static const enum triga_binary joins[] = {
		0, TRIGA_ADD, TRIGA_MUL, TRIGA_MIN, TRIGA_MAX, TRIGA_AND, TRIGA_OR,
	};
	uint32_t function = flat_int(node->options, WINDOW_FUNCTION, 0);
	const struct triga_value *x = node_input(node, 0);
	int rank = tf_rank(node->graph, x, 1);
	struct box box;

	if (triga_value_ints(node_input(node, 2), box.sizes, TRIGA_MAX_RANK) != rank ||
	    triga_value_ints(node_input(node, 3), box.strides, TRIGA_MAX_RANK) != rank ||
	    triga_value_ints(node_input(node, 4), box.dilations, TRIGA_MAX_RANK) != rank)
		return node_refuse(node, "its window must be constant, and have each axis");
	return reduce_boxes(node, x, &box, joins[function < ARRAY_SIZE(joins) ? function : 0]);
}

/* Entry @index of a field that has @count entries, or else none. */
static int64_t window_entry(struct tflite_node *node, unsigned int field, size_t index,
			    size_t count, int64_t fallback)
{
	struct flat_vector list = flat_vector(node->options, field, FLAT_I64);

	if (list.count && list.count != count)
		triga_graph_fail(node->graph, -EINVAL, "its options do not fit its input's rank");
	return list.count ? flat_int_at(list, index) : fallback;
}

static const struct triga_value *lower_hlo_window(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *first = emit_scalar(node->graph, node_input(node, 1));
	size_t rank = tf_rank(node->graph, x, 1);
	struct box box = { 0 };

	for (size_t axis = 0; axis < rank; axis++) {
		int64_t step = window_entry(node, HLO_WINDOW_BASE_DILATIONS, axis, rank, 1);
		int64_t before = window_entry(node, HLO_WINDOW_PADDING, 2 * axis, 2 * rank, 0);
		int64_t after = window_entry(node, HLO_WINDOW_PADDING, 2 * axis + 1, 2 * rank, 0);

		box.sizes[axis] = window_entry(node, HLO_WINDOW_SIZES, axis, rank, 0);
		box.strides[axis] = window_entry(node, HLO_WINDOW_STRIDES, axis, rank, 1);
		box.dilations[axis] = window_entry(node, HLO_WINDOW_DILATIONS, axis, rank, 1);
		x = dilate_axis(node, x, (int)axis, step > 0 ? step - 1 : -1, first);
		x = pad_axis(node->graph, x, (int)axis, before, after, first);
	}
	return reduce_boxes(node, x, &box, node_body(node, HLO_WINDOW_BODY));
}

const struct triga_value *tflite_frames(struct triga_graph *graph, const struct triga_value *x,
					int axis, int64_t size, int64_t stride, int64_t dilation)
{
	const struct triga_value *spare = EMIT_INTS(graph, stride - (size - 1) * dilation - 1);
	const struct triga_value *count, *starts, *taps;

	count = emit_binary(graph, TRIGA_ADD, emit_dim(graph, x, axis), spare);
	count = emit_with(graph, TRIGA_DIV, emit_with(graph, TRIGA_MAX, count, 0), (double)stride);
	starts = emit_with(graph, TRIGA_MUL, emit_positions(graph, count, 1), (double)stride);
	taps = emit_positions(graph, EMIT_INTS(graph, size), 0);
	taps = emit_with(graph, TRIGA_MUL, taps, (double)dilation);
	return emit_gather(graph, x, axis, emit_binary(graph, TRIGA_ADD, starts, taps));
}

const struct tflite_op tflite_dilation_ops[] = {
	{ "DILATE", lower_dilate, .moves = true },
	{ "REDUCE_WINDOW", lower_window, OPTIONS(WINDOW) },
	{ "STABLEHLO_PAD", lower_hlo_pad, OPTIONS(HLO_PAD), .moves = true },
	{ "STABLEHLO_REDUCE_WINDOW", lower_hlo_window, OPTIONS(HLO_WINDOW) },
	{ 0 },
};
