// SPDX-License-Identifier: MIT
/* Losses and scores, which a graph that was frozen whole still has beside its predictions. */
#include <math.h>

#include "tensorflow/node.h"

/* The element of each row of @x that @labels names. */
static const struct triga_value *labelled(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *labels)
{
	return tf_gather(graph, x, tf_with_rank(graph, labels, 1), 1, 1);
}

/* The kind says whether the labels are numbers of classes, or probabilities. */
static const struct triga_value *lower_cross_entropy(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_softmax_attrs attrs = { .axis = -1, .log = true };
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 2);
	const struct triga_value *labels = node_input(node, 1), *outputs[2];

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &attrs, x);
	if (node->kind) {
		outputs[0] = labelled(graph, x, labels);
		labels = emit_one_hot(graph, tf_with_rank(graph, labels, 1), 1,
				      emit_dim(graph, x, 1), emit_like(graph, x, 1),
				      emit_like(graph, x, 0));
	} else {
		outputs[0] = emit_reduce(graph, TRIGA_REDUCE_SUM,
					 emit_binary(graph, TRIGA_MUL, x, labels),
					 EMIT_INTS(graph, 1), false);
	}
	outputs[0] = emit_unary(graph, TRIGA_NEG, outputs[0]);
	outputs[1] = emit_binary(graph, TRIGA_SUB, emit_unary(graph, TRIGA_EXP, x), labels);
	return node_give(node, outputs, node_wants(node, 1) ? 2 : 1);
}

/* The kind says whether k is an input. A row that is not all finite has no best classes. */
static const struct triga_value *lower_in_top_k(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 2);
	const struct triga_value *own =
		emit_column(graph, labelled(graph, x, node_input(node, 1)), 1);
	const struct triga_value *k = node->kind ? node_list(node, 2) :
						   EMIT_INTS(graph, node_int(node, "k", 0));
	const struct triga_value *better =
		emit_cast(graph, emit_binary(graph, TRIGA_LESS, own, x), TRIGA_INT64);
	const struct triga_value *finite =
		emit_with(graph, TRIGA_LESS, emit_unary(graph, TRIGA_ABS, x), INFINITY);

	better = emit_reduce(graph, TRIGA_REDUCE_SUM, better, EMIT_INTS(graph, 1), false);
	finite = emit_reduce(graph, TRIGA_REDUCE_MIN, finite, EMIT_INTS(graph, 1), false);
	return emit_binary(graph, TRIGA_AND, finite, emit_binary(graph, TRIGA_LESS, better, k));
}

const struct op loss_ops[] = {
	{ "InTopK", lower_in_top_k, false },
	{ "InTopKV2", lower_in_top_k, true },
	{ "SoftmaxCrossEntropyWithLogits", lower_cross_entropy, false, .outputs = "loss backprop" },
	{ "SparseSoftmaxCrossEntropyWithLogits", lower_cross_entropy, true,
	  .outputs = "loss backprop" },
	{ 0 },
};
