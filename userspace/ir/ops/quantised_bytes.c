// SPDX-License-Identifier: MIT
/* The ops from bytes to bytes that have no weights: binary, mean pool and lookup. */
#include "ir/ops/elementwise.h"
#include "ir/ops/quantised.h"
#include "ir/ops/window.h"

#define MAX_BINARY_SCALE 0x1p32f

static int check_zero(int32_t zero, enum triga_type type)
{
	int lowest = type == TRIGA_INT8 ? INT8_MIN : 0;

	return check_range(zero, lowest, lowest + UINT8_MAX, "a zero point");
}

static int binary_infer(struct triga_node *node)
{
	const struct triga_integer_binary_attrs *attrs = &node->attrs.integer_binary;
	struct triga_value *output = output_like_input(node);

	output->type = attrs->type;
	if (attrs->kind < TRIGA_ADD || attrs->kind > TRIGA_MAX || attrs->kind == TRIGA_DIV)
		return triga_fail(-EINVAL, "there is no integer binary op of kind %u", attrs->kind);
	for (int i = 0; i < 2; i++) {
		if (check_bytes(node->inputs[i], "an input") ||
		    check_zero(attrs->zeros[i], node->inputs[i]->type))
			return -EINVAL;
		if (!(attrs->scales[i] >= 0 && attrs->scales[i] <= MAX_BINARY_SCALE))
			return triga_fail(-EINVAL, "a scale is %g, but must be from 0 to 2^32",
					  attrs->scales[i]);
	}
	if (check_bytes(output, "the result") || check_zero(attrs->zero, output->type) ||
	    check_clip(&attrs->activation))
		return -EINVAL;
	return shape_broadcast(&output->shape, &node->inputs[1]->shape);
}

/* A double holds the product of two floats, and rounds their sum as a float would. */
static int binary_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	const struct triga_integer_binary_attrs *attrs = &node->attrs.integer_binary;
	union wide terms[2][CHUNK];
	struct walk walk;

	walk_output(node, &walk);
	while (walk_next(&walk)) {
		for (int side = 0; side < 2; side++) {
			union wide *term = terms[side];

			elements_load(node->inputs[side]->type, inputs[side], walk.offsets[side],
				      walk.steps[side], walk.length, term);
			for (int64_t i = 0; i < walk.length; i++)
				term[i].real = (float)(term[i].integer - attrs->zeros[side]) *
					       attrs->scales[side];
		}
		binary_apply(attrs->kind, TRIGA_FLOAT32, terms[0], terms[1], walk.length);
		for (int64_t i = 0; i < walk.length; i++)
			store_steps(node, &attrs->activation, outputs[0], walk.done + i,
				    (float)terms[0][i].real, attrs->zero);
	}
	return 0;
}

const struct op_descriptor op_integer_binary = {
	.name = "integer_binary",
	.like = TRIGA_OP_BINARY,
	.attrs_bytes = sizeof(struct triga_integer_binary_attrs),
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 1,
	.infer = binary_infer,
	.flops = flops_per_output,
	.evaluate = binary_evaluate,
};

static int pool_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[TRIGA_INTEGER_POOL_X];
	const struct triga_value *zero = node->inputs[TRIGA_INTEGER_POOL_RESULT_ZERO];
	int64_t kernel[TRIGA_MAX_SPATIAL];

	node->outputs[0]->type = zero->type;
	if (check_range(node->attrs.pool.kind, TRIGA_POOL_MEAN, TRIGA_POOL_MEAN_PADDED,
			"the kind of pooling") ||
	    check_bytes(x, "the input") || check_bytes(zero, "the result's zero") ||
	    check_rank(zero, 0, 0, "the result's zero") ||
	    check_scalar(node->inputs[TRIGA_INTEGER_POOL_X_ZERO], x->type, "the input's zero") ||
	    check_scalar(node->inputs[TRIGA_INTEGER_POOL_DIVISOR], TRIGA_FLOAT32, "the divisor") ||
	    shadow_infer(node, 1))
		return -EINVAL;
	read_pool_kernel(node, kernel);
	return check_range(dims_product(kernel, (int)max64(x->shape.rank - 2, 0)), 1,
			   TRIGA_MAX_INTEGER_TAPS, "the number of taps");
}

static int pool_evaluate(const struct triga_node *node, const void *const *inputs,
			 void *const *outputs, void *scratch)
{
	static const struct triga_unary_attrs no_activation;
	const struct triga_pool_attrs *attrs = &node->attrs.pool;
	const struct triga_shape *shape = &node->outputs[0]->shape;
	int64_t channels = shape->dims[shape->rank - 1], pixels = shape_pixels(shape);
	double x_zero = parameter_at(node, inputs, TRIGA_INTEGER_POOL_X_ZERO, 0);
	double zero = parameter_at(node, inputs, TRIGA_INTEGER_POOL_RESULT_ZERO, 0);
	float divisor = (float)parameter_at(node, inputs, TRIGA_INTEGER_POOL_DIVISOR, 0);
	int64_t kernel[TRIGA_MAX_SPATIAL];
	struct sweep sweep = { &attrs->window, kernel, shape, &node->inputs[0]->shape };
	struct walk taps;

	read_pool_kernel(node, kernel);
	for (int64_t pixel = 0; pixel < pixels; pixel++) {
		float count = (float)sweep_taps(&sweep, pixel,
						attrs->kind == TRIGA_POOL_MEAN_PADDED, &taps);

		for (int64_t channel = 0; channel < channels; channel++) {
			double sum = 0;

			while (walk_next(&taps))
				sum += parameter_at(node, inputs, TRIGA_INTEGER_POOL_X,
						    taps.offsets[TAP_PIXEL] * channels + channel) -
				       x_zero;
			store_steps(node, &no_activation, outputs[0], pixel * channels + channel,
				    (float)sum / count / divisor, zero);
		}
	}
	return 0;
}

const struct op_descriptor op_integer_pool = {
	.name = "integer_pool",
	.like = TRIGA_OP_POOL,
	.attrs_bytes = sizeof(struct triga_pool_attrs),
	.min_inputs = TRIGA_INTEGER_POOL_INPUTS,
	.max_inputs = TRIGA_INTEGER_POOL_INPUTS,
	.outputs = 1,
	.infer = pool_infer,
	.flops = shadow_flops,
	.evaluate = pool_evaluate,
};

static int lookup_infer(struct triga_node *node)
{
	const struct triga_value *table = node->inputs[1];

	output_like_input(node)->type = table->type;
	if (check_bytes(node->inputs[0], "the input") || check_bytes(table, "the table"))
		return -EINVAL;
	return check_shape(table, TRIGA_SHAPE(UINT8_MAX + 1), "the table");
}

static int lookup_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	const uint8_t *x = inputs[0], *table = inputs[1];
	uint8_t *y = outputs[0];

	for (int64_t i = value_elements(node->outputs[0]); i--;)
		y[i] = table[x[i]];
	return 0;
}

const struct op_descriptor op_lookup = {
	.name = "lookup",
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 1,
	.infer = lookup_infer,
	.flops = flops_per_output,
	.evaluate = lookup_evaluate,
};
