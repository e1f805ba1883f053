// SPDX-License-Identifier: MIT
/* The coordinates of the elements that are not zero. */
#include <string.h>

#include "ir/ops/ops.h"

static int nonzero_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];

	outputs_with_count(node, x->shape.rank, value_elements(x));
	return 0;
}

static int nonzero_evaluate(const struct triga_node *node, const void *const *inputs,
			    void *const *outputs, void *scratch)
{
	const struct triga_value *x = node->inputs[0];
	int64_t elements = value_elements(x);
	int64_t *indices = outputs[0];
	int64_t found = 0;

	if (elements && x->shape.rank)
		memset(indices, 0, triga_value_bytes(node->outputs[0]));
	for (int64_t i = 0; i < elements; i++) {
		int64_t rest = i;

		if (element_load_float(x->type, inputs[0], i) == 0)
			continue;
		for (int axis = x->shape.rank - 1; axis >= 0; axis--) {
			indices[axis * elements + found] = rest % x->shape.dims[axis];
			rest /= x->shape.dims[axis];
		}
		found++;
	}
	*(int64_t *)outputs[1] = found;
	return 0;
}

const struct op_descriptor op_nonzero = {
	.name = "nonzero",
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 2,
	.infer = nonzero_infer,
	.flops = flops_per_input,
	.evaluate = nonzero_evaluate,
};
