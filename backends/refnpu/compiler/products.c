// SPDX-License-Identifier: MIT
/* Convolution and matmul, on the MAC array. */
#include "spatial.h"

/* From so many taps on, a convolution of one signal is taken for a spectrum. */
#define FILTER_BANK_TAPS 64

enum {
	X = TRIGA_PRODUCT_X,
	W = TRIGA_PRODUCT_WEIGHTS,
	BIAS = TRIGA_PRODUCT_BIAS,
	RESIDUAL = TRIGA_PRODUCT_RESIDUAL,
};

static bool is_integer(const struct triga_node *node)
{
	return is_byte(input_type(node, X));
}

static int check_product(const struct triga_node *node, const struct triga_unary_attrs *activation)
{
	int err = unary_check(activation);
	int16_t zero;

	for (size_t i = TRIGA_PRODUCT_WEIGHTS_ZERO; i <= TRIGA_PRODUCT_RESULT_ZERO && !err; i++)
		err = zero_read(triga_node_input(node, i), &zero);
	return err;
}

static struct ref by_channel(struct compiler *compiler, const struct triga_node *node, size_t index)
{
	const struct triga_shape *shape = output_shape(node);

	return ref_broadcast(ref_input(compiler, node, index),
			     TRIGA_SHAPE(1, 1, 1, shape->dims[shape->rank - 1]));
}

/* Nets of short sums, such as depthwise ones, lose most to fp16, and leave the MAC array idle. */
static bool is_refined(const struct compiler *compiler, const struct triga_node *node)
{
	const struct triga_shape *weights = input_shape(node, W);

	return !compiler->request->low_precision && triga_node_op(node) == TRIGA_OP_CONV &&
	       triga_shape_elements(weights) / weights->dims[0] <= MAC_ROWS;
}

/* A residual that is kept in fp32, such as a mask, may not fit fp16. Nor may an integer sum. */
static enum refnpu_type result_type(struct compiler *compiler, const struct triga_node *node)
{
	struct ref residual = ref_input(compiler, node, RESIDUAL);
	bool wide = is_integer(node) || is_refined(compiler, node) ||
		    ref_type(compiler, residual) == REFNPU_FP32;

	return wide ? REFNPU_FP32 : REFNPU_FP16;
}

/* The MAC array adds no floats to an integer sum, so that is left to the vector unit. */
static bool adds_later(const struct triga_node *node)
{
	return is_integer(node) &&
	       (input_type(node, BIAS) == REFNPU_FP32 || input_type(node, RESIDUAL));
}

/* All but the window, with the tensors in the node's own shapes. */
static struct windowed product_begin(struct compiler *compiler, const struct triga_node *node,
				     const struct triga_unary_attrs *activation)
{
	struct windowed op = {
		.opcode = REFNPU_OP_CONV,
		.refined = is_refined(compiler, node),
		.in_zero = zero_input(compiler, node, TRIGA_PRODUCT_X_ZERO),
		.weights_zero = zero_input(compiler, node, TRIGA_PRODUCT_WEIGHTS_ZERO),
		.out_zero = zero_input(compiler, node, TRIGA_PRODUCT_RESULT_ZERO),
	};

	op.in = ref_input(compiler, node, X);
	op.weights = ref_input(compiler, node, W);
	op.scale = by_channel(compiler, node, TRIGA_PRODUCT_SCALE);
	if (!adds_later(node) || input_type(node, BIAS) == REFNPU_INT32)
		op.bias = by_channel(compiler, node, BIAS);
	if (adds_later(node)) {
		op.out = ref_new(compiler, output_shape(node), REFNPU_FP32);
		return op;
	}
	op.residual = ref_input(compiler, node, RESIDUAL);
	op.out = ref_output(compiler, node, result_type(compiler, node));
	op.activation = *activation;
	return op;
}

static void product_end(struct compiler *compiler, const struct triga_node *node,
			const struct triga_unary_attrs *activation, struct ref sum)
{
	if (!adds_later(node))
		return;
	for (size_t term = BIAS; term <= RESIDUAL; term++) {
		struct ref next;

		if (input_type(node, term) != REFNPU_FP32)
			continue;
		next = ref_new(compiler, &sum.shape, REFNPU_FP32);
		map_binary(compiler, REFNPU_ADD, next, sum, ref_operand(compiler, node, term));
		sum = next;
	}
	map_unary(compiler, activation, ref_output(compiler, node, REFNPU_FP32), sum);
}

static int check_conv(const struct triga_node *node)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(node);
	const struct triga_shape *weights = input_shape(node, W);
	int err = check_product(node, &attrs->activation);

	/* Rounding the loud parts of a sound to 11 bits would drown its quiet bands. */
	if (!is_integer(node) && weights->rank == 3 && input_shape(node, X)->dims[2] == 1 &&
	    weights->dims[1] >= FILTER_BANK_TAPS)
		return DECLINE("a bank of long filters over one signal needs more than fp16");
	return err ? err :
		     spatial_check(node, &attrs->window, weights->dims + 1,
				   weights->dims[weights->rank - 1]);
}

/* A window of one tap need not load the pixels that it strides over. */
static void skip_unread_pixels(struct windowed *op)
{
	for (int side = 0; side < 2; side++) {
		int axis = REFNPU_H + side;

		if (op->window.size[side] > 1 || op->window.pad[side])
			continue;
		op->in.shape.dims[axis] = steps(op->in.shape.dims[axis], op->window.stride[side]);
		op->in.view.strides[axis] *= op->window.stride[side];
		op->window.stride[side] = 1;
	}
}

