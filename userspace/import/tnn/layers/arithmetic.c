// SPDX-License-Identifier: MIT
/* Layers that combine or reduce tensors. */
#include "tnn/net.h"

/* Kinds beside those of enum triga_binary. */
enum {
	GREATER = -1,
	SQUARED_DIFFERENCE = -2
};

/*
 * Weights without a shape span the first of these sets of the axes of @x that holds as many: the
 * channels, all but the batch, the width, all after the channels. Its size may be dynamic, so the
 * graph makes that choice.
 */
static const struct triga_value *fit_weights(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *weights)
{
	static const int spans[][2] = {
		{ 2, TRIGA_MAX_RANK }, { 3, 4 }, { 1, TRIGA_MAX_RANK }, { 1, 2 }
	};
	int64_t count = elements_of(weights);
	const struct triga_value *shape = NULL;
	int rank;

	if (count == 1 || count == dim_of(x, 1))
		return nchw_channels(graph, x, weights);
	rank = checked_rank(graph, x, 2);
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		const struct triga_value *candidate, *fits;
		int64_t spanned[TRIGA_MAX_RANK];

		for (int axis = 0; axis < TRIGA_MAX_RANK; axis++)
			spanned[axis] = axis >= spans[i][0] && axis < spans[i][1];
		candidate = emit_binary(graph, TRIGA_MUL,
					triga_graph_add_ints(graph, spanned, rank),
					emit_shape(graph, x));
		candidate = emit_with(graph, TRIGA_MAX, candidate, 1);
		fits = emit_reduce(graph, TRIGA_REDUCE_PRODUCT, candidate, NULL, true);
		fits = emit_with(graph, TRIGA_EQUAL, fits, (double)count);
		shape = shape ? emit_select(graph, fits, candidate, shape) : candidate;
	}
	return emit_reshape(graph, TRIGA_RESHAPE_TO, weights, shape);
}

static const struct triga_value *combine(struct triga_graph *graph, int kind,
					 const struct triga_value *a, const struct triga_value *b)
{
	if (kind == TRIGA_AND) {
		a = emit_cast(graph, a, TRIGA_BOOL);
		b = emit_cast(graph, b, TRIGA_BOOL);
	}
	if (triga_type_is_float(triga_value_type(b)))
		a = emit_cast_like(graph, a, b);
	b = emit_cast_like(graph, b, a);
	if (kind == SQUARED_DIFFERENCE)
		return emit_unary(graph, TRIGA_SQUARE, emit_binary(graph, TRIGA_SUB, a, b));
	a = kind == GREATER ? emit_binary(graph, TRIGA_LESS, b, a) : emit_binary(graph, kind, a, b);
	return triga_value_type(a) == TRIGA_BOOL ? emit_cast(graph, a, TRIGA_INT8) : a;
}

/* With one input the other operand is its weights, on the side that its parameter names. */
static const struct triga_value *lower_binary(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *weights;
	int side = param_within(layer, "the weights' side", 1, layer->input_count > 1 ? -1 : 0, 1);

	for (size_t i = 1; i < layer->input_count; i++)
		x = combine(graph, layer->op->kind, x, layer_input(layer, i));
	if (layer->input_count > 1)
		return x;
	weights = layer_weights(layer, 0);
	if (!layer_weights_have_shape(layer, 0))
		weights = fit_weights(graph, x, weights);
	return combine(graph, layer->op->kind, side ? x : weights, side ? weights : x);
}

/* The condition comes last. */
static const struct triga_value *lower_where(struct tnn_layer *layer)
{
	const struct triga_value *yes = layer_input(layer, 0);
	const struct triga_value *no = layer_input(layer, 1);

	return emit_select(layer->graph, emit_cast(layer->graph, layer_input(layer, 2), TRIGA_BOOL),
			   yes, no);
}

/* Kinds beside those of enum triga_reduce. */
enum {
	L1 = -1,
	L2 = -2,
	LOG_SUM = -3,
	LOG_SUM_EXP = -4,
	SUM_SQUARE = -5
};

