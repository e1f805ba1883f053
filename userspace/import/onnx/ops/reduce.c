// SPDX-License-Identifier: MIT
/* Reductions, running sums, top-k, and the softmax family. */
#include <math.h>

#include <triga/flow.h>

#include "onnx/ops/shared.h"

/* What a Reduce op does to its input, given its axes: NULL for all, empty for none. */
struct reduction {
	struct triga_graph *graph;
	const struct triga_value *x;
	const struct triga_value *axes;
	bool keep_axes;
};

/* The @axes of @x, or all of them if the list turns out to be empty. */
static const struct triga_value *
all_if_empty(struct triga_graph *graph, const struct triga_value *x, const struct triga_value *axes)
{
	const struct triga_value *rank = emit_shape(graph, emit_shape(graph, x));
	const struct triga_value *empty = emit_with(graph, TRIGA_EQUAL, emit_shape(graph, axes), 0);
	const struct triga_value *count =
		emit_select(graph, empty, rank, emit_like(graph, rank, 0));

	return EMIT_JOIN(graph, axes, emit_positions(graph, count, 0));
}

static struct reduction read_reduction(struct onnx_node *node, int axes_input_since)
{
	struct reduction reduction = {
		.graph = node->graph,
		.x = node_input(node, 0),
		.axes = node_operand(node, "axes", 1, axes_input_since),
		.keep_axes = node_flag(node, "keepdims", true),
	};

	if (node_flag(node, "noop_with_empty_axes", false)) {
		if (!reduction.axes)
			reduction.axes = emit_axes(node->graph, 0, 0);
	} else if (reduction.axes && elements_of(reduction.axes) == TRIGA_UNKNOWN) {
		reduction.axes = all_if_empty(node->graph, reduction.x, reduction.axes);
	} else if (!elements_of(reduction.axes)) {
		reduction.axes = NULL;
	}
	return reduction;
}

static const struct triga_value *reduce(const struct reduction *reduction, enum triga_reduce kind,
					const struct triga_value *x)
{
	return emit_reduce(reduction->graph, kind, x, reduction->axes, reduction->keep_axes);
}

static const struct triga_value *lower_reduce(struct onnx_node *node)
{
	struct reduction reduction =
		read_reduction(node, node->op->kind == TRIGA_REDUCE_SUM ? 13 : 18);

	return reduce(&reduction, node->op->kind, reduction.x);
}

static const struct triga_value *lower_l1(struct onnx_node *node)
{
	struct reduction reduction = read_reduction(node, 18);

	return reduce(&reduction, TRIGA_REDUCE_SUM,
		      emit_unary(node->graph, TRIGA_ABS, reduction.x));
}

static const struct triga_value *lower_sum_square(struct onnx_node *node)
{
	struct reduction reduction = read_reduction(node, 18);
	const struct triga_value *x = reduction.x;

	return reduce(&reduction, TRIGA_REDUCE_SUM, emit_binary(node->graph, TRIGA_MUL, x, x));
}

static const struct triga_value *lower_l2(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct reduction reduction = read_reduction(node, 18);
	const struct triga_value *y =
		emit_unary(graph, TRIGA_SQUARE, emit_real(graph, reduction.x));

	y = emit_unary(graph, TRIGA_SQRT, reduce(&reduction, TRIGA_REDUCE_SUM, y));
	return emit_cast_like(graph, y, reduction.x);
}

static const struct triga_value *lower_log_sum(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct reduction reduction = read_reduction(node, 18);
	const struct triga_value *y =
		reduce(&reduction, TRIGA_REDUCE_SUM, emit_real(graph, reduction.x));

	return emit_cast_like(graph, emit_unary(graph, TRIGA_LOG, y), reduction.x);
}

static const struct triga_value *lower_log_sum_exp(struct onnx_node *node)
{
	struct reduction reduction = read_reduction(node, 18);

	return emit_log_sum_exp(node->graph, reduction.x, reduction.axes, reduction.keep_axes);
}

static const struct triga_value *lower_arg(struct onnx_node *node)
{
	struct triga_reduce_attrs attrs = {
		.kind = node->op->kind,
		.keep_axes = node_flag(node, "keepdims", true),
		.last_index = node_flag(node, "select_last_index", false),
	};
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *axis = EMIT_INTS(node->graph, node_int(node, "axis", 0));

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_REDUCE, &attrs, x, axis);
}

static const struct triga_value *lower_cumulate(struct onnx_node *node)
{
	struct triga_cumulate_attrs attrs = {
		.exclusive = node_flag(node, "exclusive", false),
		.reverse = node_flag(node, "reverse", false),
		.product = node->op->kind == TRIGA_MUL,
	};
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *axis = node_input(node, 1);

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_CUMULATE, &attrs, x, axis);
}

