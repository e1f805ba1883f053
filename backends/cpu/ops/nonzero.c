// SPDX-License-Identifier: MIT
/* The coordinates of what is true, or a float that is not zero: a row at a time. */
#include <string.h>

#include "ops.h"

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	enum triga_type type = triga_value_type(triga_node_input(node, 0));

	return input_shape(node, 0)->rank && (type == TRIGA_BOOL || type == TRIGA_FLOAT32);
}

/* Every place is written, and only those that count are kept, so no branch has to be guessed. */
static int64_t scan_row(const struct call *call, int64_t start, int64_t length, int64_t *places)
{
	bool is_bool = triga_value_type(call->step->inputs->value) == TRIGA_BOOL;
	const uint8_t *truths = call->inputs[0];
	const float *numbers = call->inputs[0];
	int64_t found = 0;

	for (int64_t at = 0; at < length; at++) {
		places[found] = at;
		found += is_bool ? truths[start + at] != 0 : numbers[start + at] != 0;
	}
	return found;
}

static int run(const struct call *call)
{
	const struct triga_shape *shape = shape_of(call->step->inputs);
	int64_t elements = triga_shape_elements(shape), found = 0;
	int64_t row[TRIGA_MAX_RANK] = { 0 }, *out = call->outputs[0];
	int last = shape->rank - 1;

	for (int64_t start = 0; start < elements; start += shape->dims[last]) {
		int64_t more =
			scan_row(call, start, shape->dims[last], out + last * elements + found);

		for (int axis = 0; axis < last; axis++) {
			for (int64_t i = found; i < found + more; i++)
				out[axis * elements + i] = row[axis];
		}
		found += more;
		for (int axis = last - 1; axis >= 0 && ++row[axis] == shape->dims[axis]; axis--)
			row[axis] = 0;
	}
	for (int axis = 0; axis <= last; axis++)
		memset(out + axis * elements + found, 0, (elements - found) * sizeof(*out));
	*(int64_t *)call->outputs[1] = found;
	return 0;
}

const struct cpu_op nonzero_op = {
	.name = "scalar",
	.takes = takes,
	.prepare = reference_prepare,
	.run = run,
};
