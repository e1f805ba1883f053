// SPDX-License-Identifier: MIT
/* Arithmetic on several blobs, and reductions. */
#include "ncnn/layer.h"

enum special {
	PLAIN,
	ATAN2,
	LOG_ADD_EXP,
	FLOOR_DIVIDE,
	REMAINDER,
};

/* In the order of BinaryOp's parameter 0. */
static const struct operation {
	enum special special;
	enum triga_binary kind;
	bool swapped;
} operations[] = {
	{ PLAIN, TRIGA_ADD },
	{ PLAIN, TRIGA_SUB },
	{ PLAIN, TRIGA_MUL },
	{ PLAIN, TRIGA_DIV },
	{ PLAIN, TRIGA_MAX },
	{ PLAIN, TRIGA_MIN },
	{ PLAIN, TRIGA_POW },
	{ PLAIN, TRIGA_SUB, true },
	{ PLAIN, TRIGA_DIV, true },
	{ PLAIN, TRIGA_POW, true },
	{ ATAN2 },
	{ ATAN2, .swapped = true },
	{ PLAIN, TRIGA_FMOD },
	{ PLAIN, TRIGA_FMOD, true },
	{ LOG_ADD_EXP },
	{ FLOOR_DIVIDE },
	{ FLOOR_DIVIDE, .swapped = true },
	{ REMAINDER },
	{ REMAINDER, .swapped = true },
};

static const struct triga_value *apply(struct triga_graph *graph, const struct operation *operation,
				       const struct triga_value *a, const struct triga_value *b)
{
	const struct triga_value *gap;

	switch (operation->special) {
	case ATAN2:
		return emit_atan2(graph, a, b);
	case LOG_ADD_EXP:
		gap = emit_unary(graph, TRIGA_NEG,
				 emit_unary(graph, TRIGA_ABS, emit_binary(graph, TRIGA_SUB, a, b)));
		return emit_binary(graph, TRIGA_ADD, emit_binary(graph, TRIGA_MAX, a, b),
				   emit_unary(graph, TRIGA_SOFTPLUS, gap));
	case FLOOR_DIVIDE:
		return emit_unary(graph, TRIGA_FLOOR, emit_binary(graph, TRIGA_DIV, a, b));
	case REMAINDER:
		return emit_binary(graph, TRIGA_SUB, a,
				   emit_binary(graph, TRIGA_MUL,
					       emit_unary(graph, TRIGA_ROUND,
							  emit_binary(graph, TRIGA_DIV, a, b)),
					       b));
	default:
		return emit_binary(graph, operation->kind, a, b);
	}
}

/* The rule of align(), as arithmetic on shapes that planning will know. */
static const struct triga_value *align_later(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *other)
{
	const struct triga_value *rank = emit_shape(graph, emit_shape(graph, x));
	const struct triga_value *lacking = emit_with(
		graph, TRIGA_MAX,
		emit_binary(graph, TRIGA_SUB, emit_shape(graph, emit_shape(graph, other)), rank),
		0);
	const struct triga_value *fits =
		emit_binary(graph, TRIGA_EQUAL, emit_dim(graph, x, 1), emit_dim(graph, other, 1));
	const struct triga_value *is_row = emit_binary(graph, TRIGA_AND,
						       emit_with(graph, TRIGA_EQUAL, rank, 2),
						       emit_unary(graph, TRIGA_NOT, fits));
	const struct triga_value *before = emit_select(graph, is_row, lacking, EMIT_INTS(graph, 0));
	const struct triga_value *after = emit_binary(graph, TRIGA_SUB, lacking, before);

	before = emit_broadcast(graph, EMIT_INTS(graph, 1), emit_with(graph, TRIGA_ADD, before, 1));
	after = emit_broadcast(graph, triga_graph_add_scalar(graph, TRIGA_INT64, 1), after);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    EMIT_JOIN(graph, before, emit_dims(graph, x, 1, TO_END), after));
}

