// SPDX-License-Identifier: MIT
/* Concat. */
#include "ir/ops/ops.h"

static int append_part(struct triga_shape *shape, int along, const struct triga_value *input)
{
	struct triga_shape part = shape_at_rank(input, shape->rank);
	struct triga_shape joined = *shape;
	bool fits = part.rank == shape->rank;

	for (int axis = 0; fits && axis < shape->rank; axis++) {
		int64_t *dim = &joined.dims[axis];

		if (axis != along)
			fits = dim_merge(dim, part.dims[axis]);
		else if (*dim < 0 || part.dims[axis] < 0)
			*dim = TRIGA_UNKNOWN;
		else if (__builtin_add_overflow(*dim, part.dims[axis], dim))
			*dim = INT64_MAX;
	}
	if (!fits)
		return triga_fail(-EINVAL, "%s has shape %s, which cannot join %s along axis %d",
				  input_phrase(input).text, shape_phrase(&part).text,
				  shape_phrase(shape).text, along);
	*shape = joined;
	return 0;
}

static int concat_infer(struct triga_node *node)
{
	struct triga_value *output = node->outputs[0];
	int32_t *axis = &node->attrs.concat.axis;
	int rank = TRIGA_UNKNOWN;
	int err;

	for (size_t i = 0; i < node->input_count && rank < 0; i++)
		rank = node->inputs[i]->shape.rank;
	output->type = node->inputs[0]->type;
	output->shape = shape_at_rank(node->inputs[0], rank);
	err = axis_resolve(axis, rank);
	for (size_t i = 1; i < node->input_count && !err; i++) {
		err = check_type(node->inputs[i], output->type, "the input");
		if (!err)
			err = append_part(&output->shape, *axis, node->inputs[i]);
	}
	return err;
}

static int concat_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	const struct triga_value *output = node->outputs[0];
	int axis = node->attrs.concat.axis;
	struct triga_view from, to;

	triga_view_dense(&output->shape, &to);
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_shape *part = &node->inputs[i]->shape;

		triga_view_dense(part, &from);
		strided_copy(part, element_size(output->type), outputs[0], &to, inputs[i], &from);
		to.offset += part->dims[axis] * to.strides[axis];
	}
	return 0;
}

const struct op_descriptor op_concat = {
	.name = "concat",
	.attrs_bytes = sizeof(struct triga_concat_attrs),
	.min_inputs = 1,
	.max_inputs = ANY_INPUT_COUNT,
	.outputs = 1,
	.infer = concat_infer,
	.evaluate = concat_evaluate,
};
