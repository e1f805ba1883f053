// SPDX-License-Identifier: MIT
/* An output of a device's program. Only that device can compute it. */
#include "ir/ops/operand.h"

static int program_infer(struct triga_node *node)
{
	const struct triga_program_attrs *attrs = &node->attrs.program;
	const struct triga_value *code = node->inputs[TRIGA_PROGRAM_CODE];
	struct operand dims;
	int err;

	if (!attrs->format[0] || attrs->format[sizeof(attrs->format) - 1] ||
	    attrs->device[sizeof(attrs->device) - 1])
		return triga_fail(-EINVAL, "a program's format or device is no name");
	if (!code->constant || code->type != TRIGA_UINT8 ||
	    !node->inputs[TRIGA_PROGRAM_SHAPE]->constant)
		return triga_fail(-EINVAL, "a program's bytes and shape must be constants");
	node->outputs[0]->type = attrs->type;
	err = operand_read(node->inputs[TRIGA_PROGRAM_SHAPE], TRIGA_MAX_RANK, "the shape", &dims);
	return err ?: operand_to_shape(&dims, &node->outputs[0]->shape);
}

int program_decline(const struct triga_node *node)
{
	return triga_fail(-EOPNOTSUPP, "it is a program that only the device \"%s\" can run",
			  node->attrs.program.device);
}

static int program_evaluate(const struct triga_node *node, const void *const *inputs,
			    void *const *outputs, void *scratch)
{
	return program_decline(node);
}

const struct op_descriptor op_program = {
	.name = "program",
	.attrs_bytes = sizeof(struct triga_program_attrs),
	.min_inputs = TRIGA_PROGRAM_INPUTS,
	.max_inputs = ANY_INPUT_COUNT,
	.outputs = 1,
	.shape_operands = BIT(TRIGA_PROGRAM_SHAPE),
	.varies = true,
	.infer = program_infer,
	.evaluate = program_evaluate,
};
