// SPDX-License-Identifier: MIT
/* Normalisations, and arithmetic by channel. */
#include "common/ssd.h"
#include "ncnn/layer.h"

#define DEFAULT_EPSILON 0.001f

/* Fails if @numbers would broadcast @x. */
static const struct triga_value *by_channel(struct ncnn_layer *layer, enum triga_binary kind,
					    const struct triga_value *x,
					    const struct triga_value *numbers)
{
	if (dims_differ(dim_of(x, 1), elements_of(numbers)))
		return layer_invalid(layer,
				     "it is made for %" PRId64
				     " channels, but its input has %" PRId64,
				     elements_of(numbers), dim_of(x, 1));
	return emit_binary(layer->graph, kind, x, layer_per_channel(layer, x, numbers));
}

static const struct triga_value *read_vector(struct ncnn_layer *layer, int length_key)
{
	return layer_floats(layer, TRIGA_SHAPE(layer_count(layer, length_key)));
}

/* For the ops to which a blob of fewer than three dimensions is one channel. */
static const struct triga_value *read_channels(struct ncnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);

	return layer_rank(layer, x) > 4 ? x : layer_input_of_dims(layer, 0, 3);
}

static const struct triga_value *lower_batch_norm(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *scale = read_vector(layer, 0);
	const struct triga_value *mean = read_vector(layer, 0);
	const struct triga_value *variance = read_vector(layer, 0);
	const struct triga_value *bias = read_vector(layer, 0);
	const struct triga_value *spread = emit_unary(
		graph, TRIGA_SQRT, emit_with(graph, TRIGA_ADD, variance, layer_float(layer, 1, 0)));

	spread = emit_select(graph, emit_with(graph, TRIGA_EQUAL, spread, 0),
			     emit_like(graph, spread, 0.0001f), spread);
	scale = emit_binary(graph, TRIGA_DIV, scale, spread);
	bias = emit_binary(graph, TRIGA_SUB, bias, emit_binary(graph, TRIGA_MUL, scale, mean));
	return by_channel(layer, TRIGA_ADD,
			  by_channel(layer, TRIGA_MUL, layer_input(layer, 0), scale), bias);
}

static const struct triga_value *lower_bias(struct ncnn_layer *layer)
{
	return by_channel(layer, TRIGA_ADD, read_channels(layer), read_vector(layer, 0));
}

static const struct triga_value *lower_scale(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);

	if (layer_int(layer, 0, 0) == NCNN_UNSET)
		return by_channel(layer, TRIGA_MUL, x,
				  emit_reshape(graph, TRIGA_RESHAPE_TO, layer_input(layer, 1),
					       EMIT_INTS(graph, -1)));
	x = by_channel(layer, TRIGA_MUL, x, read_vector(layer, 0));
	return layer_int(layer, 1, 0) ? by_channel(layer, TRIGA_ADD, x, read_vector(layer, 0)) : x;
}

static const struct triga_value *lower_instance_norm(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = read_channels(layer), *scale = NULL, *bias = NULL;
	int spatial = layer_rank(layer, x) - 2;
	struct triga_norm_attrs attrs = {
		.axes = (1u << spatial) - 1,
		.epsilon = layer_float(layer, 1, DEFAULT_EPSILON),
	};

	layer_skip(layer, 0, 0);
	if (layer_int(layer, 2, 1)) {
		scale = emit_column(graph, read_vector(layer, 0), spatial);
		bias = emit_column(graph, read_vector(layer, 0), spatial);
	}
	return TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
}

static const struct triga_value *lower_group_norm(struct ncnn_layer *layer)
{
	const struct triga_value *scale = NULL, *bias = NULL;

	layer_skip(layer, 1, 1);
	if (layer_int(layer, 3, 1)) {
		scale = read_vector(layer, 1);
		bias = read_vector(layer, 1);
	}
	return emit_group_norm(layer->graph, layer_input(layer, 0),
			       layer_range(layer, 0, 1, 1, INT32_MAX), scale, bias,
			       layer_float(layer, 2, DEFAULT_EPSILON));
}

/* Its size says how many of the inner axes it spans. */
static const struct triga_value *lower_layer_norm(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_norm_attrs attrs = {
		.axes = 1,
		.rms = layer->op->kind,
		.epsilon = layer_float(layer, 1, DEFAULT_EPSILON),
	};
	const struct triga_value *x = layer_input(layer, 0), *scale = NULL, *bias = NULL, *y;
	int32_t size = layer_int(layer, 0, 0);

	if (layer_int(layer, 2, 1)) {
		scale = read_vector(layer, 0);
		bias = attrs.rms ? NULL : read_vector(layer, 0);
	}
	if (rank_of(x) == 2 || rank_of(x) == 3 || dim_of(x, -1) == size)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
	y = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x,
			 EMIT_INTS(graph, 0, -1, layer_count(layer, 0)));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, y, scale, bias);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
}

