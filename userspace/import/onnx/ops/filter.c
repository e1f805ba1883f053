// SPDX-License-Identifier: MIT
/* Each output position gathers its taps along a new axis, and sums them with their weights. */
#include "onnx/ops/filter.h"

static const struct triga_value *last_input(const struct filter *filter)
{
	return emit_with(filter->graph, TRIGA_SUB, filter->input, 1);
}

/* @yes if the output is a single pixel. */
static const struct triga_value *if_single(const struct filter *filter, double yes,
					   const struct triga_value *no)
{
	struct triga_graph *graph = filter->graph;
	const struct triga_value *single = emit_with(graph, TRIGA_LESS_EQUAL, filter->output, 1);

	return emit_select(graph, single, emit_like(graph, no, yes), no);
}

/* From 0 to 1 across the output. */
static const struct triga_value *fractions(const struct filter *filter,
					   const struct triga_value *positions, double single)
{
	struct triga_graph *graph = filter->graph;
	const struct triga_value *last = emit_with(graph, TRIGA_SUB, filter->output, 1);

	return if_single(filter, single, over(graph, positions, last));
}

static const struct triga_value *sources(const struct filter *filter,
					 const struct triga_value *positions)
{
	struct triga_graph *graph = filter->graph;
	const struct triga_value *centres =
		over(graph, emit_with(graph, TRIGA_ADD, positions, 0.5), filter->scale);
	const struct triga_value *at = emit_with(graph, TRIGA_SUB, centres, 0.5), *spare;

	switch (filter->attrs.grid) {
	case TRIGA_GRID_HALF_PIXEL_SYMMETRIC:
		spare = minus(graph, filter->input, over(graph, filter->output, filter->scale));
		return plus(graph, at, emit_with(graph, TRIGA_DIV, spare, 2));
	case TRIGA_GRID_PYTORCH_HALF_PIXEL:
		return if_single(filter, 0, at);
	case TRIGA_GRID_ALIGN_CORNERS:
		return times(graph, fractions(filter, positions, 0), last_input(filter));
	case TRIGA_GRID_ASYMMETRIC:
		return over(graph, positions, filter->scale);
	case TRIGA_GRID_TF_HALF_PIXEL:
		return centres;
	case GRID_CROP:
		at = times(graph, fractions(filter, positions, 0.5),
			   minus(graph, filter->end, filter->start));
		return times(graph, plus(graph, at, filter->start), last_input(filter));
	default:
		return at;
	}
}

static const struct triga_value *gather_at(const struct filter *filter, const struct triga_value *x,
					   const struct triga_value *pixels)
{
	struct triga_graph *graph = filter->graph;

	pixels = emit_binary(graph, TRIGA_MIN, emit_with(graph, TRIGA_MAX, pixels, 0),
			     last_input(filter));
	return emit_gather(graph, x, filter->axis, emit_cast(graph, pixels, TRIGA_INT64));
}

static const struct triga_value *nearest(const struct filter *filter, const struct triga_value *x,
					 const struct triga_value *at)
{
	static const struct {
		enum triga_unary kind;
		double shift;
	} roundings[] = {
		[TRIGA_ROUND_HALF_DOWN] = { TRIGA_CEIL, -0.5 },
		[TRIGA_ROUND_HALF_UP] = { TRIGA_FLOOR, 0.5 },
		[TRIGA_ROUND_DOWN] = { TRIGA_FLOOR },
		[TRIGA_ROUND_UP] = { TRIGA_CEIL },
	};
	uint32_t rounding = filter->attrs.rounding;

	at = emit_with(filter->graph, TRIGA_ADD, at, roundings[rounding].shift);
	return gather_at(filter, x, emit_unary(filter->graph, roundings[rounding].kind, at));
}

/* The triangle, or the cubic convolution kernel, at each distance @d. */
static const struct triga_value *weights_at(const struct filter *filter,
					    const struct triga_value *d)
{
	struct triga_graph *graph = filter->graph;
	const struct triga_value *near, *far;
	double a = filter->attrs.cubic_a;

	if (filter->attrs.mode == TRIGA_RESIZE_LINEAR)
		return emit_activation(graph, TRIGA_HARD_SIGMOID, d, -1, 1);
	near = emit_with(graph, TRIGA_SUB, emit_with(graph, TRIGA_MUL, d, a + 2), a + 3);
	near = emit_with(graph, TRIGA_ADD, times(graph, near, emit_unary(graph, TRIGA_SQUARE, d)),
			 1);
	far = emit_with(graph, TRIGA_MIN, emit_with(graph, TRIGA_SUB, d, 2), 0);
	far = emit_with(graph, TRIGA_MUL, emit_unary(graph, TRIGA_SQUARE, far), a);
	far = times(graph, far, emit_with(graph, TRIGA_SUB, d, 1));
	return emit_select(graph, emit_with(graph, TRIGA_LESS, d, 1), near, far);
}

