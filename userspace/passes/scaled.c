// SPDX-License-Identifier: MIT
/* Ops on floats whose constant weights stay the integers that a file has. */
#include "passes/integers.h"
#include "passes/subpixel.h"

/* Shorter blocks have more bytes of scales than of weights. */
#define LEAST_BLOCK 8

/* Refine @grid until each cell is one run of memory, within one index of the first axis. */
static void cut_rows(const struct triga_shape *shape, struct triga_shape *grid)
{
	int last = grid->rank - 1;

	while (last && grid->dims[last] == 1)
		last--;
	for (int axis = 0; axis < last || !axis; axis++)
		grid->dims[axis] = shape->dims[axis];
}

/* Settle @stored on a @grid that has so many @blocks along a sum, unless those are too short. */
static bool settle_blocks(struct triga_graph *graph, struct stored *stored,
			  const struct triga_shape *grid, int64_t blocks)
{
	return (blocks == 1 ||
		value_elements(stored->integers) >= triga_shape_elements(grid) * LEAST_BLOCK) &&
	       stored_settle(graph, stored, grid);
}

/* A parameter on the grid of the weights of @node, in the shape that its scaled form takes. */
static const struct triga_value *by_block(struct triga_graph *graph, const struct triga_node *node,
					  const struct triga_value *parameter)
{
	int rank = parameter ? parameter->shape.rank : 0;
	int32_t order[TRIGA_MAX_RANK];

	if (!rank || (node->op == TRIGA_OP_MATMUL && !node->attrs.matmul.transpose_b))
		return parameter;
	if (node->op == TRIGA_OP_CONV) {
		rank = 2;
		parameter = triga_graph_add_reshape(graph, parameter,
						    TRIGA_SHAPE(product_width(node), -1));
	}
	for (int axis = 0; axis < rank; axis++)
		order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
	return triga_graph_add_transpose(graph, parameter, order, rank);
}

/* @x with @count channels of zeros after its own. */
static const struct triga_value *lengthen(struct triga_graph *graph, const struct triga_value *x,
					  int64_t count)
{
	size_t length = 2 * (size_t)x->shape.rank;
	int64_t pads[2 * TRIGA_MAX_RANK] = { 0 };
	struct triga_pad_attrs zeros = { 0 };

	pads[length - 1] = count;
	if (!count)
		return x;
	return TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &zeros, x,
			      triga_graph_add_ints(graph, pads, length));
}

const struct triga_value *product_add_scaled(struct rewrite *rewrite, struct draft draft)
{
	const struct triga_value **inputs = draft.inputs, *weights = inputs[TRIGA_PRODUCT_WEIGHTS];
	const struct triga_node *node = &draft.node;
	struct triga_graph *graph = rewrite->graph;
	bool is_conv = node->op == TRIGA_OP_CONV;
	int depth_axis = weights->shape.rank - (is_conv || node->attrs.matmul.transpose_b ? 1 : 2);
	struct triga_shape whole, grid;
	struct stored stored;
	int64_t filling, blocks;

	if (weights->type != TRIGA_FLOAT32 || !stored_read_any(graph, weights, &stored) ||
	    !stored.scale || !stored_find_grid(&stored, &grid))
		return NULL;
	/* What fills up a short last block meets zeros. */
	whole = stored.integers->shape;
	filling = whole.dims[depth_axis] - stored.shape.dims[depth_axis];
	stored.shape.dims[depth_axis] += filling;
	if (!triga_shape_equal(&whole, &stored.shape) ||
	    (filling && is_conv && node->attrs.conv.groups > 1) ||
	    (filling && grid.dims[depth_axis] == 1) ||
	    filling >= whole.dims[depth_axis] / grid.dims[depth_axis])
		return NULL;
	if (is_conv) {
		cut_rows(&whole, &grid);
		blocks = triga_shape_elements(&grid) / grid.dims[0];
	} else {
		blocks = grid.dims[depth_axis];
		grid = whole;
		grid.dims[depth_axis] = blocks;
	}
	if (!settle_blocks(graph, &stored, &grid, blocks))
		return NULL;
	inputs[TRIGA_PRODUCT_X] = lengthen(graph, inputs[TRIGA_PRODUCT_X], filling);
	inputs[TRIGA_PRODUCT_WEIGHTS] = stored.integers;
	inputs[TRIGA_PRODUCT_SCALE] = by_block(graph, node, stored.scale);
	inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] = by_block(graph, node, stored.zero);
	draft.node.op = is_conv ? TRIGA_OP_SCALED_CONV : TRIGA_OP_SCALED_MATMUL;
	return draft_add(rewrite, &draft);
}

/* The rows of a @part of the table at the indices of @node, as [rows, @blocks, the rest]. */
static const struct triga_value *pick_rows(struct rewrite *rewrite, const struct triga_node *node,
					   const struct triga_value *part, int64_t blocks)
{
	const struct triga_value *indices = rewrite_value(rewrite, node->inputs[1]);
	struct triga_graph *graph = rewrite->graph;

	if (!part || !part->shape.rank)
		return part;
	part = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &node->attrs.gather, part, indices);
	return triga_graph_add_reshape(graph, part,
				       TRIGA_SHAPE(value_elements(node->inputs[1]), blocks, -1));
}

const struct triga_value *gather_stored(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct triga_gather_attrs *attrs = &node->attrs.gather;
	const struct triga_value *table = node->inputs[0], *rows;
	struct triga_graph *graph = rewrite->graph;
	struct triga_shape grid, whole;
	struct stored stored;
	int64_t blocks;

	if (attrs->mode != TRIGA_INDEX_AXIS || attrs->axis || table->type != TRIGA_FLOAT32 ||
	    !value_elements(node->outputs[0]) || !stored_read_any(graph, table, &stored) ||
	    !stored.scale || !stored_find_grid(&stored, &grid))
		return NULL;
	whole = stored.integers->shape;
	if (triga_shape_elements(&grid) == 1 && !stored.offset &&
	    triga_shape_equal(&whole, &table->shape)) {
		stored.integers = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, attrs, stored.integers,
						 rewrite_value(rewrite, node->inputs[1]));
		stored.scale = as_scalar(graph, stored.scale);
		stored.zero = as_scalar(graph, stored.zero);
		return stored_dequantise(graph, &stored);
	}
	cut_rows(&whole, &grid);
	blocks = triga_shape_elements(&grid) / grid.dims[0];
	if (whole.dims[0] != table->shape.dims[0] || !settle_blocks(graph, &stored, &grid, blocks))
		return NULL;
	stored.integers = pick_rows(rewrite, node, stored.integers, blocks);
	stored.scale = pick_rows(rewrite, node, stored.scale, blocks);
	stored.zero = pick_rows(rewrite, node, stored.zero, blocks);
	whole.dims[0] = value_elements(node->inputs[1]);
	rows = triga_graph_add_reshape(graph, stored_dequantise(graph, &stored), &whole);
	for (int axis = 1; axis < whole.rank; axis++) {
		if (whole.dims[axis] > table->shape.dims[axis])
			rows = subpixel_slice(graph, rows, axis, 0, table->shape.dims[axis], 1);
	}
	return triga_graph_add_reshape(graph, rows, &node->outputs[0]->shape);
}
