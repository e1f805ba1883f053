// SPDX-License-Identifier: MIT
/* Reductions, and the normalisations that are made of them. */
#include "tflite/node.h"

#define L2_EPSILON 1e-6

enum {
	REDUCER_KEEP_AXES,
	REDUCER_FIELDS,
	REDUCER_OPTIONS = 27
};

enum {
	CUMSUM_EXCLUSIVE,
	CUMSUM_REVERSE,
	CUMSUM_FIELDS,
	CUMSUM_OPTIONS = 102
};

enum {
	SOFTMAX_BETA,
	SOFTMAX_FIELDS,
	SOFTMAX_OPTIONS = 9
};

enum {
	L2_ACTIVATION,
	L2_FIELDS,
	L2_OPTIONS = 12
};

enum {
	LRN_RADIUS,
	LRN_BIAS,
	LRN_ALPHA,
	LRN_BETA,
	LRN_FIELDS,
	LRN_OPTIONS = 13
};

static const struct triga_value *lower_reduce(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return emit_reduce(node->graph, node->op->kind, x, node_axes(node, 1, x),
			   flat_bool(node->options, REDUCER_KEEP_AXES, false));
}

static const struct triga_value *lower_arg(struct tflite_node *node)
{
	const struct triga_value *x = node_stored(node, 0);

	x = emit_reduce(node->graph, node->op->kind, x, node_axes(node, 1, x), false);
	return node_as_output(node, 0, x);
}

static const struct triga_value *lower_cumsum(struct tflite_node *node)
{
	struct triga_cumulate_attrs attrs = {
		.exclusive = flat_bool(node->options, CUMSUM_EXCLUSIVE, false),
		.reverse = flat_bool(node->options, CUMSUM_REVERSE, false),
	};
	const struct triga_value *x = node_input(node, 0);

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_CUMULATE, &attrs, x, node_input(node, 1));
}

static const struct triga_value *lower_topk(struct tflite_node *node)
{
	struct triga_topk_attrs attrs = { .axis = -1 };
	const struct triga_value *x = node_stored(node, 0), *best[2] = { NULL };

	triga_graph_add_node(node->graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs),
			     TRIGA_INPUTS(x, node_stored(node, 1)), best);
	node_give(node, 1, node_as_output(node, 1, best[1]));
	return best[0];
}

/* The kind says whether it gives logarithms, and so has no beta. */
static const struct triga_value *lower_softmax(struct tflite_node *node)
{
	struct triga_softmax_attrs attrs = { .axis = -1, .log = node->op->kind };
	float beta = flat_float(node->options, SOFTMAX_BETA, attrs.log ? 1 : 0);
	const struct triga_value *x = node_input(node, 0);

	if (beta != 1)
		x = emit_with(node->graph, TRIGA_MUL, x, beta);
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_SOFTMAX, &attrs, x);
}

static const struct triga_value *lower_l2_norm(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *norm = emit_lp_norm(graph, x, EMIT_INTS(graph, -1), 2);

	norm = emit_cast_like(graph, emit_with(graph, TRIGA_MAX, norm, L2_EPSILON), x);
	return node_activate(node, flat_byte(node->options, L2_ACTIVATION, 0),
			     emit_binary(graph, TRIGA_DIV, x, norm));
}

/* Its alpha multiplies the sum of the squares, not their mean. */
static const struct triga_value *lower_lrn(struct tflite_node *node)
{
	int32_t radius = flat_int(node->options, LRN_RADIUS, 0);
	struct lrn lrn = {
		.axis = -1,
		.beta = flat_float(node->options, LRN_BETA, 0),
		.bias = flat_float(node->options, LRN_BIAS, 0),
	};

	if (radius < 0 || radius >= INT32_MAX / 2)
		return node_invalid(node, "the radius is %d", radius);
	lrn.size = 2 * radius + 1;
	lrn.alpha = flat_float(node->options, LRN_ALPHA, 0) * (float)lrn.size;
	return emit_lrn(node->graph, node_input(node, 0), &lrn);
}

static const struct triga_value *lower_segment_sum(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return tf_segments(node->graph, TRIGA_REDUCE_SUM, x, node_input(node, 1), NULL);
}

static const struct triga_value *lower_unsorted_segments(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *ids = node_input(node, 1);

	return tf_segments(node->graph, node->op->kind, x, ids, node_input(node, 2));
}

const struct tflite_op tflite_reduce_ops[] = {
	{ "ARG_MAX", lower_arg, TRIGA_REDUCE_ARGMAX },
	{ "ARG_MIN", lower_arg, TRIGA_REDUCE_ARGMIN },
	{ "CUMSUM", lower_cumsum, OPTIONS(CUMSUM) },
	{ "L2_NORMALIZATION", lower_l2_norm, OPTIONS(L2) },
	{ "LOCAL_RESPONSE_NORMALIZATION", lower_lrn, OPTIONS(LRN) },
	{ "LOG_SOFTMAX", lower_softmax, true },
	{ "MEAN", lower_reduce, TRIGA_REDUCE_MEAN, OPTIONS(REDUCER) },
	{ "REDUCE_ALL", lower_reduce, TRIGA_REDUCE_MIN, OPTIONS(REDUCER) },
	{ "REDUCE_ANY", lower_reduce, TRIGA_REDUCE_MAX, OPTIONS(REDUCER) },
	{ "REDUCE_MAX", lower_reduce, TRIGA_REDUCE_MAX, OPTIONS(REDUCER) },
	{ "REDUCE_MIN", lower_reduce, TRIGA_REDUCE_MIN, OPTIONS(REDUCER) },
	{ "REDUCE_PROD", lower_reduce, TRIGA_REDUCE_PRODUCT, OPTIONS(REDUCER) },
	{ "SEGMENT_SUM", lower_segment_sum },
	{ "SOFTMAX", lower_softmax, false, OPTIONS(SOFTMAX) },
	{ "SUM", lower_reduce, TRIGA_REDUCE_SUM, OPTIONS(REDUCER) },
	{ "TOPK_V2", lower_topk },
	{ "UNSORTED_SEGMENT_MAX", lower_unsorted_segments, TRIGA_REDUCE_MAX },
	{ "UNSORTED_SEGMENT_MIN", lower_unsorted_segments, TRIGA_REDUCE_MIN },
	{ "UNSORTED_SEGMENT_PROD", lower_unsorted_segments, TRIGA_REDUCE_PRODUCT },
	{ "UNSORTED_SEGMENT_SUM", lower_unsorted_segments, TRIGA_REDUCE_SUM },
	{ 0 },
};
