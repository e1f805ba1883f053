// SPDX-License-Identifier: MIT
/* Normalisations, and the scales and biases that are left of them. */
#include "tnn/net.h"

#define DEFAULT_EPSILON 1e-5f

/* Converters have folded the statistics into a scale and a bias. */
static const struct triga_value *lower_batch_norm(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);

	x = nchw_apply(layer->graph, TRIGA_MUL, x, layer_weights(layer, 0));
	return nchw_apply(layer->graph, TRIGA_ADD, x, layer_optional_weights(layer, 1));
}

/* The resource tells again whether there is a bias. */
static const struct triga_value *lower_scale(struct tnn_layer *layer)
{
	param_only(layer, "the axis", 1);
	param_only(layer, "the number of axes", 1);
	param_flag(layer, "bias_term", false);
	return lower_batch_norm(layer);
}

static const struct triga_value *lower_bias(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);

	return nchw_apply(layer->graph, TRIGA_ADD, x, layer_weights(layer, 0));
}

/* The first parameter repeats the number of channels. */
static const struct triga_value *lower_instance_norm(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *scale = nchw_channels(graph, x, layer_weights(layer, 0));
	const struct triga_value *bias = layer_optional_weights(layer, 1);
	struct triga_norm_attrs attrs = { .axes = (1u << (checked_rank(graph, x, 3) - 2)) - 1 };

	param_int(layer, 0);
	attrs.epsilon = param_float(layer, DEFAULT_EPSILON);
	if (bias)
		bias = nchw_channels(graph, x, bias);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
}

/* As in TNN, the scale's rank overrules the first parameter, which is the number of axes. */
static const struct triga_value *lower_layer_norm(struct tnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *scale = layer_input(layer, 1);
	const struct triga_value *bias = layer_input(layer, 2);
	struct triga_norm_attrs attrs = { .axes = (1u << checked_rank(layer->graph, scale, 1)) -
						  1 };

	param_int(layer, 0);
	attrs.epsilon = param_float(layer, DEFAULT_EPSILON);
	return TRIGA_ADD_NODE(layer->graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
}

static const struct triga_value *lower_group_norm(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *given[2];
	int32_t groups = param_size(layer, "the number of groups", 0);

	for (size_t i = 0; i < 2; i++)
		given[i] =
			triga_graph_add_reshape(graph, layer_input(layer, i + 1), TRIGA_SHAPE(-1));
	return emit_group_norm(graph, x, groups, given[0], given[1],
			       param_float(layer, DEFAULT_EPSILON));
}

static const struct triga_value *lower_lrn(struct tnn_layer *layer)
{
	struct lrn lrn = { .axis = 1 };

	lrn.alpha = param_float(layer, 0);
	lrn.beta = param_float(layer, 0);
	lrn.bias = param_float(layer, 0);
	lrn.size = param_size(layer, "the size", 0);
	if (lrn.size % 2 == 0)
		return layer_refuse(layer, "an even size is not supported");
	return emit_lrn(layer->graph, layer_input(layer, 0), &lrn);
}

/* The extreme values of p stand for the maximum and the minimum. There is no scale to share. */
static const struct triga_value *lower_normalize(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *axis = EMIT_INTS(graph, 1), *norm;
	float epsilon;
	int32_t p;

	param_only(layer, "across_spatial", 0);
	epsilon = param_float(layer, 1e-12f);
	param_flag(layer, "channel_shared", true);
	param_only(layer, "the axis", 1);
	p = param_int(layer, 2);
	if (p == 1 || p == 2)
		norm = emit_lp_norm(graph, x, axis, p);
	else if (p == INT32_MAX || p == INT32_MIN)
		norm = emit_reduce(graph, p > 0 ? TRIGA_REDUCE_MAX : TRIGA_REDUCE_MIN, x, axis,
				   true);
	else
		return layer_refuse(layer, "a p of %d is not supported", p);
	if (p == 2)
		norm = emit_with(graph, TRIGA_MAX, norm, epsilon);
	return emit_binary(graph, TRIGA_DIV, x, norm);
}

static const struct triga_value *lower_softmax(struct tnn_layer *layer)
{
	struct triga_softmax_attrs attrs = { .axis = param_int(layer, 1), .log = layer->op->kind };
	const struct triga_value *x = layer_input(layer, 0);

	return TRIGA_ADD_NODE(layer->graph, TRIGA_OP_SOFTMAX, &attrs, x);
}

const struct tnn_op tnn_norm_ops[] = {
	{ "BatchNormCxx", lower_batch_norm, 0, RESOURCE_TWO },
	{ "BatchNormalization", lower_batch_norm, 0, RESOURCE_TWO },
	{ "BiasAdd", lower_bias, 0, RESOURCE_ONE },
	{ "GroupNorm", lower_group_norm },
	{ "InstBatchNormCxx", lower_instance_norm, 0, RESOURCE_TWO },
	{ "LRN", lower_lrn },
	{ "LayerNorm", lower_layer_norm },
	{ "LogSoftmax", lower_softmax, true },
	{ "Normalize", lower_normalize },
	{ "Scale", lower_scale, 0, RESOURCE_FILTER },
	{ "Softmax", lower_softmax },
	{ "SoftmaxCaffe", lower_softmax },
	{ 0 },
};
