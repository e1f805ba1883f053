// SPDX-License-Identifier: MIT
/* The gradients of a product are products again. */
#include "rules.h"

void undo_epilogue(struct backward *back)
{
	struct triga_unary_attrs activation = activation_of(back->node);
	const struct triga_value *sum;

	if (activation.kind == TRIGA_IDENTITY)
		return;
	sum = product_before_activation(back->graph, back->node,
					TRIGA_INPUTS(back->x, input_of(back, 1), input_of(back, 2),
						     input_of(back, 3)));
	back->dy = unary_gradient(back->graph, &activation, sum, back->y, back->dy);
}

/* @x as a matrix whose rows are along its last axis. */
static const struct triga_value *as_matrix(struct triga_graph *graph, const struct triga_value *x)
{
	return triga_graph_add_reshape(graph, x,
				       TRIGA_SHAPE(extent_of(x, 0, rank_of(x) - 1), dim_of(x, -1)));
}

static const struct triga_value *transposed_times(struct triga_graph *graph,
						  const struct triga_value *a,
						  const struct triga_value *b)
{
	return matmul(graph, swapped(graph, a, -1, -2), b, false);
}

static void give_to_addends(struct backward *back)
{
	give(back, TRIGA_PRODUCT_BIAS, back->dy);
	give(back, TRIGA_PRODUCT_RESIDUAL, back->dy);
}

void matmul_rule(struct backward *back)
{
	bool transposes = ((const struct triga_matmul_attrs *)back->attrs)->transpose_b;
	const struct triga_value *a = back->x, *b = input_of(back, 1), *dy = back->dy;
	struct triga_graph *graph = back->graph;

	give_to_addends(back);
	give(back, 0, matmul(graph, dy, b, !transposes));
	if (rank_of(b) == 2) {
		a = as_matrix(graph, a);
		dy = as_matrix(graph, dy);
	}
	give(back, 1, transposes ? transposed_times(graph, dy, a) : transposed_times(graph, a, dy));
}

static int64_t span_of(const struct triga_window *window, const struct triga_value *weights,
		       int axis)
{
	return (dim_of(weights, 1 + axis) - 1) * window->dilations[axis] + 1;
}

/* How far the last window reaches past @x. If it is negative, no window reads that much. */
static int64_t overhang(const struct triga_window *window, const struct triga_value *x,
			const struct triga_value *weights, const struct triga_value *y, int axis)
{
	return (dim_of(y, 1 + axis) - 1) * window->strides[axis] + span_of(window, weights, axis) -
	       window->before[axis] - dim_of(x, 1 + axis);
}

/* The weights with their windows turned round, and each group's inputs for its outputs. */
static const struct triga_value *flipped(struct triga_graph *graph,
					 const struct triga_value *weights, int64_t groups)
{
	struct triga_shape shape = *triga_value_shape(weights);
	int64_t outputs = dim_of(weights, 0) / groups, inputs = dim_of(weights, -1);
	int64_t taps = extent_of(weights, 1, shape.rank - 1);

	shape.dims[0] = groups * inputs;
	shape.dims[shape.rank - 1] = outputs;
	weights =
		triga_graph_add_reshape(graph, weights, TRIGA_SHAPE(groups, outputs, taps, inputs));
	weights = swapped(graph, reversed(graph, weights, 2), 1, 3);
	return triga_graph_add_reshape(graph, weights, &shape);
}

const struct triga_value *conv_data_gradient(struct triga_graph *graph,
					     const struct triga_conv_attrs *conv,
					     const struct triga_value *x,
					     const struct triga_value *weights,
					     const struct triga_value *dy)
{
	const struct triga_window *window = &conv->window;
	struct triga_deconv_attrs spreading = { conv->groups, *window };
	struct triga_conv_attrs gathering = { conv->groups, *window };
	bool gathers = true;

	if (triga_graph_status(graph))
		return NULL;
	for (int axis = 0; axis < rank_of(x) - 2; axis++) {
		int64_t over = overhang(window, x, weights, dy, axis);
		int64_t reach = span_of(window, weights, axis) - 1;

		spreading.window.after[axis] = (int32_t)(over > 0 ? over : 0);
		spreading.extra[axis] = (int32_t)(over < 0 ? -over : 0);
		gathering.window.before[axis] = (int32_t)(reach - window->before[axis]);
		gathering.window.after[axis] = (int32_t)(reach - over);
		gathers &= window->strides[axis] == 1 && reach >= window->before[axis] &&
			   reach >= over;
	}
	if (!gathers)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_DECONV, &spreading, dy, weights);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &gathering, dy,
			      flipped(graph, weights, conv->groups ?: 1));
}

