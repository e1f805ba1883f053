// SPDX-License-Identifier: MIT
/* Ops that make tensors out of shapes and scalars. */
#include "tflite/node.h"

enum {
	ONE_HOT_AXIS,
	ONE_HOT_FIELDS,
	ONE_HOT_OPTIONS = 61
};

enum {
	RANDOM_SEED,
	RANDOM_SECOND_SEED,
	RANDOM_FIELDS,
	RANDOM_OPTIONS = 114
};

static const struct triga_value *shape_of_input(struct tflite_node *node)
{
	return emit_dims(node->graph, node_tensor(node, 0).value, 0, TO_END);
}

static const struct triga_value *lower_shape(struct tflite_node *node)
{
	return node_as_output(node, 0, shape_of_input(node));
}

static const struct triga_value *lower_rank(struct tflite_node *node)
{
	const struct triga_value *rank = emit_dim(node->graph, shape_of_input(node), 0);

	return node_as_output(node, 0, emit_scalar(node->graph, rank));
}

static const struct triga_value *lower_broadcast_args(struct tflite_node *node)
{
	const struct triga_value *first = node_input(node, 0);

	return tf_broadcast_args(node->graph, first, node_input(node, 1));
}

static const struct triga_value *lower_zeros_like(struct tflite_node *node)
{
	const struct triga_value *zero = emit_like(node->graph, node_stored(node, 0), 0);

	return emit_broadcast(node->graph, zero, shape_of_input(node));
}

static const struct triga_value *lower_fill(struct tflite_node *node)
{
	const struct triga_value *shape = tf_list(node->graph, node_input(node, 0), "the shape");

	return emit_broadcast(node->graph, emit_scalar(node->graph, node_input(node, 1)), shape);
}

static const struct triga_value *lower_range(struct tflite_node *node)
{
	const struct triga_value *start = node_input(node, 0);
	const struct triga_value *limit = node_input(node, 1);

	return tf_range(node->graph, start, limit, node_input(node, 2));
}

static const struct triga_value *lower_one_hot(struct tflite_node *node)
{
	const struct triga_value *indices = node_input(node, 0);
	const struct triga_value *depth = node_input(node, 1);
	const struct triga_value *on = node_input(node, 2);

	return emit_one_hot(node->graph, indices, flat_int(node->options, ONE_HOT_AXIS, 0), depth,
			    on, node_input(node, 3));
}

/* The kind says whether they are normal. Seeds would promise the numbers of LiteRT's generator. */
static const struct triga_value *lower_random(struct tflite_node *node)
{
	struct triga_random_attrs attrs = { .type = TRIGA_FLOAT32, .normal = node->op->kind };

	if (flat_number(node->options, RANDOM_SEED, FLAT_I64, 0) ||
	    flat_number(node->options, RANDOM_SECOND_SEED, FLAT_I64, 0))
		return node_refuse(node, "seeds are not supported");
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_RANDOM, &attrs,
			      tf_list(node->graph, node_input(node, 0), "the shape"));
}

const struct tflite_op tflite_generator_ops[] = {
	{ "BROADCAST_ARGS", lower_broadcast_args },
	{ "FILL", lower_fill, .moves = true },
	{ "ONE_HOT", lower_one_hot, OPTIONS(ONE_HOT), .moves = true },
	{ "RANDOM_STANDARD_NORMAL", lower_random, true, OPTIONS(RANDOM) },
	{ "RANDOM_UNIFORM", lower_random, false, OPTIONS(RANDOM) },
	{ "RANGE", lower_range },
	{ "RANK", lower_rank },
	{ "SHAPE", lower_shape },
	{ "ZEROS_LIKE", lower_zeros_like },
	{ 0 },
};