/*
 * A blob with fewer dimensions than the @other lines up with its outer ones. Only a
 * vector that is not as long as the outermost lines up with the innermost.
 */
static const struct triga_value *align(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *other)
{
	int rank = rank_of(x), wanted = rank_of(other);
	const struct triga_value *fits, *ones;

	if (rank > NCNN_MAX_DIMS || wanted == 2 || (rank == 2 && dim_of(x, 1) == 1))
		return x;
	if (rank == TRIGA_UNKNOWN || wanted == TRIGA_UNKNOWN)
		return align_later(graph, x, other);
	if (rank >= wanted)
		return x;
	if (rank == 2 && dims_differ(dim_of(x, 1), dim_of(other, 1)))
		return x;
	if (rank > 2 || (dim_of(x, 1) != TRIGA_UNKNOWN && dim_of(other, 1) != TRIGA_UNKNOWN))
		return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x,
				    emit_axes(graph, rank, wanted));
	fits = emit_binary(graph, TRIGA_EQUAL, emit_dim(graph, x, 1), emit_dim(graph, other, 1));
	ones = triga_graph_add_ints(graph, (const int64_t[]){ 1, 1, 1 }, wanted - 2);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    emit_select(graph, fits,
					EMIT_JOIN(graph, EMIT_INTS(graph, 1, -1), ones),
					EMIT_JOIN(graph, ones, EMIT_INTS(graph, 1, -1))));
}

static const struct triga_value *lower_binary_op(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	int last = ARRAY_SIZE(operations) - 1;
	const struct operation *operation = &operations[layer_range(layer, 0, 0, 0, last)];
	const struct triga_value *first = layer_input(layer, 0);
	const struct triga_value *a = first, *b;

	layer_skip(layer, 2, 2);
	if (layer_int(layer, 1, 0)) {
		b = emit_like(graph, a, layer_float(layer, 2, 0));
	} else {
		a = align(graph, first, layer_input(layer, 1));
		b = align(graph, layer_input(layer, 1), first);
	}
	return operation->swapped ? apply(graph, operation, b, a) : apply(graph, operation, a, b);
}

static const struct triga_value *lower_eltwise(struct ncnn_layer *layer)
{
	static const enum triga_binary kinds[] = { TRIGA_MUL, TRIGA_ADD, TRIGA_MAX };
	struct triga_graph *graph = layer->graph;
	enum triga_binary kind = kinds[layer_range(layer, 0, 0, 0, 2)];
	size_t count;
	const union ncnn_number *factors = layer_array(layer, 1, &count);
	const struct triga_value *y = layer_input(layer, 1);

	if (count && count < layer->input_count)
		return layer_invalid(layer, "it has %zu inputs, but %zu coefficients",
				     layer->input_count, count);
	for (size_t i = 0; i < layer->input_count; i++) {
		const struct triga_value *x = layer_input(layer, i);

		if (dims_differ(rank_of(x), rank_of(y)))
			return layer_invalid(layer, "its inputs have different ranks");
		if (count && kind == TRIGA_ADD && factors[i].real != 1)
			x = emit_with(graph, TRIGA_MUL, x, factors[i].real);
		y = i ? emit_binary(graph, kind, y, x) : x;
	}
	return y;
}

enum reduction {
	SUM,
	ABSOLUTE_SUM,
	SQUARE_SUM,
	MEAN,
	MAXIMUM,
	MINIMUM,
	PRODUCT,
	L1,
	L2,
	LOG_SUM,
	LOG_SUM_EXP,
};

