// SPDX-License-Identifier: MIT
/* Normalisations. */
#include "onnx/node.h"

#define DEFAULT_EPSILON 1e-5f

/* The mask of a norm over the last @count axes. */
static uint32_t last_axes(int count)
{
	return (1u << count) - 1;
}

/* Input @index, which has a number for each of @count channels or groups. */
static const struct triga_value *per_channel(struct onnx_node *node, size_t index, int64_t count)
{
	const struct triga_value *input = node_input_of_rank(node, index, 1);
	int64_t length = dim_of(input, 0);

	if (dims_differ(length, count))
		return node_invalid(node, "\"%.600s\" has %" PRId64 " values, but needs %" PRId64,
				    triga_value_name(input), length, count);
	return input;
}

/* The running statistic @old, after a batch whose own is @now. */
static const struct triga_value *running(struct triga_graph *graph, const struct triga_value *old,
					 const struct triga_value *now, double momentum)
{
	const struct triga_value *kept =
		emit_with(graph, TRIGA_MUL, emit_cast_like(graph, old, now), momentum);

	now = emit_with(graph, TRIGA_MUL, now, 1 - momentum);
	return emit_cast_like(graph, emit_binary(graph, TRIGA_ADD, kept, now), old);
}

/* Put the statistics of the batch @x in the place of the running ones. */
static void train(struct onnx_node *node, const struct triga_value *x, struct batch_norm *norm)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *batch = EMIT_INTS(graph, 0);
	const struct triga_value *axes =
		EMIT_JOIN(graph, batch, emit_axes(graph, 2, 2 + norm->trailing));
	const struct triga_value *real = emit_real(graph, x);
	const struct triga_value *mean = emit_reduce(graph, TRIGA_REDUCE_MEAN, real, axes, true);
	const struct triga_value *variance = emit_variance(graph, real, mean, axes);
	float momentum = node_float(node, "momentum", 0.9f);

	mean = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, mean, axes);
	variance = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, variance, axes);
	node_give(node, 1, running(graph, norm->mean, mean, momentum));
	node_give(node, 2, running(graph, norm->variance, variance, momentum));
	if (node->opset < 14)
		node_give(node, 3, emit_cast_like(graph, mean, x));
	norm->mean = mean;
	norm->variance = variance;
}

static const struct triga_value *lower_batch_norm(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *given[4];
	/* Without "spatial" the parameters have the shape of one sample. */
	bool spatial = node->opset >= 9 || node_flag(node, "spatial", true);
	struct batch_norm norm;

	for (size_t i = 0; i < ARRAY_SIZE(given); i++)
		given[i] = spatial ? per_channel(node, i + 1, dim_of(x, 1)) :
				     node_input(node, i + 1);
	norm = (struct batch_norm){
		.scale = given[0],
		.bias = given[1],
		.mean = given[2],
		.variance = given[3],
		.epsilon = node_float(node, "epsilon", DEFAULT_EPSILON),
		.trailing = spatial ? node_rank(node, x, 1) - 2 : 0,
	};
	node_skip(node, "momentum");
	if (node->opset < 14 ? node_wants(node, 1) : node_flag(node, "training_mode", false))
		train(node, x, &norm);
	return emit_batch_norm(node->graph, x, &norm);
}

/* The type for statistics. Those of narrower floats are in float32 in any case. */
static enum triga_type stash_type(struct onnx_node *node)
{
	enum triga_type type = node_type(node, "stash_type", TRIGA_FLOAT32);

	if (!triga_type_is_float(type))
		node_invalid(node, "stash_type is %s", triga_type_name(type));
	return type;
}

/* An optional input of a norm, widened if the statistics are to be in float64. */
static const struct triga_value *stashed(struct onnx_node *node, const struct triga_value *x)
{
	return stash_type(node) == TRIGA_FLOAT64 && x ? emit_cast(node->graph, x, TRIGA_FLOAT64) :
							x;
}

static const struct triga_value *lower_instance_norm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int spatial = node_rank(node, x, 3) - 2;
	struct triga_norm_attrs attrs = {
		.axes = last_axes(spatial),
		.epsilon = node_float(node, "epsilon", DEFAULT_EPSILON),
	};
	const struct triga_value *scale =
		emit_column(graph, per_channel(node, 1, dim_of(x, 1)), spatial);
	const struct triga_value *bias =
		emit_column(graph, per_channel(node, 2, dim_of(x, 1)), spatial);

	return TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
}

/* Scale and bias are per group before opset 21, and per channel from then on. */
static const struct triga_value *lower_group_norm(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	int64_t groups = node_count(node, "num_groups");
	int64_t count = node->opset < 21 ? groups : dim_of(x, 1);
	const struct triga_value *scale = stashed(node, per_channel(node, 1, count));
	const struct triga_value *bias = stashed(node, per_channel(node, 2, count));
	const struct triga_value *y = emit_group_norm(node->graph, stashed(node, x), groups, scale,
						      bias,
						      node_float(node, "epsilon", DEFAULT_EPSILON));

	return emit_cast_like(node->graph, y, x);
}

