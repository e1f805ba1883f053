// SPDX-License-Identifier: MIT
/* Reductions and rankings. */
#include "mnn/node.h"

enum reduction {
	SUM,
	ABSOLUTE_SUM,
	SQUARE_SUM,
	MEAN,
	MAXIMUM,
	MINIMUM,
	PRODUCT,
	ANY,
	ALL,
};

static const struct triga_value *lower_reduction(struct mnn_node *node)
{
	enum {
		OPERATION,
		AXES,
		FACTOR,
		KEEP
	};
	static const enum triga_reduce kinds[ALL + 1] = {
		[MEAN] = TRIGA_REDUCE_MEAN,   [MAXIMUM] = TRIGA_REDUCE_MAX,
		[MINIMUM] = TRIGA_REDUCE_MIN, [PRODUCT] = TRIGA_REDUCE_PRODUCT,
		[ANY] = TRIGA_REDUCE_MAX,     [ALL] = TRIGA_REDUCE_MIN,
	};
	struct triga_graph *graph = node->graph;
	enum reduction reduction =
		node_choice(node, node->params, OPERATION, FLAT_I8, ALL, "operation");
	const struct triga_value *x = node_input(node, 0),
				 *axes = node_list(node, 1) ?: node_ints(node, AXES);
	float factor = flat_float(node->params, FACTOR, 0);

	if (factor != 0 && factor != 1)
		return node_refuse(node, "a coefficient is not supported");
	if (reduction == ABSOLUTE_SUM || reduction == SQUARE_SUM)
		x = emit_unary(graph, reduction == ABSOLUTE_SUM ? TRIGA_ABS : TRIGA_SQUARE, x);
	if (reduction == ANY || reduction == ALL)
		x = emit_cast_like(graph, node_truth(node, x), x);
	return emit_reduce(graph, kinds[reduction], x, axes, flat_bool(node->params, KEEP, false));
}

/* What Caffe's converter writes for the largest of a whole sample. */
#define NO_AXIS 10000

/* On NC4HW4 it is Caffe's op, which keeps the axis and gives floats. */
static const struct triga_value *lower_arg_max(struct mnn_node *node)
{
	enum {
		GIVES_VALUES,
		COUNT,
		AXIS,
		THRESHOLD
	};
	struct triga_graph *graph = node->graph;
	struct triga_topk_attrs attrs = { .axis = flat_int(node->params, AXIS, 0) };
	const struct triga_value *x = node_input(node, 0), *found[2] = { 0 };

	if (node->format != MNN_NC4HW4)
		return emit_cast(graph,
				 emit_reduce(graph, node->op->kind, x, EMIT_INTS(graph, attrs.axis),
					     false),
				 TRIGA_INT32);
	if (!attrs.axis || attrs.axis == NO_AXIS || flat_int(node->params, GIVES_VALUES, 0) ||
	    flat_int(node->params, THRESHOLD, 0) || node->op->kind != TRIGA_REDUCE_ARGMAX)
		return node_refuse(
			node,
			"Caffe's form is supported only for the indices of the largest along an axis");
	triga_graph_add_node(graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs),
			     TRIGA_INPUTS(x, EMIT_INTS(graph, flat_int(node->params, COUNT, 0))),
			     found);
	return emit_cast(graph, found[1], TRIGA_FLOAT32);
}

static const struct triga_value *lower_top_k(struct mnn_node *node)
{
	enum {
		LARGEST = 2
	};
	struct triga_graph *graph = node->graph;
	struct triga_topk_attrs attrs = {
		.axis = node_constant_int(node, 2, -1),
		.smallest = !flat_bool(node->params, LARGEST, true),
	};
	const struct triga_value *found[2] = { 0 };

	triga_graph_add_node(graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs),
			     TRIGA_INPUTS(node_input(node, 0), node_list(node, 1)), found);
	if (node->output_count > 1)
		node->outputs[1] = emit_cast(graph, found[1], TRIGA_INT32);
	return found[0];
}

static const struct triga_value *lower_cum_sum(struct mnn_node *node)
{
	struct triga_cumulate_attrs attrs = { flat_bool(node->params, 0, false),
					      flat_bool(node->params, 1, false) };

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_CUMULATE, &attrs, node_input(node, 0),
			      node_list(node, 1));
}

const struct mnn_op mnn_reduce_ops[] = {
	{ "ArgMax", lower_arg_max, PARAMS_ARG_MAX, TRIGA_REDUCE_ARGMAX },
	{ "ArgMin", lower_arg_max, PARAMS_ARG_MAX, TRIGA_REDUCE_ARGMIN },
	{ "CumSum", lower_cum_sum, PARAMS_CUM_SUM },
	{ "Reduction", lower_reduction, PARAMS_REDUCTION },
	{ "TopKV2", lower_top_k, PARAMS_TOP_K },
	{ 0 },
};
