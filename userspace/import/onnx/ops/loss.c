// SPDX-License-Identifier: MIT
/* The losses of classifiers. */
#include "onnx/ops/terms.h"

enum reduction {
	WEIGHTED_MEAN,
	SUM,
	NONE
};

static const struct onnx_choice reductions[] = {
	{ "mean", WEIGHTED_MEAN },
	{ "sum", SUM },
	{ "none", NONE },
	{ 0 },
};

/* For each target, whether it counts. */
static const struct triga_value *counted(struct onnx_node *node, const struct triga_value *targets)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *ignored;

	if (!node_has(node, "ignore_index"))
		return emit_binary(graph, TRIGA_EQUAL, targets, targets);
	ignored = emit_scalar(graph, EMIT_INTS(graph, node_int64(node, "ignore_index", 0)));
	return emit_unary(graph, TRIGA_NOT, emit_binary(graph, TRIGA_EQUAL, targets, ignored));
}

static const struct triga_value *loss_of(struct onnx_node *node,
					 const struct triga_value *logarithms)
{
	struct triga_gather_attrs along_classes = { .mode = TRIGA_INDEX_ELEMENTS, .axis = 1 };
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = emit_real(graph, logarithms);
	const struct triga_value *zero = emit_like(graph, x, 0);
	const struct triga_value *targets = emit_cast(graph, node_input(node, 1), TRIGA_INT64);
	const struct triga_value *weights = node_optional(node, 2);
	const struct triga_value *counts = counted(node, targets);
	enum reduction reduction = node_choice(node, "reduction", reductions);
	const struct triga_value *y;

	targets = emit_select(graph, counts, targets, emit_like(graph, targets, 0));
	if (weights)
		weights = emit_gather(graph, emit_cast_like(graph, weights, x), 0, targets);
	weights = emit_select(graph, counts, weights ?: emit_like(graph, x, 1), zero);
	targets = with_axis(graph, targets, 1);
	y = without_axis(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &along_classes, x, targets),
			 1);
	y = emit_select(graph, counts, times(graph, emit_unary(graph, TRIGA_NEG, y), weights),
			zero);
	if (reduction != NONE)
		y = emit_reduce(graph, TRIGA_REDUCE_SUM, y, NULL, false);
	if (reduction == WEIGHTED_MEAN)
		y = over(graph, y, emit_reduce(graph, TRIGA_REDUCE_SUM, weights, NULL, false));
	return emit_cast_like(graph, y, logarithms);
}

static const struct triga_value *lower_likelihood(struct onnx_node *node)
{
	return loss_of(node, node_input(node, 0));
}

static const struct triga_value *lower_cross_entropy(struct onnx_node *node)
{
	struct triga_softmax_attrs attrs = { .axis = 1, .log = true };
	const struct triga_value *logarithms =
		TRIGA_ADD_NODE(node->graph, TRIGA_OP_SOFTMAX, &attrs, node_input(node, 0));

	node_give(node, 1, logarithms);
	return loss_of(node, logarithms);
}

const struct onnx_op onnx_loss_ops[] = {
	{ "NegativeLogLikelihoodLoss", lower_likelihood },
	{ "SoftmaxCrossEntropyLoss", lower_cross_entropy },
	{ 0 },
};
