// SPDX-License-Identifier: MIT
/* Reduce and cumulate. */
#include <math.h>

#include "ir/ops/elementwise.h"
#include "ir/ops/operand.h"

/* @finds_index: the result is the place of what @combine would give. */
static const struct reduce_kind {
	const char *name;
	enum type_class types;
	enum triga_binary combine;
	bool finds_index;
} kinds[] = {
	[TRIGA_REDUCE_SUM] = { "reduce_sum", NUMBERS, TRIGA_ADD },
	[TRIGA_REDUCE_MEAN] = { "reduce_mean", NUMBERS, TRIGA_ADD },
	[TRIGA_REDUCE_MAX] = { "reduce_max", ALL_TYPES, TRIGA_MAX },
	[TRIGA_REDUCE_MIN] = { "reduce_min", ALL_TYPES, TRIGA_MIN },
	[TRIGA_REDUCE_PRODUCT] = { "reduce_product", NUMBERS, TRIGA_MUL },
	[TRIGA_REDUCE_ARGMAX] = { "argmax", ALL_TYPES, TRIGA_MAX, true },
	[TRIGA_REDUCE_ARGMIN] = { "argmin", ALL_TYPES, TRIGA_MIN, true },
};

static int read_axes(const struct triga_node *node, struct operand *axes, uint32_t *mask)
{
	int rank = node->inputs[0]->shape.rank;

	if (node_input(node, 1))
		return operand_read_axes(node->inputs[1], rank, axes, mask);
	operand_fill(axes, rank, 0, 1);
	return operand_resolve_axes(axes, rank, mask);
}

uint32_t triga_node_axes(const struct triga_node *node)
{
	int rank = node->inputs[0]->shape.rank;
	struct operand axes;
	uint32_t mask = 0;

	if (node->op == TRIGA_OP_REDUCE)
		read_axes(node, &axes, &mask);
	for (int axis = 0; node->op == TRIGA_OP_NORM && axis < rank; axis++) {
		if (node->attrs.norm.axes & BIT(rank - 1 - axis))
			mask |= BIT(axis);
	}
	return mask;
}

static void reduce_shape(struct triga_node *node, const struct operand *axes, uint32_t mask)
{
	const struct triga_shape *input = &node->inputs[0]->shape;
	struct triga_shape *shape = &node->outputs[0]->shape;

	if (node->attrs.reduce.keep_axes) {
		for (int axis = 0; axis < shape->rank; axis++) {
			if (mask & BIT(axis))
				shape->dims[axis] = 1;
			else if (!axes->complete && shape->dims[axis] != 1)
				shape->dims[axis] = TRIGA_UNKNOWN;
		}
	} else if (axes->complete || !node_input(node, 1)) {
		shape_unknown(shape, 0);
		for (int axis = 0; axis < input->rank; axis++) {
			if (!(mask & BIT(axis)))
				shape->dims[shape->rank++] = input->dims[axis];
		}
	} else if (input->rank >= 0) {
		shape_unknown(shape, axes->length < 0 ? TRIGA_UNKNOWN : input->rank - axes->length);
	}
}

static COLD int reduce_infer(struct triga_node *node)
{
	struct triga_reduce_attrs *attrs = &node->attrs.reduce;
	struct triga_value *output = output_like_input(node);
	struct operand axes;
	uint32_t mask;
	int err = check_range(attrs->kind, 0, ARRAY_SIZE(kinds) - 1, "the reduction's number");

	if (!err)
		err = check_class(node->inputs[0], kinds[attrs->kind].types, "the input");
	if (!err)
		err = read_axes(node, &axes, &mask);
	if (err)
		return err;
	attrs->keep_axes = !!attrs->keep_axes;
	attrs->last_index = !!attrs->last_index;
	reduce_shape(node, &axes, mask);
	if (!kinds[attrs->kind].finds_index)
		return 0;
	output->type = TRIGA_INT64;
	if (axes.length >= 0 && axes.length != 1)
		return triga_fail(-EINVAL, "%s works on one axis, not on %d",
				  kinds[attrs->kind].name, axes.length);
	if (!value_elements(node->inputs[0]) && value_elements(output) > 0)
		return triga_fail(-EINVAL, "an empty axis has no %s", kinds[attrs->kind].name);
	return 0;
}

static const char *reduce_type(const struct triga_node *node)
{
	return kinds[node->attrs.reduce.kind].name;
}