/* Give the mean, unless it is taken as zero, and then the inverse of the deviation. */
static void give_statistics(struct onnx_node *node, const struct triga_value *x, int count,
			    const struct triga_norm_attrs *attrs)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *axes = emit_axes(graph, -count, 0);
	const struct triga_value *real = emit_real(graph, x);
	const struct triga_value *mean = emit_like(graph, real, 0), *spread;

	if (!attrs->rms) {
		mean = emit_reduce(graph, TRIGA_REDUCE_MEAN, real, axes, true);
		node_give(node, 1, emit_cast(graph, mean, stash_type(node)));
	}
	spread =
		emit_with(graph, TRIGA_ADD, emit_variance(graph, real, mean, axes), attrs->epsilon);
	spread = emit_unary(graph, TRIGA_RECIPROCAL, emit_unary(graph, TRIGA_SQRT, spread));
	node_give(node, attrs->rms ? 1 : 2, emit_cast(graph, spread, stash_type(node)));
}

/* How many axes there are from the node's "axis" on. */
static int normalised_axes(struct onnx_node *node, const struct triga_value *x)
{
	int axis = node_int(node, "axis", -1);
	int rank = axis < 0 && rank_of(x) == TRIGA_UNKNOWN ? TRIGA_MAX_RANK : node_rank(node, x, 1);

	return rank - node_axis(node, axis, rank);
}

enum centring {
	CENTRED,
	ROOT_MEAN_SQUARE
};

static const struct triga_value *lower_layer_norm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = stashed(node, node_input(node, 0));
	const struct triga_value *scale = stashed(node, node_input(node, 1));
	int count = normalised_axes(node, x);
	struct triga_norm_attrs attrs = {
		.axes = last_axes(count),
		.rms = node->op->kind == ROOT_MEAN_SQUARE,
		.epsilon = node_float(node, "epsilon", DEFAULT_EPSILON),
	};
	const struct triga_value *bias = attrs.rms ? NULL : stashed(node, node_optional(node, 2));

	if (node_wants(node, 1) || node_wants(node, 2))
		give_statistics(node, x, count, &attrs);
	if (!attrs.rms || triga_value_type(scale) == triga_value_type(x)) {
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
		return emit_cast_like(graph, x, node_input(node, 1));
	}
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x);
	return emit_binary(graph, TRIGA_MUL, emit_cast_like(graph, x, scale), scale);
}

static const struct triga_value *lower_mean_variance_norm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *input = node_input(node, 0);
	const struct triga_value *x = emit_real(graph, input);
	const struct triga_value *axes = node->opset < 9 ? NULL : node_int_vector(node, "axes");
	float epsilon = node->opset < 29 ? 1e-9f : node_float(node, "epsilon", 1e-9f);
	const struct triga_value *mean, *spread;

	if (node->opset < 9 && node_flag(node, "across_channels", false))
		axes = emit_axes(graph, 0, 0);
	if (!axes)
		axes = EMIT_INTS(graph, 0, 2, 3);
	else if (!elements_of(axes))
		axes = NULL;
	mean = emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true);
	spread = emit_unary(graph, TRIGA_SQRT, emit_variance(graph, x, mean, axes));
	x = emit_binary(graph, TRIGA_SUB, x, mean);
	if (node->opset >= 9 || node_flag(node, "normalize_variance", true))
		x = emit_binary(graph, TRIGA_DIV, x, emit_with(graph, TRIGA_ADD, spread, epsilon));
	return emit_cast_like(graph, x, input);
}

static const struct triga_value *lower_lp_norm(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *axis = EMIT_INTS(node->graph, node_int(node, "axis", -1));

	return emit_lp_normalise(node->graph, x, axis, node_int(node, "p", 2));
}

static const struct triga_value *lower_lrn(struct onnx_node *node)
{
	struct lrn lrn = {
		.axis = 1,
		.size = node_count(node, "size"),
		.alpha = node_float(node, "alpha", 1e-4f),
		.beta = node_float(node, "beta", 0.75f),
		.bias = node_float(node, "bias", 1),
	};

	return emit_lrn(node->graph, node_input(node, 0), &lrn);
}

const struct onnx_op onnx_norm_ops[] = {
	{ "BatchNormalization", lower_batch_norm, .since = 7 },
	{ "GroupNormalization", lower_group_norm },
	{ "InstanceNormalization", lower_instance_norm },
	{ "LRN", lower_lrn },
	{ "LayerNormalization", lower_layer_norm, CENTRED },
	{ "LpNormalization", lower_lp_norm },
	{ "MeanVarianceNormalization", lower_mean_variance_norm },
	{ "RMSNormalization", lower_layer_norm, ROOT_MEAN_SQUARE },
	{ "SimplifiedLayerNormalization", lower_layer_norm, ROOT_MEAN_SQUARE },
	{ 0 },
};