static const struct triga_value *reduce(struct triga_graph *graph, enum reduction reduction,
					const struct triga_value *x, const struct triga_value *axes,
					bool keep)
{
	static const enum triga_reduce kinds[LOG_SUM_EXP] = {
		[MEAN] = TRIGA_REDUCE_MEAN,
		[MAXIMUM] = TRIGA_REDUCE_MAX,
		[MINIMUM] = TRIGA_REDUCE_MIN,
		[PRODUCT] = TRIGA_REDUCE_PRODUCT,
	};

	if (reduction == LOG_SUM_EXP)
		return emit_log_sum_exp(graph, x, axes, keep);
	if (reduction == ABSOLUTE_SUM || reduction == L1)
		x = emit_unary(graph, TRIGA_ABS, x);
	if (reduction == SQUARE_SUM || reduction == L2)
		x = emit_unary(graph, TRIGA_SQUARE, x);
	x = emit_reduce(graph, kinds[reduction], x, axes, keep);
	if (reduction == L2)
		return emit_unary(graph, TRIGA_SQRT, x);
	return reduction == LOG_SUM ? emit_unary(graph, TRIGA_LOG, x) : x;
}

/* Old converters, which do not set parameter 5, counted the batch as an axis. */
static const struct triga_value *read_axes(struct ncnn_layer *layer, const struct triga_value *x)
{
	int64_t axes[NCNN_MAX_DIMS];
	int count = layer_ints(layer, 3, axes, NCNN_MAX_DIMS);

	if (layer_int(layer, 5, 0) || !count)
		return layer_axes(layer, 3, x);
	for (int i = 0; i < count; i++) {
		if (!axes[i])
			return layer_refuse(layer, "an axis of 0 is not supported in the old form");
		axes[i] = layer_axis(layer, x, axes[i] - (axes[i] > 0));
	}
	return triga_graph_add_ints(layer->graph, axes, count);
}

static const struct triga_value *lower_reduction(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	enum reduction reduction = layer_range(layer, 0, SUM, SUM, LOG_SUM_EXP);
	bool all = layer_int(layer, 1, 1), keep = layer_int(layer, 4, 0);
	float factor = layer_float(layer, 2, 1);
	const struct triga_value *axes = all ? NULL : read_axes(layer, x);

	layer_skip(layer, 3, 5);
	if (!all && !axes)
		return layer_invalid(layer, "it has no axes to reduce");
	if (!keep && (all || elements_of(axes) == layer_rank(layer, x) - 1))
		x = emit_reshape(graph, TRIGA_RESHAPE_TO, reduce(graph, reduction, x, axes, true),
				 EMIT_INTS(graph, 1, 1));
	else
		x = reduce(graph, reduction, x, axes, keep);
	return factor == 1 ? x : emit_with(graph, TRIGA_MUL, x, factor);
}

static const struct triga_value *lower_cumulative_sum(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *axis =
		EMIT_INTS(graph, layer_axis(layer, x, layer_int(layer, 0, 0)));

	return triga_graph_add_node(graph, TRIGA_OP_CUMULATE, NULL, 0, TRIGA_INPUTS(x, axis), NULL);
}

static const struct triga_value *lower_statistics_pooling(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *axes, *y;

	if (rank_of(x) != NCNN_MAX_DIMS + 1)
		x = layer_input_of_dims(layer, 0, 3);
	axes = emit_axes(graph, 2, layer_rank(layer, x));
	y = emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true);
	if (layer_int(layer, 0, 0))
		y = EMIT_JOIN(graph, y,
			      emit_unary(graph, TRIGA_SQRT, emit_variance(graph, x, y, axes)));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y, EMIT_INTS(graph, 1, -1));
}

const struct ncnn_op ncnn_arithmetic_ops[] = {
	{ "BinaryOp", lower_binary_op, TAKES_LIKE_OUTPUT },
	{ "CumulativeSum", lower_cumulative_sum, TAKES_SAME_BLOB },
	{ "Eltwise", lower_eltwise, TAKES_SAME_BLOB },
	{ "Reduction", lower_reduction },
	{ "StatisticsPooling", lower_statistics_pooling, 3 },
	{ 0 },
};