static void lower_groups(struct compiler *compiler, struct windowed op, int64_t groups)
{
	struct ref weights = op.weights;
	int64_t depth = weights.shape.dims[REFNPU_C], filters = weights.shape.dims[0] / groups;

	if (depth == 1 && filters == 1) {
		op.opcode = REFNPU_OP_DEPTHWISE;
		op.weights = ref_pick(weights, REFNPU_RANK, (int[]){ -1, 1, 2, 0 });
		window_lower(compiler, &op);
		return;
	}
	op.weights = ref_pick(weights, REFNPU_RANK, (int[]){ 1, 2, 3, 0 });
	for (int64_t group = 0; group < groups; group++) {
		struct windowed part = op;

		part.in = ref_slice(op.in, REFNPU_C, group * depth, depth);
		part.weights = ref_slice(op.weights, REFNPU_C, group * filters, filters);
		part.bias = ref_slice(op.bias, REFNPU_C, group * filters, filters);
		part.scale = ref_slice(op.scale, REFNPU_C, group * filters, filters);
		part.residual = ref_slice(op.residual, REFNPU_C, group * filters, filters);
		part.out = ref_slice(op.out, REFNPU_C, group * filters, filters);
		window_lower(compiler, &part);
	}
}

static void lower_as_conv(struct compiler *compiler, const struct triga_node *node)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(node);
	struct windowed op = product_begin(compiler, node, &attrs->activation);
	struct ref sum = op.out;

	op.in = spatial_ref(op.in);
	op.weights = spatial_ref(op.weights);
	op.residual = spatial_ref(op.residual);
	op.out = spatial_ref(op.out);
	op.window = spatial_window(output_shape(node)->rank - 2, &attrs->window,
				   input_shape(node, W)->dims + 1);
	skip_unread_pixels(&op);
	lower_groups(compiler, op, larger(attrs->groups, 1));
	product_end(compiler, node, &attrs->activation, sum);
}

const struct lowering lower_conv = { "fp16 MAC array", sizeof(struct triga_conv_attrs), check_conv,
				     lower_as_conv };
const struct lowering lower_integer_conv = { "int8 MAC array", sizeof(struct triga_conv_attrs),
					     check_conv, lower_as_conv };

static int check_matmul(const struct triga_node *node)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(node);
	const struct triga_shape *a = input_shape(node, X);

	if (!window_fits(node, 1, 1, a->dims[a->rank - 1]))
		return DECLINE("a row does not fit its SRAM");
	return check_product(node, &attrs->activation);
}

static struct ref batched(struct ref ref, const struct triga_shape *output)
{
	struct triga_shape shape = *output;

	if (!ref.storage)
		return ref;
	shape.dims[shape.rank - 2] = ref.shape.dims[ref.shape.rank - 2];
	shape.dims[shape.rank - 1] = ref.shape.dims[ref.shape.rank - 1];
	return ref_broadcast(ref, &shape);
}

/* Leading axes along which b is the same become more rows, where strides allow. */
static void fold_batches(struct windowed *op)
{
	for (int rows = op->out.shape.rank - 2; rows > 0; rows--) {
		struct windowed folded = *op;

		if (op->weights.view.strides[rows - 1] ||
		    !ref_join(&folded.in, rows - 1, rows + 1) ||
		    !ref_join(&folded.out, rows - 1, rows + 1) ||
		    (op->residual.storage && !ref_join(&folded.residual, rows - 1, rows + 1)))
			return;
		folded.weights.shape.dims[rows - 1] = 1;
		ref_join(&folded.weights, rows - 1, rows + 1);
		*op = folded;
	}
}

/* Matrix @index of a batch, as one row of pixels. */
static struct ref matrix_of(struct ref ref, int64_t index, bool transposed)
{
	int rank = ref.shape.rank;

	if (!ref.storage)
		return ref;
	for (int axis = rank - 3; axis >= 0; axis--) {
		int64_t length = ref.shape.dims[axis];

		ref = ref_slice(ref, axis, index % length, 1);
		index /= length;
	}
	return ref_pick(ref, REFNPU_RANK,
			(int[]){ -1, -1, rank - 2 + transposed, rank - 1 - transposed });
}

/* Each matrix is a 1x1 convolution, which has the same cost and needs no second tiler. */
static void lower_as_matmul(struct compiler *compiler, const struct triga_node *node)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(node);
	struct windowed op = product_begin(compiler, node, &attrs->activation);
	struct ref sum = op.out;
	int64_t matrices = 1;

	op.in = batched(op.in, output_shape(node));
	op.weights = batched(op.weights, output_shape(node));
	op.window = (struct refnpu_window){ { 1, 1 }, { 1, 1 }, { 1, 1 } };
	fold_batches(&op);
	for (int axis = 0; axis < op.out.shape.rank - 2; axis++)
		matrices *= op.out.shape.dims[axis];
	for (int64_t i = 0; i < matrices && !compiler->error; i++) {
		struct windowed part = op;

		part.in = matrix_of(op.in, i, false);
		part.weights = matrix_of(op.weights, i, attrs->transpose_b);
		part.residual = matrix_of(op.residual, i, false);
		part.out = matrix_of(op.out, i, false);
		window_lower(compiler, &part);
	}
	product_end(compiler, node, &attrs->activation, sum);
}

const struct lowering lower_matmul = { "fp16 MAC array", sizeof(struct triga_matmul_attrs),
				       check_matmul, lower_as_matmul };
const struct lowering lower_integer_matmul = { "int8 MAC array", sizeof(struct triga_matmul_attrs),
					       check_matmul, lower_as_matmul };
