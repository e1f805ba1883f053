// SPDX-License-Identifier: MIT
/* Products and normalisations. */
#include <stdlib.h>

#include "tensorflow/node.h"

static const struct triga_value *lower_matmul(struct node *node)
{
	const struct triga_value *a = tf_with_rank(node->graph, node_input(node, 0), 2);
	const struct triga_value *b = tf_with_rank(node->graph, node_input(node, 1), 2);

	node_skip(node, "grad_a grad_b");
	return tf_matmul(node->graph, a, b, node_flag(node, "transpose_a", false),
			 node_flag(node, "transpose_b", false));
}

static const struct triga_value *lower_fused_matmul(struct node *node)
{
	return node_apply_fused(node, lower_matmul(node), 0);
}

/* The kind says whether the result has a type of its own. */
static const struct triga_value *lower_batch_matmul(struct node *node)
{
	const struct triga_value *a = node_input(node, 0), *b = node_input(node, 1);

	node_skip(node, "grad_x grad_y");
	if (node->kind) {
		a = emit_cast(node->graph, a, node_type(node, "Tout", 0));
		b = emit_cast_like(node->graph, b, a);
	}
	return tf_matmul(node->graph, a, b, node_flag(node, "adj_x", false),
			 node_flag(node, "adj_y", false));
}

static const struct triga_value *lower_einsum(struct node *node)
{
	struct wire_span equation = node_bytes(node, "equation", VALUE_STRING);
	const struct triga_value **operands = node_inputs(node, 0, node->input_count);
	const struct triga_value *y = NULL;

	if (!equation.data)
		triga_graph_fail(node->graph, -EINVAL, "attribute \"equation\" is missing");
	else if (operands)
		y = emit_einsum(node->graph, (const char *)equation.data, equation.bytes, operands,
				node->input_count);
	free(operands);
	return y;
}

static const struct triga_value *lower_bias(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *bias = tf_with_rank(node->graph, node_input(node, 1), 1);

	if (node_channels_first(node))
		bias = emit_column(node->graph, bias, tf_rank(node->graph, x, 2) - 2);
	return emit_binary(node->graph, TRIGA_ADD, x, bias);
}

static const struct triga_value *lower_softmax(struct node *node)
{
	struct triga_softmax_attrs attrs = { .axis = -1, .log = node->kind };

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_SOFTMAX, &attrs, node_input(node, 0));
}

static const struct triga_value *lower_lrn(struct node *node)
{
	int32_t radius = node_int(node, "depth_radius", 5);
	struct lrn lrn = {
		.axis = 3,
		.alpha = node_float(node, "alpha", 1),
		.beta = node_float(node, "beta", 0.5f),
		.bias = node_float(node, "bias", 1),
	};

	if (radius < 0 || radius >= INT32_MAX / 2)
		return node_invalid(node, "its radius is %d", radius);
	lrn.size = 2 * radius + 1;
	lrn.alpha *= (float)lrn.size;
	return emit_lrn(node->graph, tf_with_rank(node->graph, node_input(node, 0), 4), &lrn);
}

static const struct triga_value *lower_global_norm(struct node *node)
{
	struct batch_norm norm = {
		.mean = node_input(node, 1),
		.variance = node_input(node, 2),
		.bias = node_input(node, 3),
		.scale = node_input(node, 4),
		.epsilon = node_float(node, "variance_epsilon", 0),
	};

	if (!node_flag(node, "scale_after_normalization", false))
		norm.scale = NULL;
	return emit_batch_norm(node->graph, node_input(node, 0), &norm);
}

/* @factor of the way from the running statistic @old to the batch's. */
static const struct triga_value *update(struct triga_graph *graph, const struct triga_value *old,
					const struct triga_value *batch, float factor)
{
	batch = triga_graph_add_reshape(graph, batch, TRIGA_SHAPE(-1));
	if (factor == 1)
		return batch;
	old = emit_with(graph, TRIGA_MUL, old, 1 - factor);
	return emit_binary(graph, TRIGA_ADD, old, emit_with(graph, TRIGA_MUL, batch, factor));
}