static const struct triga_value *is_inside(const struct filter *filter,
					   const struct triga_value *at)
{
	struct triga_graph *graph = filter->graph;
	const struct triga_value *inside =
		emit_binary(graph, TRIGA_LESS_EQUAL, at, last_input(filter));

	return emit_binary(graph, TRIGA_AND, inside,
			   emit_unary(graph, TRIGA_NOT, emit_with(graph, TRIGA_LESS, at, 0)));
}

/* To antialias, the filter widens as the axis shrinks. An axis that is @unchanged has one tap. */
static const struct triga_value *interpolate(const struct filter *filter,
					     const struct triga_value *x,
					     const struct triga_value *at,
					     const struct triga_value *unchanged)
{
	struct triga_graph *graph = filter->graph;
	const struct triga_value *one = emit_like(graph, at, 1);
	const struct triga_value *density =
		filter->antialias ? emit_binary(graph, TRIGA_MIN, filter->scale, one) : one;
	const struct triga_value *reach =
		emit_like(graph, at, filter->attrs.mode == TRIGA_RESIZE_CUBIC ? 2 : 1);
	const struct triga_value *taps, *pixels, *weights;

	reach = emit_select(graph, unchanged, one,
			    emit_unary(graph, TRIGA_CEIL, over(graph, reach, density)));
	taps = emit_select(graph, unchanged, one, plus(graph, reach, reach));
	at = emit_column(graph, at, 1);
	pixels = plus(graph, emit_unary(graph, TRIGA_FLOOR, at), minus(graph, one, reach));
	pixels = plus(graph, pixels, emit_positions(graph, taps, 0));
	weights = weights_at(filter,
			     times(graph, emit_unary(graph, TRIGA_ABS, minus(graph, pixels, at)),
				   density));
	if (filter->attrs.exclude_outside)
		weights = times(graph, weights,
				emit_cast_like(graph, is_inside(filter, pixels), weights));
	weights = over(graph, weights,
		       emit_reduce(graph, TRIGA_REDUCE_SUM, weights, EMIT_INTS(graph, 1), true));
	weights = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, emit_cast_like(graph, weights, x),
			       emit_axes(graph, 2, rank_of(x) + 1 - filter->axis));
	x = times(graph, gather_at(filter, x, pixels), weights);
	return emit_reduce(graph, TRIGA_REDUCE_SUM, x, EMIT_INTS(graph, filter->axis + 1), false);
}

static const struct triga_value *is_unchanged(const struct filter *filter)
{
	struct triga_graph *graph = filter->graph;
	const struct triga_value *same = emit_with(graph, TRIGA_EQUAL, filter->scale, 1);

	if (filter->attrs.grid != GRID_CROP)
		return same;
	same = emit_binary(graph, TRIGA_AND, same, emit_with(graph, TRIGA_EQUAL, filter->start, 0));
	return emit_binary(graph, TRIGA_AND, same, emit_with(graph, TRIGA_EQUAL, filter->end, 1));
}

const struct triga_value *filter_apply(const struct filter *filter, const struct triga_value *x)
{
	struct triga_graph *graph = filter->graph;
	const struct triga_value *unchanged = is_unchanged(filter);
	const struct triga_value *at, *y;
	double truth;

	if (triga_value_scalar(unchanged, &truth) && truth)
		return x;
	at = emit_positions(graph, filter->output, 0);
	at = emit_select(graph, unchanged, at, sources(filter, at));
	/* A place that float32 cannot tell from a pixel, an edge or a tie is there. */
	at = emit_cast_like(graph, emit_cast(graph, at, TRIGA_FLOAT32), at);
	y = filter->attrs.mode == TRIGA_RESIZE_NEAREST ? nearest(filter, x, at) :
							 interpolate(filter, x, at, unchanged);
	if (filter->attrs.grid != GRID_CROP)
		return y;
	at = emit_column(graph, is_inside(filter, at), rank_of(x) - 1 - filter->axis);
	return emit_select(graph, at, y, emit_like(graph, y, filter->outside));
}
