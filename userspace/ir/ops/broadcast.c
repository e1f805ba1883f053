// SPDX-License-Identifier: MIT
/* Broadcast. */
#include "ir/ops/operand.h"

static int broadcast_infer(struct triga_node *node)
{
	struct triga_value *output = output_like_input(node);
	struct triga_shape wanted;
	struct operand dims;
	int err = operand_read(node->inputs[1], TRIGA_MAX_RANK, "the new shape", &dims);

	if (!err)
		err = operand_to_shape(&dims, &wanted);
	return err ?: shape_broadcast(&output->shape, &wanted);
}

static bool broadcast_view(const struct triga_node *node, const struct triga_view *input,
			   struct triga_view *output)
{
	view_broadcast(&node->inputs[0]->shape, input, node->outputs[0]->shape.rank, output);
	return true;
}

const struct op_descriptor op_broadcast = {
	.name = "broadcast",
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 1,
	.shape_operands = BIT(1),
	.infer = broadcast_infer,
	.evaluate = view_evaluate,
	.view = broadcast_view,
};
