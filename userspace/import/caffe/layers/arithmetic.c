// SPDX-License-Identifier: MIT
/* Layers that combine, reduce or normalise tensors. */
#include "caffe/net.h"

static const struct triga_value *lower_eltwise(struct caffe_layer *layer)
{
	static const enum triga_binary kinds[] = { TRIGA_MUL, TRIGA_ADD, TRIGA_MAX };
	struct triga_graph *graph = layer->graph;
	enum triga_binary kind =
		kinds[message_enum(layer->param, "operation", "PROD SUM MAX", 0, 1)];
	size_t factors = message_count(layer->param, "coeff");
	const struct triga_value *total = NULL;
	struct field *factor = NULL;

	message_skip(layer->param, "stable_prod_grad");
	if (factors && (factors != layer->input_count || kind != TRIGA_ADD))
		return layer_invalid(layer, "\"coeff\" is for a SUM, with one for each bottom");
	for (size_t i = 0; i < 2 || i < layer->input_count; i++) {
		const struct triga_value *x = layer_input(layer, i);

		if (i && rank_of(x) != rank_of(total))
			return layer_invalid(layer, "its bottoms have different ranks");
		if (i < factors) {
			factor = message_next(layer->param, "coeff", factor);
			x = nchw_power(graph, x, field_float(graph, factor), 0, 1);
		}
		total = i ? emit_binary(graph, kind, total, x) : x;
	}
	return total;
}

/* A binary op on @x and an @operand whose axes are those of @x from @axis on. */
static const struct triga_value *apply_from(struct caffe_layer *layer, enum triga_binary kind,
					    const struct triga_value *x,
					    const struct triga_value *operand, int axis)
{
	struct triga_graph *graph = layer->graph;
	int rank = checked_rank(graph, operand, 0);
	int after = checked_rank(graph, x, axis + rank) - axis - rank;

	if (rank && after)
		operand = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, operand,
				       emit_axes(graph, rank, rank + after));
	return emit_binary(graph, kind, x, operand);
}

/* Of SENet's fork. The factors are [N, C], perhaps with further axes of length 1. */
static const struct triga_value *lower_axpy(struct caffe_layer *layer)
{
	const struct triga_value *factors = layer_input(layer, 0);
	const struct triga_value *x =
		apply_from(layer, TRIGA_MUL, layer_input(layer, 1), factors, 0);

	return emit_binary(layer->graph, TRIGA_ADD, x, layer_input(layer, 2));
}

static const struct triga_value *spanning_weights(struct caffe_layer *layer,
						  const struct triga_value *x, int axis, int count)
{
	const struct triga_value *weights = layer_vector(layer);

	if (count == 1 && dims_differ(elements_of(weights), dim_of(x, axis)))
		return layer_invalid(layer,
				     "it has %" PRId64 " weights, but axis %d has length %" PRId64,
				     elements_of(weights), axis, dim_of(x, axis));
	return emit_reshape(layer->graph, TRIGA_RESHAPE_TO, weights,
			    emit_dims(layer->graph, x, axis, axis + count));
}

/* Scale and Bias, whose operand is a second bottom or else their first blob. */
static const struct triga_value *lower_scale(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *operand = layer->input_count > 1 ? layer_input(layer, 1) : NULL;
	int count = message_int(layer->param, "num_axes", 1);
	int axis = 0;

	if (operand)
		count = rank_of(operand);
	if (count)
		axis = layer_axis(layer, "axis", 1, x);
	message_skip(layer->param, "axis");
	if (count == -1)
		count = rank_of(x) - axis;
	if (count < 0 || count > rank_of(x) - axis)
		return layer_invalid(layer, "its bottom has no %d axes from axis %d on", count,
				     axis);
	if (!operand)
		operand = spanning_weights(layer, x, axis, count);
	x = apply_from(layer, layer->op->kind, x, operand, axis);
	if (layer->op->kind == TRIGA_ADD || !message_flag(layer->param, "bias_term", false))
		return x;
	return apply_from(layer, TRIGA_ADD, x, spanning_weights(layer, x, axis, count), axis);
}

/*
 * The blobs are sums of means and of variances, and the weight that these sums have.
 * With "scale_bias", of NVIDIA's fork, they are divided already, and a scale and a bias follow.
 */
static const struct triga_value *lower_batch_norm(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	int rank = checked_rank(graph, x, 1);
	int64_t channels = rank > 1 ? dim_of(x, 1) : 1;
	struct batch_norm norm = {
		.epsilon = message_float(layer->param, "eps", 1e-5f),
		.trailing = rank - 2,
	};
	double weight = 0;

	message_skip(layer->param, "moving_average_fraction");
	if (!message_flag(layer->param, "use_global_stats", !layer->training)) {
		struct triga_norm_attrs attrs = { .axes = (1u << rank) - 1,
						  .epsilon = norm.epsilon };

		if (rank > 1)
			attrs.axes ^= 1u << (rank - 2);
		return TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x);
	}
	norm.mean = layer_weights(layer, TRIGA_SHAPE(channels));
	norm.variance = layer_weights(layer, TRIGA_SHAPE(channels));
	triga_value_scalar(layer_weights(layer, TRIGA_SHAPE(1)), &weight);
	if (message_flag(layer->param, "scale_bias", false)) {
		norm.scale = layer_weights(layer, TRIGA_SHAPE(channels));
		norm.bias = layer_weights(layer, TRIGA_SHAPE(channels));
	} else {
		norm.mean = emit_with(graph, TRIGA_MUL, norm.mean, weight ? 1 / weight : 0);
		norm.variance = emit_with(graph, TRIGA_MUL, norm.variance, weight ? 1 / weight : 0);
	}
	return emit_batch_norm(graph, x, &norm);
}

