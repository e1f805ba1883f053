// SPDX-License-Identifier: MIT
/* Reshape, with its forms squeeze, unsqueeze and flatten. */
#include "ir/ops/operand.h"

/* The product of the dimensions that are not in the mask @skipped. */
static int64_t product_without(struct triga_shape shape, uint32_t skipped)
{
	for (int axis = 0; axis < shape.rank; axis++) {
		if (skipped & BIT(axis))
			shape.dims[axis] = 1;
	}
	return shape.rank < 0 ? TRIGA_UNKNOWN : dims_product(shape.dims, shape.rank);
}

static int cannot_reshape(const struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];

	return triga_fail(-EINVAL, "%s has shape %s, which cannot be reshaped to %s",
			  input_phrase(x).text, shape_phrase(&x->shape).text,
			  shape_phrase(&node->outputs[0]->shape).text);
}

/* Give output @axis what is left. The @kept axes are equal on both sides, and cancel out. */
static int take_the_rest(struct triga_node *node, int axis, uint32_t kept)
{
	struct triga_shape *shape = &node->outputs[0]->shape;
	int64_t elements = product_without(node->inputs[0]->shape, kept);
	int64_t others = product_without(*shape, kept | BIT(axis));

	if (!others || (elements > 0 && others > 0 && elements % others))
		return cannot_reshape(node);
	if (elements >= 0 && others > 0)
		shape->dims[axis] = elements / others;
	return 0;
}

static int check_element_count(struct triga_node *node)
{
	struct triga_shape *shape = &node->outputs[0]->shape;
	int64_t elements = product_without(node->inputs[0]->shape, 0);
	uint32_t unknown = 0;
	int64_t others;

	for (int axis = 0; axis < shape->rank; axis++)
		unknown |= shape->dims[axis] < 0 ? BIT(axis) : 0;
	others = product_without(*shape, unknown);
	if (elements < 0 || others < 0)
		return 0;
	if (unknown && others ? elements % others : elements != others)
		return cannot_reshape(node);
	/* A single unknown dimension has no choice. */
	if (others && __builtin_popcount(unknown) == 1)
		shape->dims[__builtin_ctz(unknown)] = elements / others;
	return 0;
}

static bool keeps_axis(const struct triga_node *node, int axis)
{
	struct entry entry = operand_entry(node->inputs[1], axis);

	if (entry.known)
		return !entry.number.integer &&
		       node->attrs.reshape.mode == TRIGA_RESHAPE_KEEP_ZEROS;
	return entry.dim_of == node->inputs[0] && entry.axis == axis;
}

static int infer_to(struct triga_node *node)
{
	const struct triga_shape *input = &node->inputs[0]->shape;
	struct triga_shape *shape = &node->outputs[0]->shape;
	struct operand dims;
	uint32_t kept = 0;
	int rest = -1;
	int err = operand_read(node->inputs[1], TRIGA_MAX_RANK, "the new shape", &dims);

	if (err)
		return err;
	for (int axis = 0; axis < dims.length; axis++) {
		if (operand_knows(&dims, axis) && dims.ints[axis] == -1) {
			if (rest >= 0)
				return triga_fail(-EINVAL, "the new shape has more than one -1");
			rest = axis;
			dims.known &= ~BIT(axis);
		} else if (keeps_axis(node, axis)) {
			if (input->rank >= 0 && axis >= input->rank)
				return triga_fail(-EINVAL,
						  "the new shape keeps axis %d, but %s has rank %d",
						  axis, input_phrase(node->inputs[0]).text,
						  input->rank);
			kept |= BIT(axis);
			dims.known &= ~BIT(axis);
		}
	}
	err = operand_to_shape(&dims, shape);
	for (int axis = 0; axis < input->rank; axis++) {
		if (kept & BIT(axis))
			shape->dims[axis] = input->dims[axis];
	}
	if (!err && rest >= 0)
		err = take_the_rest(node, rest, kept);
	return err ?: check_element_count(node);
}

static int infer_squeeze(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];
	struct triga_shape *shape = &node->outputs[0]->shape;
	bool all = !node_input(node, 1);
	struct operand axes;
	uint32_t dropped;
	int err = operand_read_axes(node_input(node, 1), x->shape.rank, &axes, &dropped);

	if (err || x->shape.rank < 0 || axes.length < 0 || (all && !value_is_static(x)))
		return err;
	shape_unknown(shape, axes.complete ? 0 : x->shape.rank - axes.length);
	for (int axis = 0; axis < x->shape.rank; axis++) {
		int64_t dim = x->shape.dims[axis];

		if (dropped & BIT(axis)) {
			if (!dim_merge(&dim, 1))
				return triga_fail(-EINVAL,
						  "axis %d of %s has length %" PRId64
						  ", and cannot be squeezed",
						  axis, input_phrase(x).text, dim);
		} else if (axes.complete && !(all && dim == 1)) {
			shape->dims[shape->rank++] = dim;
		}
	}
	return 0;
}

