// SPDX-License-Identifier: MIT
/* Following values back to where their channels were moved. */
#include "common/layout.h"

#define MAX_STEPS 16

static bool keeps_axes(enum triga_op op)
{
	return op == TRIGA_OP_UNARY || op == TRIGA_OP_BINARY || op == TRIGA_OP_CAST ||
	       op == TRIGA_OP_PAD || op == TRIGA_OP_SOFTMAX;
}

const struct triga_value *layout_source(const struct triga_value *value)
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

const struct triga_value *layout_before_move(const struct triga_value *value,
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

bool layout_is_convolution(const struct triga_node *node)
{
	return node &&
	       (triga_node_op(node) == TRIGA_OP_CONV || triga_node_op(node) == TRIGA_OP_DECONV);
}
