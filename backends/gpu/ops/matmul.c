// SPDX-License-Identifier: MIT
/* Matmul as a convolution of one tap. */
#include "ops.h"
#include "product.h"

/* Neighbouring batch axes along which the same operands vary, as one. Strides count matrices. */
struct level {
	int64_t count;
	int64_t left;
	int64_t right;
	int64_t output;
};

/* The length of @value along the @back-th axis from the end. */
static int64_t dim_from_end(const struct triga_value *value, int back)
{
	const struct triga_shape *shape = triga_value_shape(value);

	return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

/* From the innermost; returns how many there are. */
static int find_levels(const struct triga_node *node, struct level levels[TRIGA_MAX_RANK])
{
	struct level next = { 1, 1, 1, 1 };
	int count = 0;

	for (int back = 3; back <= TRIGA_MAX_RANK; back++) {
		int64_t left = dim_from_end(triga_node_input(node, 0), back);
		int64_t right = dim_from_end(triga_node_input(node, 1), back);
		int64_t length = dim_from_end(triga_node_output(node, 0), back);
		bool repeats_left = left == 1, repeats_right = right == 1;

		if (length <= 1)
			continue;
		if (!count || !levels[count - 1].left != repeats_left ||
		    !levels[count - 1].right != repeats_right)
			levels[count++] = (struct level){ 1, left > 1 ? next.left : 0,
							  right > 1 ? next.right : 0, next.output };
		levels[count - 1].count *= length;
		next = (struct level){ 1, next.left * left, next.right * right,
				       next.output * length };
	}
	return count;
}

static int check(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(node);
	struct level levels[TRIGA_MAX_RANK];

	if (find_levels(node, levels) > 2)
		return triga_fail(-EOPNOTSUPP, "its batch axes broadcast in more than two ways");
	return product_check(node, &attrs->activation);
}

static struct filter right_operand(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(node);
	struct filter filter = filter_open(planner, triga_node_input(node, 1));
	struct gpu_tensor *tensor = &filter.tensor;
	int rank = tensor->shape.rank;
	int terms = rank - (attrs->transpose_b ? 1 : 2), columns = 2 * rank - 3 - terms;
	const int64_t *dims = tensor->shape.dims, *strides = tensor->view.strides;
	int64_t batches = 1;

	for (int axis = 0; axis < rank - 2; axis++)
		batches *= dims[axis];
	if (batches > 1 && tensor->storage)
		*tensor = gpu_dense(planner, tensor);
	tensor->view = (struct triga_view){ tensor->view.offset,
					    { dims[terms] * dims[columns], 0, 0, strides[terms],
					      strides[columns] } };
	tensor->shape = *TRIGA_SHAPE(batches, 1, 1, dims[terms], dims[columns]);
	return filter;
}

static void set_place(int4 *place, const struct gpu_tensor *tensor, int unit)
{
	if (tensor->storage)
		SET4(*place, (int)(tensor->view.offset / unit), 0, 0,
		     (int)(gpu_row_stride(tensor) / unit));
}

static void set_strides(int4 *strides, const struct level *level, const struct window_args *args,
			int weights)
{
	int rows = args->rows;

	SET4(*strides, (int)level->left * rows * args->input_place[3], (int)level->right * weights,
	     (int)level->output * rows * args->output_place[3],
	     (int)level->output * rows * args->residual_place[3]);
}

static void lower(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *output = triga_node_output(node, 0);
	struct level levels[TRIGA_MAX_RANK] = { { 1 }, { 1 }, { 1 } }, *level = levels;
	struct product product = { .activation = attrs->activation };
	struct filter filter = right_operand(planner, node);
	struct window_args *args = &product.args;
	int64_t rows = dim_from_end(output, 2);
	int weights;

	product.input = gpu_value(planner, triga_node_input(node, 0));
	product.input = product_quads(planner, node, &product.input);
	product.input = gpu_rows(planner, &product.input);
	product.residual = gpu_value(planner, triga_node_input(node, 3));
	product.residual = gpu_rows(planner, &product.residual);
	product.output = gpu_output(planner, output);
	/* Matrices that share their right operand are one with more rows. */
	if (find_levels(node, levels) == 1 && !level->right)
		rows *= level++->count;
	*args = product_matrix_args((int)rows, (int)dim_from_end(output, 1),
				    (int)DIV_ROUND_UP(filter.tensor.shape.dims[3], 4));
	args->inner_batches = (int)level[0].count;
	args->batches = (int)(level[0].count * level[1].count);
	set_place(&args->input_place, &product.input, 4);
	set_place(&args->output_place, &product.output, 1);
	set_place(&args->residual_place, &product.residual, 1);
	weights = product_set_weights(planner, &product, &filter);
	set_strides(&args->inner_strides, &level[0], args, weights);
	set_strides(&args->outer_strides, &level[1], args, weights);
	product_set_bias(planner, &product, triga_node_input(node, 2), 1);
	product_set_parameters(planner, &product, node, 1);
	product_emit_gemm(planner, &product);
}

const struct gpu_op gpu_op_matmul = { check, lower, sizeof(struct triga_matmul_attrs) };
const struct gpu_op gpu_op_integer_matmul = { check, lower, sizeof(struct triga_matmul_attrs),
					      GPU_TYPES_ANY,
					      .needs_float32 = product_needs_float32 };
