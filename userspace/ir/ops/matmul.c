// SPDX-License-Identifier: MIT
/* Matrix products. */
#include "ir/ops/product.h"

/* The last dimension of a matrix, or with @rows the one before it. */
static int64_t matrix_dim(const struct triga_value *value, bool rows)
{
	const struct triga_shape *shape = &value->shape;

	return shape->rank < 0 ? TRIGA_UNKNOWN : shape->dims[shape->rank - 1 - rows];
}

static struct triga_shape leading_shape(const struct triga_value *value)
{
	struct triga_shape shape = value->shape;

	if (shape.rank >= 0)
		shape.rank -= 2;
	return shape;
}

static COLD int matmul_infer(struct triga_node *node)
{
	const struct triga_value *a = node->inputs[0], *b = node->inputs[1];
	struct triga_matmul_attrs *attrs = &node->attrs.matmul;
	struct triga_shape *shape = &node->outputs[0]->shape;
	struct triga_shape b_leading = leading_shape(b);
	int err = check_rank(a, 2, TRIGA_MAX_RANK, "the first input");
	int64_t depth;

	if (!err)
		err = check_rank(b, 2, TRIGA_MAX_RANK, "the second input");
	if (err)
		return err;
	attrs->transpose_b = !!attrs->transpose_b;
	depth = matrix_dim(a, false);
	if (!dim_merge(&depth, matrix_dim(b, !attrs->transpose_b)))
		return triga_fail(-EINVAL, "%s has shape %s, which cannot be multiplied by %s%s",
				  input_phrase(a).text, shape_phrase(&a->shape).text,
				  attrs->transpose_b ? "the transpose of " : "",
				  shape_phrase(&b->shape).text);
	*shape = leading_shape(a);
	err = shape_broadcast(shape, &b_leading);
	if (err)
		return triga_fail_in(err, "before the last two axes");
	if (shape->rank >= 0) {
		shape->dims[shape->rank++] = matrix_dim(a, true);
		shape->dims[shape->rank++] = matrix_dim(b, attrs->transpose_b);
	}
	return product_check(node, &attrs->activation);
}

static uint64_t matmul_flops(const struct triga_node *node)
{
	return flops_times(node->outputs[0], 2 * matrix_dim(node->inputs[0], false));
}

/* One row of the output, from the row of a and the matrix of b at which @rows stands. */
static void multiply_row(const struct triga_node *node, const void *const *inputs, void *output,
			 const struct walk *rows)
{
	const struct triga_matmul_attrs *attrs = &node->attrs.matmul;
	int64_t columns = matrix_dim(node->outputs[0], false);
	int64_t depth = matrix_dim(node->inputs[0], false);
	int64_t a_row = rows->offsets[0], b_matrix = rows->offsets[1];
	enum triga_type type = node->outputs[0]->type;

	for (int64_t column = 0; column < columns; column += CHUNK) {
		int64_t count = min64(columns - column, CHUNK);
		union wide sums[CHUNK] = { 0 }, factor;

		for (int64_t i = 0; attrs->transpose_b && i < count; i++)
			product_dot(type, &sums[i], inputs[0], a_row, inputs[1],
				    b_matrix + (column + i) * depth, depth);
		for (int64_t k = 0; !attrs->transpose_b && k < depth; k++) {
			elements_load(type, inputs[0], a_row + k, 1, 1, &factor);
			product_add(type, sums, factor, inputs[1], b_matrix + k * columns + column,
				    count);
		}
		product_finish(node, &attrs->activation, inputs, output, rows->done, column, count,
			       sums);
	}
}

static int matmul_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	struct triga_shape shape = node->outputs[0]->shape;
	struct triga_view views[2];
	struct walk rows;

	for (int i = 0; i < 2; i++)
		view_dense_broadcast(&node->inputs[i]->shape, shape.rank, &views[i]);
	shape.rank--;
	views[1].strides[shape.rank - 1] = 0;
	walk_start(&rows, &shape, views, ARRAY_SIZE(views), 1);
	while (walk_next(&rows))
		multiply_row(node, inputs, outputs[0], &rows);
	return 0;
}

const struct op_descriptor op_matmul = {
	.name = "matmul",
	.attrs_bytes = sizeof(struct triga_matmul_attrs),
	.min_inputs = 2,
	.max_inputs = 4,
	.outputs = 1,
	.infer = matmul_infer,
	.flops = matmul_flops,
	.evaluate = matmul_evaluate,
};