/* Each element holds the sum of the @distance elements up to it, and then of twice as many. */
static void double_reach(void *user, struct triga_iteration *iteration)
{
	struct onnx_node *node = user;
	struct triga_graph *graph = node->graph;
	int axis = node_int(node, "axis", 0);
	const struct triga_value *sums = iteration->carried[0], *distance = iteration->carried[1];
	const struct triga_value *length = emit_dim(graph, sums, axis);
	const struct triga_value *places = minus(graph, emit_positions(graph, length, 0), distance);
	const struct triga_value *earlier =
		extended(graph, sums, axis, EMIT_INTS(graph, 1), emit_like(graph, sums, -INFINITY));

	earlier = emit_gather(graph, earlier, axis, emit_with(graph, TRIGA_MAX, places, -1));
	sums = JOINED(graph, 0, with_axis(graph, sums, 0), with_axis(graph, earlier, 0));
	iteration->next[0] = emit_log_sum_exp(graph, sums, EMIT_INTS(graph, 0), false);
	iteration->next[1] = plus(graph, distance, distance);
	iteration->condition = below(graph, iteration->next[1], length);
}

/* No one maximum can be taken out of all the sums, so they are made in pairs. */
static const struct triga_value *lower_log_cum_sum_exp(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *initial[] = { emit_real(graph, x), EMIT_INTS(graph, 1) };
	const struct triga_value *results[ARRAY_SIZE(initial)] = { NULL };

	triga_graph_add_loop(graph,
			     TRIGA_OPTIONS(triga_loop, .initial = initial,
					   .carried_count = ARRAY_SIZE(initial),
					   .body = double_reach, .user = node, .fixed_shapes = 1),
			     results);
	return emit_cast_like(graph, results[0], x);
}

static const struct triga_value *lower_topk(struct onnx_node *node)
{
	struct triga_topk_attrs attrs = {
		.axis = node_int(node, "axis", -1),
		.smallest = !node_flag(node, "largest", true),
	};
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *k, *found[2];

	/* Without it any order will do, and so a sorted one. */
	node_skip(node, "sorted");
	k = node->opset < 10 ? EMIT_INTS(node->graph, node_count(node, "k")) : node_input(node, 1);
	triga_graph_add_node(node->graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs), TRIGA_INPUTS(x, k),
			     found);
	if (node_wants(node, 1))
		node->outputs[1] = found[1];
	return found[0];
}

static const struct triga_value *hardmax(struct onnx_node *node, const struct triga_value *x,
					 int axis)
{
	struct triga_graph *graph = node->graph;
	int rank = node_rank(node, x, 1);
	int position = node_axis(node, axis, rank);
	const struct triga_value *best =
		emit_reduce(graph, TRIGA_REDUCE_ARGMAX, x, EMIT_INTS(graph, position), true);
	const struct triga_value *all =
		emit_positions(graph, emit_dim(graph, x, position), rank - 1 - position);

	return emit_cast_like(graph, emit_binary(graph, TRIGA_EQUAL, best, all), x);
}

enum maximum {
	SOFT,
	LOG_SOFT,
	HARD
};

static const struct triga_value *maximum_along(struct onnx_node *node, const struct triga_value *x,
					       int axis)
{
	struct triga_softmax_attrs attrs = { .axis = axis, .log = node->op->kind == LOG_SOFT };

	if (node->op->kind == HARD)
		return hardmax(node, x, axis);
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_SOFTMAX, &attrs, x);
}

/* Before opset 13 these span all axes from the given one on. */
const struct triga_value *onnx_softmax(struct onnx_node *node, const struct triga_value *x,
				       int axis, int opset)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *y;

	if (rank_of(x) != TRIGA_UNKNOWN && node_axis(node, axis, rank_of(x)) == rank_of(x) - 1)
		axis = -1;
	if (opset >= 13 || axis == -1)
		return maximum_along(node, x, axis);
	y = emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, axis));
	y = maximum_along(node, y, 1);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
}

static const struct triga_value *lower_maximum(struct onnx_node *node)
{
	return onnx_softmax(node, node_input(node, 0),
			    node_int(node, "axis", node->opset < 13 ? 1 : -1), node->opset);
}

const struct onnx_op onnx_reduce_ops[] = {
	{ "ArgMax", lower_arg, TRIGA_REDUCE_ARGMAX },
	{ "ArgMin", lower_arg, TRIGA_REDUCE_ARGMIN },
	{ "CumProd", lower_cumulate, TRIGA_MUL },
	{ "CumSum", lower_cumulate, TRIGA_ADD },
	{ "Hardmax", lower_maximum, HARD },
	{ "LogCumSumExp", lower_log_cum_sum_exp },
	{ "LogSoftmax", lower_maximum, LOG_SOFT },
	{ "ReduceL1", lower_l1 },
	{ "ReduceL2", lower_l2 },
	{ "ReduceLogSum", lower_log_sum },
	{ "ReduceLogSumExp", lower_log_sum_exp },
	{ "ReduceMax", lower_reduce, TRIGA_REDUCE_MAX },
	{ "ReduceMean", lower_reduce, TRIGA_REDUCE_MEAN },
	{ "ReduceMin", lower_reduce, TRIGA_REDUCE_MIN },
	{ "ReduceProd", lower_reduce, TRIGA_REDUCE_PRODUCT },
	{ "ReduceSum", lower_reduce, TRIGA_REDUCE_SUM },
	{ "ReduceSumSquare", lower_sum_square },
	{ "Softmax", lower_maximum, SOFT },
	{ "TopK", lower_topk },
	{ 0 },
};
