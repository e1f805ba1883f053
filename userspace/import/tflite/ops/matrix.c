// SPDX-License-Identifier: MIT
/*
 * Products of matrices. Where only the weights are quantised, LiteRT quantises the input as it
 * comes. Here it stays a float, so the options that say how to quantise it have no effect.
 */
#include "tflite/node.h"

enum {
	DENSE_ACTIVATION,
	DENSE_WEIGHTS_FORMAT,
	DENSE_KEEP_RANK,
	DENSE_ASYMMETRIC_INPUTS,
	DENSE_BIAS_TYPE,
	DENSE_FIELDS,
	DENSE_OPTIONS = 8
};

enum {
	MATMUL_TRANSPOSE_A,
	MATMUL_TRANSPOSE_B,
	MATMUL_ASYMMETRIC_INPUTS,
	MATMUL_FIELDS,
	MATMUL_OPTIONS = 101
};

static const struct triga_value *lower_fully_connected(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_matmul_attrs attrs = { .transpose_b = true };
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *weights = node_weights(node, 1, x);
	const struct triga_value *bias = node_bias(node, 2, 0, 1, x);
	bool keep_rank = flat_bool(node->options, DENSE_KEEP_RANK, false);
	bool vector = keep_rank && rank_of(x) == 1;

	if (!weights)
		return node_invalid(node, "it has no weights");
	if (flat_byte(node->options, DENSE_WEIGHTS_FORMAT, 0))
		return node_refuse(node, "shuffled weights are not supported");
	weights = tf_with_rank(graph, weights, 2);
	if (vector || (!keep_rank && (rank_of(x) != 2 || dim_of(x, 1) != dim_of(weights, 1)))) {
		const struct triga_value *depth = emit_dim(graph, weights, 1);

		x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
				 EMIT_JOIN(graph, EMIT_INTS(graph, vector ? 1 : -1), depth));
	}
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, x, weights, bias);
	x = node_activate(node, flat_byte(node->options, DENSE_ACTIVATION, 0), x);
	return vector ? triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1)) : x;
}

static const struct triga_value *lower_batch_matmul(struct tflite_node *node)
{
	bool exact = tensor_type(node->scope, node_output_declaration(node, 0)) == TRIGA_INT32;
	const struct triga_value *a, *b;

	if (exact && tensor_is_quantised(node->scope, node_input_declaration(node, 0)))
		return node_refuse(node, "an int32 product of quantised inputs is not supported");
	a = node_input(node, 0);
	b = node_input(node, 1);
	if (exact) {
		a = node_as_output(node, 0, a);
		b = node_as_output(node, 0, b);
	}
	return tf_matmul(node->graph, a, b, flat_bool(node->options, MATMUL_TRANSPOSE_A, false),
			 flat_bool(node->options, MATMUL_TRANSPOSE_B, false));
}

static const struct triga_value *lower_diagonal(struct tflite_node *node)
{
	return tf_set_diagonal(node->graph, NULL, node_input(node, 0));
}

static const struct triga_value *lower_set_diagonal(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return tf_set_diagonal(node->graph, x, node_input(node, 1));
}

const struct tflite_op tflite_matrix_ops[] = {
	{ "BATCH_MATMUL", lower_batch_matmul, OPTIONS(MATMUL) },
	{ "FULLY_CONNECTED", lower_fully_connected, OPTIONS(DENSE) },
	{ "MATRIX_DIAG", lower_diagonal, .moves = true },
	{ "MATRIX_SET_DIAG", lower_set_diagonal, .moves = true },
	{ 0 },
};
