// SPDX-License-Identifier: MIT
/* Transpose. */
#include "ir/ops/operand.h"

static int transpose_infer(struct triga_node *node)
{
	struct triga_transpose_attrs *attrs = &node->attrs.transpose;
	const struct triga_value *x = node->inputs[0];
	struct triga_value *output = output_like_input(node);
	int rank = attrs->rank ?: x->shape.rank;
	struct triga_shape input;
	struct operand perm;
	uint32_t mask;
	int err = check_range(attrs->rank, 0, TRIGA_MAX_RANK, "the permutation's length");

	if (err || rank < 0)
		return err;
	operand_fill(&perm, rank, rank - 1, -1);
	for (int axis = 0; axis < attrs->rank; axis++)
		perm.ints[axis] = attrs->perm[axis];
	err = check_rank(x, rank, rank, "the input") ?: operand_resolve_axes(&perm, rank, &mask);
	if (err)
		return err;
	input = shape_at_rank(x, rank);
	*attrs = (struct triga_transpose_attrs){ .rank = rank };
	output->shape.rank = rank;
	for (int axis = 0; axis < rank; axis++) {
		attrs->perm[axis] = (int32_t)perm.ints[axis];
		output->shape.dims[axis] = input.dims[perm.ints[axis]];
	}
	return 0;
}

static bool transpose_view(const struct triga_node *node, const struct triga_view *input,
			   struct triga_view *output)
{
	const struct triga_transpose_attrs *attrs = &node->attrs.transpose;

	for (int axis = 0; axis < attrs->rank; axis++)
		output->strides[axis] = input->strides[attrs->perm[axis]];
	return true;
}

const struct op_descriptor op_transpose = {
	.name = "transpose",
	.attrs_bytes = sizeof(struct triga_transpose_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = transpose_infer,
	.evaluate = view_evaluate,
	.view = transpose_view,
};
