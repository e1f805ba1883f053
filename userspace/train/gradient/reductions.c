// SPDX-License-Identifier: MIT
#include "rules.h"

/* 1 where @a equals @b, and else 0. */
static const struct triga_value *matches(struct triga_graph *graph, const struct triga_value *a,
					 const struct triga_value *b)
{
	return triga_graph_add_cast(graph, triga_graph_add_binary(graph, TRIGA_EQUAL, a, b),
				    triga_value_type(a));
}

/* For each element, the product of the others. It does not divide by a zero. */
static const struct triga_value *other_factors(struct triga_graph *graph,
					       const struct triga_value *x, uint32_t axes)
{
	const struct triga_value *is_zero = matches(graph, x, number_like(graph, x, 0));
	const struct triga_value *zeros = reduced(graph, TRIGA_REDUCE_SUM, is_zero, axes);
	const struct triga_value *safe = add(graph, x, is_zero);
	const struct triga_value *product = reduced(graph, TRIGA_REDUCE_PRODUCT, safe, axes);

	return multiply(graph, divide(graph, product, safe), matches(graph, zeros, is_zero));
}

void reduce_rule(struct backward *back)
{
	const struct triga_reduce_attrs *attrs = back->attrs;
	struct triga_shape kept = *triga_value_shape(back->x);
	uint32_t axes = triga_node_axes(back->node);
	struct triga_graph *graph = back->graph;
	const struct triga_value *dy, *wins;

	if (!elements_of(back->x))
		return;
	for (int axis = 0; axis < kept.rank; axis++)
		kept.dims[axis] = axes & AXIS_BIT(axis) ? 1 : kept.dims[axis];
	dy = triga_graph_add_reshape(graph, back->dy, &kept);
	switch (attrs->kind) {
	case TRIGA_REDUCE_SUM:
		give(back, 0, spread_like(graph, dy, back->x));
		break;
	case TRIGA_REDUCE_MEAN:
		dy = scaled(graph, dy, (double)elements_of(back->y) / (double)elements_of(back->x));
		give(back, 0, spread_like(graph, dy, back->x));
		break;
	case TRIGA_REDUCE_MAX:
	case TRIGA_REDUCE_MIN:
		wins = matches(graph, back->x, triga_graph_add_reshape(graph, back->y, &kept));
		dy = divide(graph, dy, reduced(graph, TRIGA_REDUCE_SUM, wins, axes));
		give(back, 0, multiply(graph, wins, dy));
		break;
	case TRIGA_REDUCE_PRODUCT:
		give(back, 0, multiply(graph, other_factors(graph, back->x, axes), dy));
		break;
	default:
		refuse(back);
	}
}

void cumulate_rule(struct backward *back)
{
	struct triga_cumulate_attrs attrs = *(const struct triga_cumulate_attrs *)back->attrs;

	attrs.reverse = !attrs.reverse;
	if (attrs.product)
		refuse(back);
	give(back, 0,
	     TRIGA_ADD_NODE(back->graph, TRIGA_OP_CUMULATE, &attrs, back->dy, input_of(back, 1)));
}

void topk_rule(struct backward *back)
{
	int axis = axis_of(back, ((const struct triga_topk_attrs *)back->attrs)->axis);

	give(back, 0,
	     summed_by_element(back->graph, back->dy, triga_node_output(back->node, 1), axis,
			       back->x));
}

/* @x as [images, pixels, channels]. */
static const struct triga_value *as_pixels(struct triga_graph *graph, const struct triga_value *x)
{
	return triga_graph_add_reshape(graph, x,
				       TRIGA_SHAPE(dim_of(x, 0), extent_of(x, 1, rank_of(x) - 1),
						   dim_of(x, -1)));
}

static void max_pool_rule(struct backward *back, const struct triga_pool_attrs *attrs)
{
	struct triga_graph *graph = back->graph;
	const struct triga_value *winners =
		TRIGA_ADD_NODE(graph, TRIGA_OP_POOL_INDICES, attrs, back->x);
	const struct triga_value *dy = choose(graph, with_number(graph, TRIGA_LESS, winners, 0),
					      number_like(graph, back->dy, 0), back->dy);

	dy = summed_by_element(graph, as_pixels(graph, dy), as_pixels(graph, winners), 1,
			       as_pixels(graph, back->x));
	give(back, 0, shaped_like(graph, dy, back->x));
}

/* The share that each tap has in the windows along one axis, ready to broadcast to the result. */
static const struct triga_value *tap_shares(struct backward *back,
					    const struct triga_pool_attrs *attrs, int axis)
{
	const struct triga_window *window = &attrs->window;
	bool counts_pads = attrs->kind == TRIGA_POOL_MEAN_PADDED;
	int64_t low = counts_pads ? -window->before[axis] : 0;
	int64_t high = dim_of(back->x, 1 + axis) + (counts_pads ? window->after[axis] : 0);
	struct triga_shape shape = { .rank = rank_of(back->x) - 1 - axis,
				     .dims = { dim_of(back->y, 1 + axis), 1, 1, 1 } };
	double *shares = calloc(triga_shape_elements(&shape), sizeof(*shares));
	const struct triga_value *constant;

	if (!shares) {
		triga_graph_fail(back->graph, -ENOMEM, "out of memory");
		return NULL;
	}
	for (int64_t place = 0; place < shape.dims[0]; place++) {
		int64_t at = place * window->strides[axis] - window->before[axis], taps = 0;

		for (int32_t tap = 0; tap < attrs->kernel[axis];
		     tap++, at += window->dilations[axis])
			taps += at >= low && at < high;
		shares[place] = taps ? 1 / (double)taps : 0;
	}
	constant = triga_graph_add_constant(back->graph, TRIGA_FLOAT64, &shape, shares, 0);
	free(shares);
	return triga_graph_add_cast(back->graph, constant, triga_value_type(back->x));
}

/* A mean is a depthwise convolution with ones, and a factor for each window. */
static void mean_pool_rule(struct backward *back, const struct triga_pool_attrs *attrs)
{
	struct triga_conv_attrs conv = { (int32_t)dim_of(back->x, -1), attrs->window };
	int64_t dims[TRIGA_MAX_RANK] = { conv.groups, 1, 1, 1, 1 };
	struct triga_graph *graph = back->graph;
	const struct triga_value *ones = number_like(graph, back->x, 1), *shares = ones;

	for (int axis = 0; axis < rank_of(back->x) - 2; axis++) {
		dims[1 + axis] = attrs->kernel[axis];
		shares = multiply(graph, shares, tap_shares(back, attrs, axis));
	}
	ones = triga_graph_add_node(
		graph, TRIGA_OP_BROADCAST, NULL, 0,
		TRIGA_INPUTS(ones, triga_graph_add_ints(graph, dims, rank_of(back->x))), NULL);
	give(back, 0,
	     conv_data_gradient(graph, &conv, back->x, ones, multiply(graph, back->dy, shares)));
}

void pool_rule(struct backward *back)
{
	const struct triga_pool_attrs *attrs = back->attrs;

	(attrs->kind == TRIGA_POOL_MAX ? max_pool_rule : mean_pool_rule)(back, attrs);
}
