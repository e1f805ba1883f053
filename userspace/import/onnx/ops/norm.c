// SPDX-License-Identifier: MIT
/* Normalisations. */
#include "onnx/node.h"

#define DEFAULT_EPSILON 1e-5f
#define STASH_FLOAT32 1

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

static const struct triga_value *lower_batch_norm(struct onnx_node *node)
{
	enum {
		SCALE,
		BIAS,
		MEAN,
		VARIANCE,
		PARAMETERS
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *input = node_input(node, 0);
	const struct triga_value *x = emit_real(graph, input);
	const struct triga_value *given[PARAMETERS], *factor, *shift;
	/* Without "spatial" the parameters have the shape of one sample. */
	bool spatial = node->opset >= 9 || node_flag(node, "spatial", true);
	int trailing = spatial ? node_rank(node, input, 1) - 2 : 0;
	float epsilon = node_float(node, "epsilon", DEFAULT_EPSILON);

	node_only(node, "training_mode", 0);
	node_skip(node, "momentum");
	for (size_t i = 0; i < PARAMETERS; i++) {
		given[i] = spatial ? per_channel(node, i + 1, dim_of(x, 1)) :
				     node_input(node, i + 1);
		given[i] = emit_cast_like(graph, given[i], x);
	}
	factor = emit_unary(graph, TRIGA_SQRT,
			    emit_with(graph, TRIGA_ADD, given[VARIANCE], epsilon));
	factor = emit_binary(graph, TRIGA_DIV, given[SCALE], factor);
	shift = emit_binary(graph, TRIGA_MUL, given[MEAN], factor);
	shift = emit_binary(graph, TRIGA_SUB, given[BIAS], shift);
	x = emit_binary(graph, TRIGA_MUL, x, emit_column(graph, factor, trailing));
	x = emit_binary(graph, TRIGA_ADD, x, emit_column(graph, shift, trailing));
	return emit_cast_like(graph, x, input);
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
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int64_t groups = node_count(node, "num_groups");
	int64_t channels = dim_of(x, 1);
	int64_t count = node->opset < 21 ? groups : channels;
	const struct triga_value *form = EMIT_INTS(graph, groups, -1, 1);
	const struct triga_value *scale = per_channel(node, 1, count);
	const struct triga_value *bias = per_channel(node, 2, count);
	const struct triga_value *outer, *members, *y;
	struct triga_norm_attrs attrs = {
		.axes = last_axes(2),
		.epsilon = node_float(node, "epsilon", DEFAULT_EPSILON),
	};

	node_only(node, "stash_type", STASH_FLOAT32);
	if (channels != TRIGA_UNKNOWN && channels % groups)
		return node_invalid(node,
				    "%" PRId64 " channels do not make %" PRId64 " equal groups",
				    channels, groups);
	scale = emit_reshape(graph, TRIGA_RESHAPE_TO, scale, form);
	bias = emit_reshape(graph, TRIGA_RESHAPE_TO, bias, form);
	outer = EMIT_INTS(graph, 0, groups);
	members = emit_with(graph, TRIGA_DIV, emit_dim(graph, x, 1), (double)groups);
	y = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x,
			 EMIT_JOIN(graph, outer, members, emit_extent(graph, x, 2, TO_END)));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, y, scale, bias);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
}

/* The mean of the squares of @x less its @mean. */
static const struct triga_value *variance(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *mean,
					  const struct triga_value *axes)
{
	x = emit_unary(graph, TRIGA_SQUARE, emit_binary(graph, TRIGA_SUB, x, mean));
	return emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true);
}