static int infer_unsqueeze(struct triga_node *node)
{
	const struct triga_shape *input = &node->inputs[0]->shape;
	struct triga_shape *shape = &node->outputs[0]->shape;
	int rank = TRIGA_UNKNOWN;
	struct operand axes;
	uint32_t added;
	int err = operand_read(node->inputs[1], TRIGA_MAX_RANK, "the list of axes", &axes);

	if (input->rank >= 0 && axes.length >= 0)
		rank = input->rank + axes.length;
	if (!err && rank >= 0)
		err = check_range(rank, 0, TRIGA_MAX_RANK, "the new rank");
	if (!err)
		err = operand_resolve_axes(&axes, rank, &added);
	if (err)
		return err;
	shape_unknown(shape, rank);
	for (int axis = 0, next = 0; axis < rank; axis++) {
		if (added & BIT(axis))
			shape->dims[axis] = 1;
		else if (axes.complete)
			shape->dims[axis] = input->dims[next++];
	}
	return 0;
}

static int infer_flatten(struct triga_node *node)
{
	const struct triga_shape *input = &node->inputs[0]->shape;
	struct triga_shape *shape = &node->outputs[0]->shape;
	int limit = input->rank < 0 ? TRIGA_MAX_RANK : input->rank;
	int64_t axis;
	bool known;
	int err = operand_read_single(node->inputs[1], "the axis", &axis, &known);

	shape_unknown(shape, 2);
	if (!err && known)
		err = check_range(axis, -limit, limit, "the axis");
	if (err || !known)
		return err;
	if (input->rank < 0) {
		shape->dims[0] = axis ? TRIGA_UNKNOWN : 1;
		return 0;
	}
	if (axis < 0)
		axis += input->rank;
	shape->dims[0] = dims_product(input->dims, axis);
	shape->dims[1] = dims_product(input->dims + axis, input->rank - axis);
	return 0;
}

static int reshape_infer(struct triga_node *node)
{
	static int (*const rules[])(struct triga_node * node) = {
		[TRIGA_RESHAPE_TO] = infer_to,
		[TRIGA_RESHAPE_KEEP_ZEROS] = infer_to,
		[TRIGA_RESHAPE_SQUEEZE] = infer_squeeze,
		[TRIGA_RESHAPE_UNSQUEEZE] = infer_unsqueeze,
		[TRIGA_RESHAPE_FLATTEN] = infer_flatten,
	};
	uint32_t mode = node->attrs.reshape.mode;

	node->outputs[0]->type = node->inputs[0]->type;
	if (!node_input(node, 1) && mode != TRIGA_RESHAPE_SQUEEZE)
		return triga_fail(-EINVAL, "input 1 of reshape is missing");
	return check_range(mode, 0, ARRAY_SIZE(rules) - 1, "the mode") ?: rules[mode](node);
}

/*
 * From the innermost axis outwards, each output axis takes its share of a run of evenly
 * spaced elements. Input axes join the run when needed, which they can only if they continue it.
 */
static bool reshape_view(const struct triga_node *node, const struct triga_view *input,
			 struct triga_view *output)
{
	const struct triga_shape *from = &node->inputs[0]->shape;
	const struct triga_shape *to = &node->outputs[0]->shape;
	int64_t run = 1, stride = 1;
	int next = from->rank - 1;

	if (!triga_shape_elements(to)) {
		triga_view_dense(to, output);
		return true;
	}
	for (int axis = to->rank - 1; axis >= 0; axis--) {
		for (; run % to->dims[axis]; next--) {
			if (from->dims[next] == 1)
				continue;
			if (run == 1)
				stride = input->strides[next];
			else if (input->strides[next] != stride * run)
				return false;
			run *= from->dims[next];
		}
		output->strides[axis] = stride;
		stride *= to->dims[axis];
		run /= to->dims[axis];
	}
	return true;
}

const struct op_descriptor op_reshape = {
	.name = "reshape",
	.attrs_bytes = sizeof(struct triga_reshape_attrs),
	.min_inputs = 1,
	.max_inputs = 2,
	.outputs = 1,
	.shape_operands = BIT(1),
	.infer = reshape_infer,
	.evaluate = view_evaluate,
	.view = reshape_view,
};
