// SPDX-License-Identifier: MIT
/*
 * Only a plain convolution has integer and scaled forms, so a transposed one with stored weights
 * becomes one. Where subpixel.c cannot do that, zeros go between the input's pixels, and the
 * kernel, turned round, slides over them all.
 */
#include "passes/integers.h"
#include "passes/subpixel.h"

#define MAX_MOVES 4

/* The zeros may multiply the input, and the work, by this much. */
#define MAX_SPREAD 9

static bool comes_from_bytes(const struct triga_value *x)
{
	for (int moves = 0; moves < MAX_MOVES; moves++) {
		const struct triga_node *move = made_by(x, TRIGA_OP_TRANSPOSE) ?:
							made_by(x, TRIGA_OP_RESHAPE);

		x = move ? move->inputs[0] : x;
	}
	return made_by(x, TRIGA_OP_DEQUANTISE) && is_byte(x->producer->inputs[0]->type);
}

/* @x with zeros after each pixel along @axis, so that its pixels lie @stride apart. */
static const struct triga_value *spread_out(struct triga_graph *graph, const struct triga_value *x,
					    int axis, int64_t stride)
{
	int64_t pads[] = { 0, 0, 0, 0, stride - 1, 0 };
	struct triga_pad_attrs zeros = { 0 };
	struct triga_shape shape;

	if (!x || stride == 1)
		return x;
	shape = x->shape;
	x = triga_graph_add_reshape(graph, x,
				    TRIGA_SHAPE(dims_product(shape.dims, axis + 1), 1, -1));
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &zeros, x,
			   triga_graph_add_ints(graph, pads, ARRAY_SIZE(pads)));
	shape.dims[axis] *= stride;
	return triga_graph_add_reshape(graph, x, &shape);
}

/* From [C, kernel..., O / groups] to [O, kernel..., C / groups]. */
static const struct triga_value *turn_round(struct triga_graph *graph, const struct stored *stored,
					    int64_t groups)
{
	struct triga_shape shape = stored->shape;
	int last = shape.rank - 1;
	int64_t inputs = shape.dims[0] / groups, outputs = shape.dims[last];
	const struct triga_value *weights = triga_graph_add_reshape(
		graph, stored->integers, TRIGA_SHAPE(groups, inputs, -1, outputs));

	weights = subpixel_slice(graph, weights, 2, -1, INT64_MIN, -1);
	weights = triga_graph_add_transpose(graph, weights, (int32_t[]){ 0, 3, 2, 1 }, 4);
	shape.dims[0] = groups * outputs;
	shape.dims[last] = inputs;
	return triga_graph_add_reshape(graph, weights, &shape);
}

/* A parameter on the grid [groups, 1..., O / groups], as one for those weights. */
static const struct triga_value *as_column(struct triga_graph *graph,
					   const struct triga_value *parameter)
{
	struct triga_shape column;

	if (!parameter || !parameter->shape.rank)
		return parameter;
	column.rank = parameter->shape.rank;
	for (int axis = 0; axis < column.rank; axis++)
		column.dims[axis] = axis ? 1 : -1;
	return triga_graph_add_reshape(graph, parameter, &column);
}

static const struct triga_value *turned_weights(struct triga_graph *graph, struct stored stored,
						int64_t groups)
{
	stored.integers = turn_round(graph, &stored, groups);
	stored.scale = as_column(graph, stored.scale);
	stored.zero = as_column(graph, stored.zero);
	return stored_dequantise(graph, &stored);
}

/* Give each channel of the result a scale, unless they vary within one. */
static bool settle_channels(struct triga_graph *graph, struct stored *stored, int64_t groups)
{
	int last = stored->shape.rank - 1;
	struct triga_shape grid;

	if (!stored->scale || !stored_find_grid(stored, &grid) || groups % grid.dims[0] ||
	    triga_shape_elements(&grid) != grid.dims[0] * grid.dims[last])
		return false;
	grid.dims[0] = groups;
	grid.dims[last] = stored->shape.dims[last];
	return stored_settle(graph, stored, &grid);
}

/* How many zeros the spread input needs before and after it along @axis. Under 0 cuts it. */
static bool measure_border(const struct triga_node *node, int axis, int64_t border[2])
{
	const struct triga_window *window = &node->attrs.deconv.window;
	int64_t reach = (node->inputs[1]->shape.dims[1 + axis] - 1) * window->dilations[axis];
	int64_t length = node->inputs[0]->shape.dims[1 + axis] * window->strides[axis];

	border[0] = reach - window->before[axis];
	border[1] = node->outputs[0]->shape.dims[1 + axis] + window->before[axis] - length;
	return max64(border[0], border[1]) <= INT32_MAX &&
	       length + min64(border[0], 0) + min64(border[1], 0) > 0;
}

static const struct triga_value *slide_over_zeros(struct rewrite *rewrite,
						  const struct triga_node *node,
						  const struct stored *stored)
{
	const struct triga_window *window = &node->attrs.deconv.window;
	const struct triga_value *x = rewrite_value(rewrite, node->inputs[0]), *weights;
	struct triga_conv_attrs conv = { node->attrs.deconv.groups };
	struct triga_graph *graph = rewrite->graph;
	int64_t border[2], spread = 1;

	weights = turned_weights(graph, *stored, conv.groups);
	for (int axis = 0; axis < stored->shape.rank - 2; axis++) {
		spread *= window->strides[axis];
		if (!weights || spread > MAX_SPREAD || !measure_border(node, axis, border))
			return NULL;
		x = spread_out(graph, x, 1 + axis, window->strides[axis]);
		if (min64(border[0], border[1]) < 0)
			x = subpixel_slice(graph, x, 1 + axis, max64(-border[0], 0),
					   border[1] < 0 ? border[1] : INT64_MAX, 1);
		conv.window.before[axis] = (int32_t)max64(border[0], 0);
		conv.window.after[axis] = (int32_t)max64(border[1], 0);
		conv.window.dilations[axis] = window->dilations[axis];
	}
	return TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &conv, x, weights,
			      rewrite_value(rewrite, node_input(node, 2)));
}

const struct triga_value *deconv_unfold(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct triga_value *result;
	struct stored stored;

	if (!triga_node_flops(node) || !stored_read_any(rewrite->graph, node->inputs[1], &stored) ||
	    !triga_shape_equal(&stored.shape, &stored.integers->shape) ||
	    !settle_channels(rewrite->graph, &stored, node->attrs.deconv.groups))
		return NULL;
	result = subpixel_add_stored(rewrite, node, stored);
	/* Multiplying zeros is worth it to keep bytes, or weights of half a byte. */
	if (result || (is_byte(stored.integers->type) && !comes_from_bytes(node->inputs[0])))
		return result;
	return slide_over_zeros(rewrite, node, &stored);
}
