// SPDX-License-Identifier: MIT
/* Determinants, by Gaussian elimination with the largest pivot of each column. */
#include <math.h>

#include "ir/ops/ops.h"

static int determinant_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];
	struct triga_shape *shape = &output_like_input(node)->shape;
	int err = check_class(x, FLOATS, "the input");

	err = err ?: check_rank(x, 2, TRIGA_MAX_RANK, "the input");
	if (err || shape->rank < 0)
		return err;
	shape->dims[shape->rank - 1] = shape->dims[shape->rank - 2];
	err = check_shape(x, shape, "the input");
	shape->dims[--shape->rank] = 0;
	shape->dims[--shape->rank] = 0;
	return err;
}

static int64_t side_of(const struct triga_node *node)
{
	return node->inputs[0]->shape.dims[node->outputs[0]->shape.rank];
}

static uint64_t determinant_scratch_bytes(const struct triga_node *node)
{
	return side_of(node) * side_of(node) * sizeof(union wide);
}

static double eliminate(union wide *matrix, int64_t side)
{
	union wide *end = matrix + side * side;
	double product = 1;

	for (int64_t column = 0; column < side; column++) {
		union wide *top = matrix + column * side, *pivot = top;

		for (union wide *row = top; row < end; row += side) {
			if (fabs(row[column].real) > fabs(pivot[column].real) ||
			    isnan(row[column].real))
				pivot = row;
		}
		if (pivot[column].real == 0)
			return 0;
		product *= pivot == top ? pivot[column].real : -pivot[column].real;
		for (int64_t i = column; i < side; i++) {
			union wide item = top[i];

			top[i] = pivot[i];
			pivot[i] = item;
		}
		for (union wide *row = top + side; row < end; row += side) {
			double factor = row[column].real / top[column].real;

			for (int64_t i = column; i < side; i++)
				row[i].real -= factor * top[i].real;
		}
	}
	return product;
}

static int determinant_evaluate(const struct triga_node *node, const void *const *inputs,
				void *const *outputs, void *scratch)
{
	enum triga_type type = node->inputs[0]->type;
	int64_t side = side_of(node);

	for (int64_t i = 0; i < value_elements(node->outputs[0]); i++) {
		elements_load(type, inputs[0], i * side * side, 1, side * side, scratch);
		element_store_float(type, outputs[0], i, side ? eliminate(scratch, side) : 1);
	}
	return 0;
}

const struct op_descriptor op_determinant = {
	.name = "determinant",
	.attrs_bytes = sizeof(struct triga_host_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = determinant_infer,
	.flops = flops_per_input,
	.scratch_bytes = determinant_scratch_bytes,
	.evaluate = determinant_evaluate,
};
