// SPDX-License-Identifier: MIT
/* The lexical order of a matrix's rows, by a merge sort. NaN counts as the largest number. */
#include <string.h>

#include "ir/ops/ops.h"

static int sort_rows_infer(struct triga_node *node)
{
	node->outputs[0]->type = TRIGA_INT64;
	node->outputs[0]->shape = *TRIGA_SHAPE(shape_at_rank(node->inputs[0], 2).dims[0]);
	return check_rank(node->inputs[0], 2, 2, "the input");
}

static bool is_before(const struct triga_value *x, const void *data, int64_t row, int64_t other)
{
	int64_t columns = x->shape.dims[1];
	int order = 0;

	for (int64_t i = 0; i < columns && !order; i++) {
		union wide pair[2];

		elements_load(x->type, data, row * columns + i, (other - row) * columns, 2, pair);
		order = wide_compare(x->type, pair[0], pair[1]);
	}
	return order < 0;
}

static uint64_t sort_rows_scratch_bytes(const struct triga_node *node)
{
	return triga_value_bytes(node->outputs[0]);
}

static int sort_rows_evaluate(const struct triga_node *node, const void *const *inputs,
			      void *const *outputs, void *scratch)
{
	const struct triga_value *x = node->inputs[0];
	int64_t *order = outputs[0], *runs = scratch;
	int64_t rows = x->shape.dims[0];

	for (int64_t row = 0; row < rows; row++)
		order[row] = row;
	for (int64_t run = 1; run < rows; run *= 2) {
		memcpy(runs, order, rows * sizeof(*order));
		for (int64_t first = 0; first + run < rows; first += 2 * run) {
			int64_t middle = first + run, end = min64(middle + run, rows);

			for (int64_t at = first, left = first, right = middle; at < end; at++) {
				bool takes_right =
					left == middle ||
					(right < end &&
					 is_before(x, inputs[0], runs[right], runs[left]));

				order[at] = runs[takes_right ? right++ : left++];
			}
		}
	}
	return 0;
}

const struct op_descriptor op_sort_rows = {
	.name = "sort_rows",
	.attrs_bytes = sizeof(struct triga_host_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = sort_rows_infer,
	.flops = flops_per_input,
	.scratch_bytes = sort_rows_scratch_bytes,
	.evaluate = sort_rows_evaluate,
};