/* All parameters after the first are axes. Without any, all axes are reduced. */
static const struct triga_value *lower_reduce(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	bool keep = param_flag(layer, "keep_dims", false);
	size_t count = text_count_words(layer->params);
	const struct triga_value *axes = count ? param_vector(layer, count) : NULL;
	int kind = layer->op->kind;

	if (kind == LOG_SUM_EXP)
		return emit_log_sum_exp(graph, x, axes, keep);
	if (kind == L1 || kind == L2 || kind == SUM_SQUARE)
		x = emit_unary(graph, kind == L1 ? TRIGA_ABS : TRIGA_SQUARE, x);
	x = emit_reduce(graph, kind < 0 ? TRIGA_REDUCE_SUM : kind, x, axes, keep);
	if (kind == L2 || kind == LOG_SUM)
		x = emit_unary(graph, kind == L2 ? TRIGA_SQRT : TRIGA_LOG, x);
	return x;
}

static const struct triga_value *lower_arg(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *axis;
	struct triga_reduce_attrs attrs = { 0 };

	attrs.kind = param_flag(layer, "the mode", false) ? TRIGA_REDUCE_ARGMAX :
							    TRIGA_REDUCE_ARGMIN;
	axis = param_vector(layer, 1);
	attrs.keep_axes = param_flag(layer, "keep_dims", true);
	attrs.last_index = param_flag(layer, "select_last_index", false);
	return emit_cast(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &attrs, x, axis),
			 TRIGA_INT32);
}

/* Sorted results also serve where none are asked for. */
static const struct triga_value *lower_topk(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *count, *top[2];
	struct triga_topk_attrs attrs = { .axis = param_axis(layer, -1, x) };

	attrs.smallest = !param_flag(layer, "largest", true);
	param_flag(layer, "sorted", true);
	count = EMIT_INTS(graph, param_int(layer, -1));
	count = emit_binary(graph, TRIGA_MIN, layer_operand(layer, 1) ?: count,
			    emit_dim(graph, x, attrs.axis));
	triga_graph_add_node(graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs), TRIGA_INPUTS(x, count),
			     top);
	if (layer->output_count > 1)
		layer->outputs[1] = emit_cast(graph, top[1], TRIGA_INT32);
	return top[0];
}

const struct tnn_op tnn_arithmetic_ops[] = {
	{ "Add", lower_binary, TRIGA_ADD, RESOURCE_ONE },
	{ "And", lower_binary, TRIGA_AND, RESOURCE_ONE },
	{ "ArgMaxOrMin", lower_arg },
	{ "Div", lower_binary, TRIGA_DIV, RESOURCE_ONE },
	{ "Equal", lower_binary, TRIGA_EQUAL },
	{ "Greater", lower_binary, GREATER, RESOURCE_ONE },
	{ "Less", lower_binary, TRIGA_LESS, RESOURCE_ONE },
	{ "Maximum", lower_binary, TRIGA_MAX, RESOURCE_ONE },
	{ "Minimum", lower_binary, TRIGA_MIN, RESOURCE_ONE },
	{ "Mul", lower_binary, TRIGA_MUL, RESOURCE_ONE },
	{ "ReduceL1", lower_reduce, L1 },
	{ "ReduceL2", lower_reduce, L2 },
	{ "ReduceLogSum", lower_reduce, LOG_SUM },
	{ "ReduceLogSumExp", lower_reduce, LOG_SUM_EXP },
	{ "ReduceMax", lower_reduce, TRIGA_REDUCE_MAX },
	{ "ReduceMean", lower_reduce, TRIGA_REDUCE_MEAN },
	{ "ReduceMin", lower_reduce, TRIGA_REDUCE_MIN },
	{ "ReduceProd", lower_reduce, TRIGA_REDUCE_PRODUCT },
	{ "ReduceSum", lower_reduce, TRIGA_REDUCE_SUM },
	{ "ReduceSumSquare", lower_reduce, SUM_SQUARE },
	{ "Reduce_Sum", lower_reduce, TRIGA_REDUCE_SUM },
	{ "SquaredDifference", lower_binary, SQUARED_DIFFERENCE, RESOURCE_ONE },
	{ "Sub", lower_binary, TRIGA_SUB, RESOURCE_ONE },
	{ "TopK", lower_topk },
	{ "Where", lower_where },
	{ 0 },
};