static void give_statistics(struct onnx_node *node, const struct triga_value *x, int count,
			    float epsilon)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *axes = emit_axes(graph, -count, 0);
	const struct triga_value *mean, *spread;

	x = emit_cast(graph, x, TRIGA_FLOAT32);
	mean = emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true);
	node->outputs[1] = mean;
	if (!node_wants(node, 2))
		return;
	spread = emit_with(graph, TRIGA_ADD, variance(graph, x, mean, axes), epsilon);
	node->outputs[2] =
		emit_unary(graph, TRIGA_RECIPROCAL, emit_unary(graph, TRIGA_SQRT, spread));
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
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *scale = node_input(node, 1);
	int count = normalised_axes(node, x);
	struct triga_norm_attrs attrs = {
		.axes = last_axes(count),
		.rms = node->op->kind == ROOT_MEAN_SQUARE,
		.epsilon = node_float(node, "epsilon", DEFAULT_EPSILON),
	};
	const struct triga_value *bias = attrs.rms ? NULL : node_optional(node, 2);

	node_only(node, "stash_type", STASH_FLOAT32);
	if (!attrs.rms && (node_wants(node, 1) || node_wants(node, 2)))
		give_statistics(node, x, count, attrs.epsilon);
	if (!attrs.rms || triga_value_type(scale) == triga_value_type(x))
		return TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x);
	return emit_binary(graph, TRIGA_MUL, emit_cast_like(graph, x, scale), scale);
}

static const struct triga_value *lower_mean_variance_norm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *input = node_input(node, 0);
	const struct triga_value *x = emit_real(graph, input);
	const struct triga_value *axes = node_int_vector(node, "axes");
	const struct triga_value *mean, *spread;

	if (!axes)
		axes = EMIT_INTS(graph, 0, 2, 3);
	else if (!elements_of(axes))
		axes = NULL;
	mean = emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true);
	spread = emit_unary(graph, TRIGA_SQRT, variance(graph, x, mean, axes));
	spread = emit_with(graph, TRIGA_ADD, spread, 1e-9);
	x = emit_binary(graph, TRIGA_DIV, emit_binary(graph, TRIGA_SUB, x, mean), spread);
	return emit_cast_like(graph, x, input);
}

static const struct triga_value *lower_lp_norm(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *input = node_input(node, 0);
	const struct triga_value *x = emit_real(graph, input);
	const struct triga_value *axis = EMIT_INTS(graph, node_int(node, "axis", -1));
	const struct triga_value *norm, *is_zero;
	int p = node_int(node, "p", 2);

	if (p != 1 && p != 2)
		return node_invalid(node, "p is %d, but must be 1 or 2", p);
	norm = emit_unary(graph, p == 1 ? TRIGA_ABS : TRIGA_SQUARE, x);
	norm = emit_reduce(graph, TRIGA_REDUCE_SUM, norm, axis, true);
	if (p == 2)
		norm = emit_unary(graph, TRIGA_SQRT, norm);
	is_zero = emit_with(graph, TRIGA_EQUAL, norm, 0);
	norm = emit_select(graph, is_zero, emit_like(graph, x, 1), norm);
	return emit_cast_like(graph, emit_binary(graph, TRIGA_DIV, x, norm), input);
}

/* To a pool, [N, C, rest] is a row of C pixels, so its window runs over the channels. */
static const struct triga_value *lower_lrn(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *input = node_input(node, 0);
	const struct triga_value *x = emit_real(graph, input);
	const struct triga_value *outer = emit_dims(graph, x, 0, 2);
	const struct triga_value *y = emit_unary(graph, TRIGA_SQUARE, x);
	int32_t size = node_count(node, "size");
	struct triga_pool_attrs attrs = {
		.kind = TRIGA_POOL_MEAN_PADDED,
		.kernel = { size },
		.window = { .before = { (size - 1) / 2 }, .after = { size / 2 } },
	};

	y = emit_reshape(graph, TRIGA_RESHAPE_TO, y,
			 EMIT_JOIN(graph, outer, emit_extent(graph, x, 2, TO_END)));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &attrs, y);
	y = emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
	y = emit_with(graph, TRIGA_MUL, y, node_float(node, "alpha", 1e-4f));
	y = emit_with(graph, TRIGA_ADD, y, node_float(node, "bias", 1));
	y = emit_with(graph, TRIGA_POW, y, node_float(node, "beta", 0.75f));
	return emit_cast_like(graph, emit_binary(graph, TRIGA_DIV, x, y), input);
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
	{ 0 },
};