/* The variance that it gives is the unbiased one. */
static void give_statistics(struct triga_graph *graph, const struct triga_value *x, int channel,
			    float factor, const struct triga_value **outputs)
{
	const struct triga_value *axes = EMIT_JOIN(graph, emit_axes(graph, 0, channel),
						   emit_axes(graph, channel + 1, rank_of(x)));
	const struct triga_value *mean = emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true);
	const struct triga_value *variance = emit_variance(graph, x, mean, axes);
	const struct triga_value *count = emit_gather(graph, emit_shape(graph, x), 0, axes);

	count = emit_cast_like(graph, emit_reduce(graph, TRIGA_REDUCE_PRODUCT, count, NULL, false),
			       x);
	variance = emit_binary(graph, TRIGA_MUL, variance, count);
	count = emit_with(graph, TRIGA_MAX, emit_with(graph, TRIGA_SUB, count, 1), 1);
	variance = emit_binary(graph, TRIGA_DIV, variance, count);
	outputs[1] = update(graph, outputs[1], mean, factor);
	outputs[2] = update(graph, outputs[2], variance, factor);
}

/* Keras writes a layer normalisation in training mode, so inference needs that too. */
static const struct triga_value *lower_batch_norm(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct wire_span format = node_bytes(node, "data_format", VALUE_STRING);
	int rank = format.bytes == 5 || rank_of(node_input(node, 0)) == 5 ? 5 : 4;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), rank);
	float factor = node_float(node, "exponential_avg_factor", 1);
	struct batch_norm norm = {
		node_input(node, 1),
		node_input(node, 2),
		node_input(node, 3),
		node_input(node, 4),
		node_float(node, "epsilon", 1e-4f),
		node_channels_first(node) ? rank - 2 : 0,
	};
	struct triga_norm_attrs attrs = { ((1u << rank) - 1) & ~(1u << norm.trailing),
					  .epsilon = norm.epsilon };
	const struct triga_value *outputs[3] = { NULL, norm.mean, norm.variance };
	bool statistics = node_wants(node, 1) || node_wants(node, 2);
	const struct triga_value *wide;

	if (!node_flag(node, "is_training", true)) {
		outputs[0] = emit_batch_norm(graph, x, &norm);
		return node_give(node, outputs, statistics ? 3 : 1);
	}
	wide = emit_cast_like(graph, x, norm.scale);
	outputs[0] = TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, wide,
				    emit_column(graph, norm.scale, norm.trailing),
				    emit_column(graph, norm.bias, norm.trailing));
	outputs[0] = emit_cast_like(graph, outputs[0], x);
	if (statistics)
		give_statistics(graph, wide, rank - 1 - norm.trailing, factor, outputs);
	return node_give(node, outputs, statistics ? 3 : 1);
}

#define NORM_OUTPUTS "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"

const struct op layer_ops[] = {
	{ "BatchMatMul", lower_batch_matmul, false },
	{ "BatchMatMulV2", lower_batch_matmul, false },
	{ "BatchMatMulV3", lower_batch_matmul, true },
	{ "BatchNormWithGlobalNormalization", lower_global_norm },
	{ "BiasAdd", lower_bias },
	{ "BiasAddV1", lower_bias },
	{ "Einsum", lower_einsum },
	{ "FusedBatchNorm", lower_batch_norm, .outputs = NORM_OUTPUTS },
	{ "FusedBatchNormV2", lower_batch_norm, .outputs = NORM_OUTPUTS },
	{ "FusedBatchNormV3", lower_batch_norm, .outputs = NORM_OUTPUTS },
	{ "LRN", lower_lrn },
	{ "LogSoftmax", lower_softmax, true },
	{ "MatMul", lower_matmul },
	{ "Softmax", lower_softmax, false },
	{ "_FusedMatMul", lower_fused_matmul },
	{ 0 },
};