/* Crop @x and set the pads of @window, so that the windows for @y cover just that and its pads. */
static const struct triga_value *fitted(struct triga_graph *graph, struct triga_window *window,
					const struct triga_value *x,
					const struct triga_value *weights,
					const struct triga_value *y)
{
	static const int64_t none[TRIGA_MAX_RANK];
	int64_t before[TRIGA_MAX_RANK] = { 0 }, after[TRIGA_MAX_RANK] = { 0 };

	for (int axis = 0; axis < rank_of(x) - 2; axis++) {
		int64_t over = overhang(window, x, weights, y, axis);
		bool reads_only_pads = -over >= dim_of(x, 1 + axis);

		before[1 + axis] =
			window->before[axis] < 0 || reads_only_pads ? window->before[axis] : 0;
		after[1 + axis] = over < 0 ? over : 0;
		window->before[axis] -= (int32_t)before[1 + axis];
		window->after[axis] = (int32_t)(over - after[1 + axis]);
	}
	return padded(graph, padded(graph, x, before, none), none, after);
}

/* A convolution of @x in which the batch is the channels, and @dy the window. */
static const struct triga_value *weights_gradient(struct triga_graph *graph,
						  struct triga_conv_attrs conv,
						  const struct triga_value *x,
						  const struct triga_value *weights,
						  const struct triga_value *dy)
{
	int64_t groups = conv.groups ?: 1, images = dim_of(x, 0), inputs = dim_of(weights, -1);
	bool is_pointwise = groups == 1;
	struct triga_shape shape;

	x = fitted(graph, &conv.window, x, weights, dy);
	if (!x)
		return NULL;
	shape = *triga_value_shape(x);
	for (int axis = 0; axis < shape.rank - 2; axis++) {
		int32_t stride = conv.window.strides[axis];

		is_pointwise &= dim_of(weights, 1 + axis) == 1 && stride == 1 &&
				!conv.window.before[axis] && !conv.window.after[axis];
		conv.window.strides[axis] = conv.window.dilations[axis];
		conv.window.dilations[axis] = stride;
	}
	if (is_pointwise)
		return shaped_like(
			graph, transposed_times(graph, as_matrix(graph, dy), as_matrix(graph, x)),
			weights);
	x = triga_graph_add_reshape(
		graph, x, TRIGA_SHAPE(images, extent_of(x, 1, shape.rank - 1), groups, inputs));
	shape.dims[0] = inputs;
	shape.dims[shape.rank - 1] = groups * images;
	x = triga_graph_add_reshape(graph, swapped(graph, x, 0, 3), &shape);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &conv, x, swapped(graph, dy, 0, -1));
	return swapped(graph, x, 0, -1);
}

void conv_rule(struct backward *back)
{
	const struct triga_conv_attrs *attrs = back->attrs;
	struct triga_conv_attrs conv = { attrs->groups, attrs->window };
	const struct triga_value *weights = input_of(back, 1);

	give_to_addends(back);
	if (wants(back, 0))
		give(back, 0, conv_data_gradient(back->graph, &conv, back->x, weights, back->dy));
	if (wants(back, 1))
		give(back, 1, weights_gradient(back->graph, conv, back->x, weights, back->dy));
}

/* It is the data gradient of a convolution, in which its input and output have changed places. */
void deconv_rule(struct backward *back)
{
	const struct triga_deconv_attrs *attrs = back->attrs;
	struct triga_conv_attrs conv = { attrs->groups, attrs->window };
	const struct triga_value *weights = input_of(back, 1);
	const struct triga_value *dy =
		fitted(back->graph, &conv.window, back->dy, weights, back->x);

	give_to_addends(back);
	give(back, 0, TRIGA_ADD_NODE(back->graph, TRIGA_OP_CONV, &conv, dy, weights));
	if (dy && wants(back, 1))
		give(back, 1, weights_gradient(back->graph, conv, dy, weights, back->x));
}
