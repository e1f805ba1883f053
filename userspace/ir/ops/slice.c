// SPDX-License-Identifier: MIT
/* Slice. */
#include "ir/ops/operand.h"

/* In the order of inputs 1 to 4. */
enum {
	STARTS,
	ENDS,
	AXES,
	STEPS,
	LISTS
};

/* The elements that are taken along one axis. */
struct range {
	int64_t first;
	int64_t step;
	int64_t count;
};

static int read_lists(const struct triga_node *node, struct operand lists[LISTS])
{
	static const char *const names[LISTS] = { "the list of starts", "the list of ends",
						  "the list of axes", "the list of steps" };
	int64_t length = TRIGA_UNKNOWN;
	uint32_t mask;

	for (int i = 0; i < LISTS; i++) {
		const struct triga_value *input = node_input(node, 1 + i);
		int err = operand_read(input, TRIGA_MAX_RANK, names[i], &lists[i]);

		if (err)
			return err;
		if (input && !dim_merge(&length, lists[i].length))
			return triga_fail(-EINVAL, "%s has %d entries, but needs %d", names[i],
					  lists[i].length, (int)length);
	}
	if (!node_input(node, 1 + AXES))
		operand_fill(&lists[AXES], length, 0, 1);
	if (!node_input(node, 1 + STEPS))
		operand_fill(&lists[STEPS], length, 1, 0);
	for (int i = 0; i < length; i++) {
		if (operand_knows(&lists[STEPS], i) && !lists[STEPS].ints[i])
			return triga_fail(-EINVAL, "a step is 0");
	}
	return operand_resolve_axes(&lists[AXES], node->inputs[0]->shape.rank, &mask);
}

static int64_t clamp_position(int64_t position, int64_t dim, int64_t lowest, int64_t highest)
{
	return min64(max64(position < 0 ? position + dim : position, lowest), highest);
}

static struct range range_of(const struct operand lists[LISTS], int i, int64_t dim)
{
	/* No step beyond the axis reaches a second element, so this changes no result. */
	int64_t step = min64(max64(lists[STEPS].ints[i], -dim - 1), dim + 1);
	int64_t highest = step < 0 ? dim - 1 : dim;
	int64_t first = clamp_position(lists[STARTS].ints[i], dim, 0, highest);
	int64_t end = clamp_position(lists[ENDS].ints[i], dim, step < 0 ? -1 : 0, highest);
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no step is 0, and no dim negative. */
	int64_t count = max64((end - first + step + (step < 0 ? 1 : -1)) / step, 0);

	return (struct range){ count ? first : 0, count > 1 ? step : 1, count };
}

static int slice_infer(struct triga_node *node)
{
	struct triga_shape *shape = &output_like_input(node)->shape;
	struct operand lists[LISTS];
	int err = read_lists(node, lists);
	uint32_t known;

	if (err)
		return err;
	if (!lists[AXES].complete) {
		shape_unknown(shape, shape->rank);
		return 0;
	}
	known = lists[STARTS].known & lists[ENDS].known & lists[STEPS].known;
	for (int i = 0; i < lists[AXES].length; i++) {
		int64_t *dim = &shape->dims[lists[AXES].ints[i]];

		if (*dim > 0)
			*dim = known & BIT(i) ? range_of(lists, i, *dim).count : TRIGA_UNKNOWN;
	}
	return 0;
}

static bool slice_view(const struct triga_node *node, const struct triga_view *input,
		       struct triga_view *output)
{
	struct operand lists[LISTS];

	if (read_lists(node, lists))
		return false;
	*output = *input;
	for (int i = 0; i < lists[AXES].length; i++) {
		int64_t axis = lists[AXES].ints[i];
		struct range range = range_of(lists, i, node->inputs[0]->shape.dims[axis]);

		output->offset += range.first * input->strides[axis];
		output->strides[axis] *= range.step;
	}
	return true;
}

const struct op_descriptor op_slice = {
	.name = "slice",
	.min_inputs = 3,
	.max_inputs = 5,
	.outputs = 1,
	.shape_operands = BIT(1) | BIT(2) | BIT(3) | BIT(4),
	.infer = slice_infer,
	.evaluate = view_evaluate,
	.view = slice_view,
};