/* Whether @item takes the place of the @best so far. NaN beats any number. */
static bool replaces(const struct triga_reduce_attrs *attrs, enum triga_type type, union wide item,
		     union wide best)
{
	bool has_nan = triga_type_is_float(type) && (isnan(item.real) || isnan(best.real));
	int order = wide_compare(type, item, best);

	if (!order)
		return attrs->last_index;
	return attrs->kind == TRIGA_REDUCE_ARGMAX || has_nan ? order > 0 : order < 0;
}

/* Reduce the elements that @group visits from @first on. */
static int reduce_group(const struct triga_node *node, const void *data, int64_t first,
			struct walk *group, union wide *result)
{
	const struct triga_reduce_attrs *attrs = &node->attrs.reduce;
	const struct reduce_kind *kind = &kinds[attrs->kind];
	enum triga_type type = node->inputs[0]->type;
	union wide total = binary_neutral(kind->combine, type);
	union wide count = { 0 }, index = { 0 }, items[CHUNK];

	while (walk_next(group)) {
		elements_load(type, data, first + group->offsets[0], group->steps[0], group->length,
			      items);
		count.integer += group->length;
		if (!kind->finds_index)
			binary_fold(kind->combine, type, &total, items, group->length);
		for (int64_t i = 0; kind->finds_index && i < group->length; i++) {
			if (replaces(attrs, type, items[i], total)) {
				total = items[i];
				index.integer = group->done + i;
			}
		}
	}
	*result = kind->finds_index ? index : total;
	if (attrs->kind != TRIGA_REDUCE_MEAN)
		return 0;
	elements_convert(TRIGA_INT64, type, &count, 1);
	return binary_apply(TRIGA_DIV, type, result, &count, 1);
}

static int reduce_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	const struct triga_shape *shape = &node->inputs[0]->shape;
	uint32_t axes = triga_node_axes(node);
	struct walk kept, group;
	struct triga_view dense;
	int err = 0;

	triga_view_dense(shape, &dense);
	walk_start_axes(&kept, shape, ~axes, &dense, 1, 1);
	walk_start_axes(&group, shape, axes, &dense, 1, CHUNK);
	while (!err && walk_next(&kept)) {
		union wide result;

		err = reduce_group(node, inputs[0], kept.offsets[0], &group, &result);
		elements_store(node->outputs[0]->type, outputs[0], kept.done, 1, 1, &result);
	}
	return err;
}

const struct op_descriptor op_reduce = {
	.name = "reduce",
	.attrs_bytes = sizeof(struct triga_reduce_attrs),
	.min_inputs = 1,
	.max_inputs = 2,
	.outputs = 1,
	.shape_operands = BIT(1),
	.infer = reduce_infer,
	.type = reduce_type,
	.flops = flops_per_input,
	.evaluate = reduce_evaluate,
};

static COLD int cumulate_infer(struct triga_node *node)
{
	struct operand axes;
	uint32_t mask;
	int err;

	output_like_input(node);
	err = check_class(node->inputs[0], NUMBERS, "the input");
	if (!err)
		err = check_single(node->inputs[1], "the axis");
	return err ?: read_axes(node, &axes, &mask);
}

static int cumulate_evaluate(const struct triga_node *node, const void *const *inputs,
			     void *const *outputs, void *scratch)
{
	const struct triga_cumulate_attrs *attrs = &node->attrs.cumulate;
	uint32_t kind = attrs->product ? TRIGA_MUL : TRIGA_ADD;
	enum triga_type type = node->inputs[0]->type;
	struct operand axes;
	struct lanes lanes;
	uint32_t mask;

	read_axes(node, &axes, &mask);
	lanes = lanes_along(&node->inputs[0]->shape, axes.ints[0]);
	for (int64_t lane = 0; lane < lanes.count; lane++) {
		union wide sum = binary_neutral(kind, type);
		int64_t first = lane_start(&lanes, lane);

		for (int64_t i = 0; i < lanes.length; i++) {
			int64_t at =
				first + (attrs->reverse ? lanes.length - 1 - i : i) * lanes.step;
			union wide before = sum, item;

			elements_load(type, inputs[0], at, 1, 1, &item);
			binary_fold(kind, type, &sum, &item, 1);
			elements_store(type, outputs[0], at, 1, 1,
				       attrs->exclusive ? &before : &sum);
		}
	}
	return 0;
}

const struct op_descriptor op_cumulate = {
	.name = "cumulate",
	.attrs_bytes = sizeof(struct triga_cumulate_attrs),
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 1,
	.shape_operands = BIT(1),
	.infer = cumulate_infer,
	.flops = flops_per_input,
	.evaluate = cumulate_evaluate,
};
