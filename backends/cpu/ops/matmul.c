// SPDX-License-Identifier: MIT
/* Matmul, with constant or run-time weights and broadcast batches. */
#include "product.h"

static bool takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	return computes_floats(node);
}

/* B is packed anyway, so it may lie as it likes. */
static bool fits(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		 const struct triga_view *view)
{
	return port == PORT_WEIGHTS || fits_scattered_rows(node, port, shape, view);
}

static void read_matrices(struct product *product, const struct operand *b, bool transposed)
{
	const struct triga_shape *shape = shape_of(b);
	int depth_axis = shape->rank - (transposed ? 1 : 2);
	int column_axis = shape->rank - (transposed ? 2 : 1);

	product->weights.matrix = (struct matrix){
		.depth = shape->dims[depth_axis],
		.columns = shape->dims[column_axis],
		.depth_stride = b->view.strides[depth_axis],
		.column_stride = b->view.strides[column_axis],
	};
	nest_push_axes(&product->matrices, shape, 0, shape->rank - 2, &b, 1);
}

static void read_batches(struct product *product, const struct step *step)
{
	const struct triga_shape *shape = shape_of(step->outputs);
	struct operand numbered = step->inputs[PORT_WEIGHTS];
	const struct triga_shape *b = shape_of(&numbered);
	const struct operand *operands[] = {
		[PRODUCT_A] = step->inputs,
		[PRODUCT_B] = &numbered,
		[PRODUCT_OUT] = step->outputs,
		[PRODUCT_RESIDUAL] = step_input(step, PORT_RESIDUAL),
	};
	struct nest *batches = &product->batches;
	int64_t count = 1;

	numbered.view = (struct triga_view){ 0 };
	for (int axis = b->rank - 3; axis >= 0; count *= b->dims[axis--])
		numbered.view.strides[axis] = count;
	nest_push_axes(batches, shape, 0, shape->rank - 1, operands, ARRAY_SIZE(operands));
	/* Batches that share their B have joined the rows. */
	product->rows.length = 1;
	if (batches->depth && !batches->axes[batches->depth - 1].strides[PRODUCT_B])
		product->rows = nest_pop(batches);
}

static int prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(step->node);
	struct product *product = compiler_alloc(compiler, 1, sizeof(*product));

	if (!product)
		return -ENOMEM;
	product->activation = attrs->activation;
	read_matrices(product, &step->inputs[PORT_WEIGHTS], attrs->transpose_b);
	read_batches(product, step);
	step->state = product;
	return product_prepare(product, compiler, step);
}

static int run(const struct call *call)
{
	product_run(call->step->state, call, call->inputs[PORT_DATA]);
	return 0;
}

const struct cpu_op matmul_op = {
	.name = "gemm",
	.takes = takes,
	.fits = fits,
	.overwrites = 1 << PORT_RESIDUAL,
	.prepare = prepare,
	.run = run,
};
