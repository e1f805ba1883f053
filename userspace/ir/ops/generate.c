// SPDX-License-Identifier: MIT
/* Shape and iota. */
#include <math.h>

#include "ir/ops/operand.h"

static int shape_infer(struct triga_node *node)
{
	node->outputs[0]->type = TRIGA_INT64;
	node->outputs[0]->shape = *TRIGA_SHAPE(node->inputs[0]->shape.rank);
	return 0;
}

static int shape_evaluate(const struct triga_node *node, const void *const *inputs,
			  void *const *outputs, void *scratch)
{
	const struct triga_shape *shape = &node->inputs[0]->shape;

	elements_copy(sizeof(shape->dims[0]), outputs[0], 0, shape->dims, 0, shape->rank);
	return 0;
}

const struct op_descriptor op_shape = {
	.name = "shape",
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = shape_infer,
	.evaluate = shape_evaluate,
};

enum {
	START,
	LIMIT,
	STEP,
	IOTA_INPUTS
};

static int64_t count_integers(enum triga_type type, const union wide *range)
{
	bool down = range[STEP].integer < 0 && type != TRIGA_UINT64;
	union wide low = range[down ? LIMIT : START], high = range[down ? START : LIMIT];
	uint64_t step = down ? -(uint64_t)range[STEP].integer : (uint64_t)range[STEP].integer;
	uint64_t count;

	if (wide_compare(type, low, high) >= 0)
		return 0;
	count = ((uint64_t)high.integer - low.integer - 1) / step + 1;
	return count > INT64_MAX ? INT64_MAX : (int64_t)count;
}

static int count_reals(enum triga_type type, const union wide *range, int64_t *count)
{
	double distance = range[LIMIT].real - range[START].real;
	double steps;

	/* Whether a limit that is a step's multiple is reached depends on this rounding. */
	if (type == TRIGA_FLOAT32)
		distance = (float)distance;
	steps = ceil(distance / range[STEP].real);
	if (!isfinite(steps) || !isfinite(range[STEP].real))
		return triga_fail(-EINVAL, "the range from %g to %g by %g is not finite",
				  range[START].real, range[LIMIT].real, range[STEP].real);
	element_store_float(TRIGA_INT64, count, 0, fmax(steps, 0));
	return 0;
}

static int iota_infer(struct triga_node *node)
{
	static const char *const names[IOTA_INPUTS] = { "the start", "the limit", "the step" };
	struct triga_value *output = node->outputs[0];
	union wide range[IOTA_INPUTS];
	bool known = true;
	int err = check_class(node->inputs[START], NUMBERS, names[START]);

	output->type = node->inputs[START]->type;
	shape_unknown(&output->shape, 1);
	for (int i = 0; i < IOTA_INPUTS && !err; i++) {
		struct entry entry = operand_entry(node->inputs[i], 0);

		err = check_type(node->inputs[i], output->type, names[i]);
		if (!err)
			err = check_single(node->inputs[i], names[i]);
		range[i] = entry.number;
		known &= entry.known;
		if (!err && i == STEP && entry.known &&
		    !wide_compare(output->type, entry.number, (union wide){ 0 }))
			err = triga_fail(-EINVAL, "the step is 0");
	}
	if (err || !known)
		return err;
	if (triga_type_is_float(output->type))
		return count_reals(output->type, range, &output->shape.dims[0]);
	output->shape.dims[0] = count_integers(output->type, range);
	return 0;
}

static int iota_evaluate(const struct triga_node *node, const void *const *inputs,
			 void *const *outputs, void *scratch)
{
	enum triga_type type = node->outputs[0]->type;
	union wide start = operand_entry(node->inputs[START], 0).number;
	union wide step = operand_entry(node->inputs[STEP], 0).number;

	for (int64_t i = 0; i < node->outputs[0]->shape.dims[0]; i++) {
		union wide element;

		if (triga_type_is_float(type))
			element.real = start.real + (double)i * step.real;
		else
			element.integer = (int64_t)(start.integer + (uint64_t)i * step.integer);
		elements_store(type, outputs[0], i, 1, 1, &element);
	}
	return 0;
}

const struct op_descriptor op_iota = {
	.name = "iota",
	.min_inputs = IOTA_INPUTS,
	.max_inputs = IOTA_INPUTS,
	.outputs = 1,
	.shape_operands = BIT(START) | BIT(LIMIT) | BIT(STEP),
	.infer = iota_infer,
	.evaluate = iota_evaluate,
};