static const struct triga_value *lower_lrn(struct ncnn_layer *layer)
{
	const struct triga_value *x = layer_input_of_dims(layer, 0, 3);
	struct lrn lrn = {
		.axis = 1,
		.size = layer_range(layer, 1, 5, 1, INT16_MAX),
		.alpha = layer_float(layer, 2, 1),
		.beta = layer_float(layer, 3, 0.75f),
		.bias = layer_float(layer, 4, 1),
	};

	if (layer_range(layer, 0, 0, 0, 1))
		return emit_lrn_within(layer->graph, x, &lrn);
	if (lrn.size % 2)
		return emit_lrn(layer->graph, x, &lrn);
	/* An even window reaches further down than up. */
	x = tf_reverse(layer->graph, x, EMIT_INTS(layer->graph, 1));
	return tf_reverse(layer->graph, emit_lrn(layer->graph, x, &lrn),
			  EMIT_INTS(layer->graph, 1));
}

static const struct triga_value *lower_mvn(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = read_channels(layer);
	const struct triga_value *axes =
		emit_axes(graph, layer_int(layer, 1, 0) ? 1 : 2, layer_rank(layer, x));
	float epsilon = layer_float(layer, 2, 0.0001f);
	const struct triga_value *spread;

	x = emit_binary(graph, TRIGA_SUB, x, emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true));
	if (!layer_int(layer, 0, 0))
		return x;
	spread = emit_unary(graph, TRIGA_SQRT,
			    emit_reduce(graph, TRIGA_REDUCE_MEAN,
					emit_unary(graph, TRIGA_SQUARE, x), axes, true));
	return emit_binary(graph, TRIGA_DIV, x, emit_with(graph, TRIGA_ADD, spread, epsilon));
}

static const struct triga_value *lower_normalize(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct ssd_normalise normalise = {
		.across_channels = layer_int(layer, 4, 1),
		.across_space = layer_int(layer, 0, 0),
		.guard = layer_range(layer, 9, 0, 0, SSD_ROOT_OF_SUM_AT_LEAST_EPSILON),
		.epsilon = layer_float(layer, 2, 0.0001f),
	};
	const struct triga_value *x = layer_input(layer, 0), *scale = read_vector(layer, 3);
	bool is_one_channel = layer_rank(layer, x) < 4;

	if (layer_int(layer, 1, 0) || is_one_channel)
		scale = emit_element(graph, scale, 0);
	if (!normalise.across_channels && !normalise.across_space)
		return x;
	if (!is_one_channel)
		return emit_ssd_normalise(graph, &normalise, x, scale);
	x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 0));
	x = emit_ssd_normalise(graph, &normalise, x, scale);
	return emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, 0));
}

static const struct triga_value *lower_softmax(struct ncnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	int32_t axis = layer_int(layer, 0, 0);
	struct triga_softmax_attrs attrs = { .axis = layer_axis(layer, x, axis) };

	if (!layer_int(layer, 1, 0) && axis)
		return layer_invalid(
			layer,
			"its axis is in a form that ncnn has dropped; convert the model again");
	return TRIGA_ADD_NODE(layer->graph, TRIGA_OP_SOFTMAX, &attrs, x);
}

const struct ncnn_op ncnn_norm_ops[] = {
	{ "BatchNorm", lower_batch_norm, TAKES_SAME_BLOB },
	{ "Bias", lower_bias, 3 },
	{ "GroupNorm", lower_group_norm, TAKES_SAME_BLOB },
	{ "InstanceNorm", lower_instance_norm, 3 },
	{ "LRN", lower_lrn, 3 },
	{ "LayerNorm", lower_layer_norm, TAKES_SAME_BLOB, false },
	{ "MVN", lower_mvn, 3 },
	{ "Normalize", lower_normalize, TAKES_SAME_BLOB },
	{ "RMSNorm", lower_layer_norm, TAKES_SAME_BLOB, true },
	{ "Scale", lower_scale, TAKES_LIKE_OUTPUT },
	{ "Softmax", lower_softmax, TAKES_SAME_BLOB },
	{ 0 },
};
