// SPDX-License-Identifier: MIT
/*
 * ONNX declares no layouts, but its convolutions are channels-first. An input
 * that is transposed to that order on its way to one must be channels-last, and
 * likewise an output on its way from one.
 */
#include "common/emit.h"
#include "onnx/import.h"

#define MAX_STEPS 16

static bool keeps_axes(enum triga_op op)
{
	return op == TRIGA_OP_UNARY || op == TRIGA_OP_BINARY || op == TRIGA_OP_CAST ||
	       op == TRIGA_OP_PAD || op == TRIGA_OP_SOFTMAX;
}

/* Go back from @value over ops that leave the axes where they are. */
static const struct triga_value *source_of(const struct triga_value *value)
{
	for (int step = 0; step < MAX_STEPS; step++) {
		const struct triga_node *node = triga_value_producer(value);

		if (!node || !keeps_axes(triga_node_op(node)))
			break;
		value = triga_node_input(node, triga_value_is_constant(triga_node_input(node, 0)));
	}
	return value;
}

/* Converters write a transpose of a single channel as a reshape. */
static bool moves_one_channel(const struct triga_shape *last, const struct triga_shape *first)
{
	return last->rank == 4 && first->rank == 4 && last->dims[3] == 1 && first->dims[1] == 1 &&
	       last->dims[1] > 1 && last->dims[1] == first->dims[2] &&
	       last->dims[2] == first->dims[3];
}

/* What @value is made of by moving the channels to their place in @layout; else NULL. */
static const struct triga_value *before_move(const struct triga_value *value,
					     enum triga_layout layout)
{
	const struct triga_node *node = triga_value_producer(value);
	const struct triga_value *input = node ? triga_node_input(node, 0) : NULL;
	const struct triga_shape *from = triga_value_shape(input);
	const struct triga_shape *to = triga_value_shape(value);
	const struct triga_transpose_attrs *attrs;

	if (node && triga_node_op(node) == TRIGA_OP_RESHAPE) {
		if (layout == TRIGA_NCHW)
			return moves_one_channel(from, to) ? input : NULL;
		return moves_one_channel(to, from) ? input : NULL;
	}
	if (!node || triga_node_op(node) != TRIGA_OP_TRANSPOSE)
		return NULL;
	attrs = triga_node_attrs(node);
	for (int axis = 0; axis < attrs->rank; axis++) {
		if (attrs->perm[axis] != channel_perm(layout, attrs->rank, axis))
			return NULL;
	}
	return attrs->rank >= 3 ? input : NULL;
}

/* What @value is made of by a move to channels-first and then one to channels-last. */
static const struct triga_value *before_round_trip(const struct triga_value *value)
{
	value = before_move(source_of(value), TRIGA_NHWC);
	return source_of(before_move(source_of(value), TRIGA_NCHW));
}

static bool is_convolution(const struct triga_node *node)
{
	return node &&
	       (triga_node_op(node) == TRIGA_OP_CONV || triga_node_op(node) == TRIGA_OP_DECONV);
}

void onnx_mark_layouts(struct triga_graph *graph)
{
	for (size_t i = 0; i < triga_graph_node_count(graph); i++) {
		const struct triga_node *node = triga_graph_node(graph, i);
		const struct triga_value *x = triga_node_input(node, 0);
		const struct triga_value *input = is_convolution(node) ? before_round_trip(x) :
									 NULL;

		if (input && !triga_value_producer(input) &&
		    triga_value_shape(input)->rank == triga_value_shape(x)->rank)
			triga_graph_set_value_layout(graph, input, TRIGA_NHWC);
	}
	for (size_t i = 0; i < triga_graph_output_count(graph); i++) {
		const struct triga_value *output = triga_graph_output(graph, i);

		if (is_convolution(triga_value_producer(before_round_trip(output))))
			triga_graph_set_value_layout(graph, output, TRIGA_NHWC);
	}
}