static const struct triga_value *lower_mvn(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	int rank = checked_rank(graph, x, 1);
	bool across = message_flag(layer->param, "across_channels", false);
	float epsilon = message_float(layer->param, "eps", 1e-9f);
	const struct triga_value *axes, *spread;

	if (rank < 4)
		x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, emit_axes(graph, rank, 4));
	axes = emit_axes(graph, across ? 1 : 2, rank_of(x));
	x = emit_binary(graph, TRIGA_SUB, x, emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true));
	if (!message_flag(layer->param, "normalize_variance", true))
		return x;
	spread = emit_unary(graph, TRIGA_SQUARE, x);
	spread = emit_reduce(graph, TRIGA_REDUCE_MEAN, spread, axes, true);
	spread = emit_with(graph, TRIGA_ADD, emit_unary(graph, TRIGA_SQRT, spread), epsilon);
	return emit_binary(graph, TRIGA_DIV, x, spread);
}

static const struct triga_value *lower_softmax(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	struct triga_softmax_attrs attrs = { .axis = layer_axis(layer, "axis", 1, x) };

	return TRIGA_ADD_NODE(layer->graph, TRIGA_OP_SOFTMAX, &attrs, x);
}

static const struct triga_value *lower_reduction(struct caffe_layer *layer)
{
	enum {
		SUM = 1,
		ASUM,
		SUMSQ,
		MEAN
	};
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	int kind = message_enum(layer->param, "operation", "SUM ASUM SUMSQ MEAN", SUM, SUM);
	const struct triga_value *axes =
		emit_axes(graph, layer_axis(layer, "axis", 0, x), rank_of(x));

	if (kind == ASUM || kind == SUMSQ)
		x = emit_unary(graph, kind == ASUM ? TRIGA_ABS : TRIGA_SQUARE, x);
	x = emit_reduce(graph, kind == MEAN ? TRIGA_REDUCE_MEAN : TRIGA_REDUCE_SUM, x, axes, false);
	return nchw_power(graph, x, message_float(layer->param, "coeff", 1), 0, 1);
}

/* The values and the float indices of the @count largest. Of equal values the last comes first. */
static void find_largest(struct triga_graph *graph, const struct triga_value *x, int axis,
			 int32_t count, const struct triga_value *top[2])
{
	struct triga_reduce_attrs last = { TRIGA_REDUCE_ARGMAX, .keep_axes = 1, .last_index = 1 };
	struct triga_topk_attrs attrs = { .axis = axis };
	const struct triga_value *axes = EMIT_INTS(graph, axis);
	const struct triga_value *back = EMIT_INTS(graph, -1);
	const struct triga_value *end = EMIT_INTS(graph, INT64_MIN);

	if (count == 1) {
		top[0] = emit_reduce(graph, TRIGA_REDUCE_MAX, x, axes, true);
		top[1] = TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &last, x, axes);
	} else {
		x = triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
					 TRIGA_INPUTS(x, back, end, axes, back), NULL);
		triga_graph_add_node(graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs),
				     TRIGA_INPUTS(x, EMIT_INTS(graph, count)), top);
		end = emit_with(graph, TRIGA_SUB, emit_dim(graph, x, axis), 1);
		top[1] = emit_binary(graph, TRIGA_SUB, end, top[1]);
	}
	top[1] = emit_cast(graph, top[1], TRIGA_FLOAT32);
}

/* Without an axis it gives [N, 1 or 2, top_k, 1...]: indices in each sample, then values. */
static const struct triga_value *lower_argmax(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_concat_attrs rows = { .axis = 1 };
	const struct triga_value *x = layer_input(layer, 0), *top[2];
	bool values = message_flag(layer->param, "out_max_val", false);
	int32_t count = message_size(layer->param, "top_k", 1);
	int rank = rank_of(x);

	if (message_field(layer->param, "axis")) {
		find_largest(graph, x, layer_axis(layer, "axis", 0, x), count, top);
		return top[!values];
	}
	x = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x, EMIT_INTS(graph, 0, 1, -1));
	find_largest(graph, x, 2, count, top);
	x = values ? TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &rows, top[1], top[0]) : top[1];
	return rank > 3 ?
		       emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, emit_axes(graph, 3, rank)) :
		       x;
}

const struct caffe_op caffe_arithmetic_ops[] = {
	{ "ArgMax", lower_argmax, "argmax_param" },
	{ "Axpy", lower_axpy },
	{ "BatchNorm", lower_batch_norm, "batch_norm_param" },
	{ "Bias", lower_scale, "bias_param", TRIGA_ADD },
	{ "Eltwise", lower_eltwise, "eltwise_param" },
	{ "MVN", lower_mvn, "mvn_param" },
	{ "Reduction", lower_reduction, "reduction_param" },
	{ "Scale", lower_scale, "scale_param", TRIGA_MUL },
	{ "Softmax", lower_softmax, "softmax_param" },
	{ 0 },
};
