// SPDX-License-Identifier: MIT
/* The integer and scaled products. Their kernels widen the operands, and run the plain product. */
#include "ir/ops/composite.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantised.h"

#define X TRIGA_PRODUCT_X
#define WEIGHTS TRIGA_PRODUCT_WEIGHTS
#define BIAS TRIGA_PRODUCT_BIAS
#define RESIDUAL TRIGA_PRODUCT_RESIDUAL
#define SCALE TRIGA_PRODUCT_SCALE
#define WEIGHTS_ZERO TRIGA_PRODUCT_WEIGHTS_ZERO
#define X_ZERO TRIGA_PRODUCT_X_ZERO
#define RESULT_ZERO TRIGA_PRODUCT_RESULT_ZERO

/* The inputs that the plain product has too. */
#define PLAIN_INPUTS SCALE

static int64_t channels_of(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;

	return shape->rank < 0 ? TRIGA_UNKNOWN : shape->dims[shape->rank - 1];
}

static int check_parameter(const struct triga_value *value, enum triga_type type,
			   const struct triga_shape *shape, const char *what)
{
	int err = check_type(value, type, what);

	return err || !value || !value->shape.rank ? err : check_shape(value, shape, what);
}

static int check_result(struct triga_node *node)
{
	const struct triga_value *bias = node_input(node, BIAS);
	const struct triga_value *zero = node_input(node, RESULT_ZERO);
	struct triga_unary_attrs *activation = node_activation(node);

	if (!node_input(node, SCALE) && (zero || activation->kind))
		return triga_fail(-EINVAL, "a result's zero or an activation needs a scale");
	if (node_input(node, SCALE) && !zero) {
		node->outputs[0]->type = TRIGA_FLOAT32;
		if (triga_value_type(bias) == TRIGA_INT32)
			bias = NULL;
		return check_type(bias, TRIGA_FLOAT32, "the bias") ?:
			       check_type(node_input(node, RESIDUAL), TRIGA_FLOAT32,
					  "the residual");
	}
	node->outputs[0]->type = zero ? zero->type : TRIGA_INT32;
	if (node_input(node, RESIDUAL))
		return triga_fail(-EINVAL, "only a float32 result takes a residual");
	if (check_bytes(zero, "the result's zero") || check_rank(zero, 0, 0, "the result's zero"))
		return -EINVAL;
	return check_type(bias, TRIGA_INT32, "the bias") ?: check_clip(activation);
}

static int integer_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[X], *weights = node->inputs[WEIGHTS];
	struct triga_shape columns = { .rank = 1 };

	if (check_bytes(x, "the input") || check_bytes(weights, "the second input") ||
	    check_scalar(node_input(node, X_ZERO), x->type, "the input's zero") ||
	    shadow_infer(node, PLAIN_INPUTS))
		return -EINVAL;
	columns.dims[0] = channels_of(node);
	if (check_parameter(node_input(node, SCALE), TRIGA_FLOAT32, &columns, "the scale") ||
	    check_parameter(node_input(node, WEIGHTS_ZERO), weights->type, &columns,
			    "the weights' zero"))
		return -EINVAL;
	return check_result(node);
}

/* How many weights each output is a sum over. */
static int64_t depth_of(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->inputs[WEIGHTS]->shape;

	if (shape->rank < 0)
		return TRIGA_UNKNOWN;
	if (plain_op(node) == TRIGA_OP_CONV)
		return dims_product(shape->dims + 1, shape->rank - 1);
	return shape->dims[shape->rank - (node->attrs.matmul.transpose_b ? 1 : 2)];
}

static bool has_channels_first(const struct triga_node *node)
{
	return plain_op(node) == TRIGA_OP_CONV || node->attrs.matmul.transpose_b;
}

static size_t integer_scratch_bytes(const struct triga_node *node)
{
	return (value_elements(node->inputs[X]) + value_elements(node->inputs[WEIGHTS]) +
		value_elements(node->outputs[0])) *
	       sizeof(int32_t);
}

static void finish(const struct triga_node *node, const void *const *inputs, void *output,
		   int64_t at, int32_t sum)
{
	const struct triga_unary_attrs *activation = node_activation((struct triga_node *)node);
	int64_t channel = at % channels_of(node);
	double bias = parameter_at(node, inputs, BIAS, channel);
	union wide result;
	float steps;

	if (triga_value_type(node_input(node, BIAS)) == TRIGA_INT32) {
		sum = (int32_t)(uint32_t)(sum + (int64_t)bias);
		bias = 0;
	}
	steps = (float)sum * (float)parameter_at(node, inputs, SCALE, channel);
	if (!node_input(node, SCALE)) {
		((int32_t *)output)[at] = sum;
	} else if (node_input(node, RESULT_ZERO)) {
		store_steps(node, activation, output, at, steps,
			    parameter_at(node, inputs, RESULT_ZERO, 0));
	} else {
		result.real = steps + bias + parameter_at(node, inputs, RESIDUAL, at);
		unary_apply(activation, TRIGA_FLOAT32, &result, 1);
		((float *)output)[at] = (float)result.real;
	}
}

static int integer_evaluate(const struct triga_node *node, const void *const *inputs,
			    void *const *outputs, void *scratch)
{
	int64_t x_count = value_elements(node->inputs[X]);
	int64_t weight_count = value_elements(node->inputs[WEIGHTS]);
	int64_t run = has_channels_first(node) ? depth_of(node) : 1;
	int32_t *x = scratch, *weights = x + x_count, *sums = weights + weight_count;
	int32_t x_zero = (int32_t)parameter_at(node, inputs, X_ZERO, 0);
	struct shadow shadow;

	for (int64_t i = 0; i < x_count; i++)
		x[i] = (int32_t)element_load_int(node->inputs[X]->type, inputs[X], i) - x_zero;
	for (int64_t i = 0; i < weight_count; i++)
		weights[i] = (int32_t)(parameter_at(node, inputs, WEIGHTS, i) -
				       parameter_at(node, inputs, WEIGHTS_ZERO,
						    i / run % channels_of(node)));
	shadow_make(&shadow, node, BIAS, TRIGA_INT32);
	node_activation(&shadow.node)->kind = TRIGA_IDENTITY;
	op_of(&shadow.node)
		->evaluate(&shadow.node, (const void *[]){ x, weights }, (void *[]){ sums }, NULL);
	for (int64_t i = value_elements(node->outputs[0]); i--;)
		finish(node, inputs, outputs[0], i, sums[i]);
	return 0;
}

const struct op_descriptor op_integer_matmul = {
	.name = "integer_matmul",
	.like = TRIGA_OP_MATMUL,
	.attrs_bytes = sizeof(struct triga_matmul_attrs),
	.min_inputs = 2,
	.max_inputs = TRIGA_PRODUCT_INPUTS,
	.outputs = 1,
	.infer = integer_infer,
	.flops = shadow_flops,
	.scratch_bytes = integer_scratch_bytes,
	.evaluate = integer_evaluate,
};

const struct op_descriptor op_integer_conv = {
	.name = "integer_conv",
	.like = TRIGA_OP_CONV,
	.attrs_bytes = sizeof(struct triga_conv_attrs),
	.min_inputs = 2,
	.max_inputs = TRIGA_PRODUCT_INPUTS,
	.outputs = 1,
	.infer = integer_infer,
	.flops = shadow_flops,
	.scratch_bytes = integer_scratch_bytes,
	.evaluate = integer_evaluate,
};

static int check_blocks(const struct triga_node *node)
{
	const struct triga_value *scale = node->inputs[SCALE], *weights = node->inputs[WEIGHTS];
	bool is_conv = plain_op(node) == TRIGA_OP_CONV;
	int64_t blocks = shape_at_rank(scale, 2).dims[0];
	struct triga_shape shape = { 2, .dims = { is_conv ? 1 : blocks, channels_of(node) } };

	if ((!is_conv && check_rank(weights, 2, 2, "the second input")) ||
	    check_type(scale, TRIGA_FLOAT32, "the scale") ||
	    check_shape(scale, &shape, "the scale"))
		return -EINVAL;
	if (!blocks || (blocks > 0 && depth_of(node) > 0 && depth_of(node) % blocks))
		return triga_fail(-EINVAL,
				  "%" PRId64 " weights do not split into %" PRId64 " blocks",
				  depth_of(node), blocks);
	return check_parameter(node_input(node, WEIGHTS_ZERO), weights->type, &shape,
			       "the weights' zero");
}

static int scaled_infer(struct triga_node *node)
{
	node->outputs[0]->type = TRIGA_FLOAT32;
	if (!node_input(node, SCALE))
		return triga_fail(-EINVAL, "the scale is missing");
	if (!is_narrow_integer(node->inputs[WEIGHTS]->type))
		return triga_fail(-EINVAL, "the weights must be integers of 8 bits at most");
	if (check_type(node->inputs[X], TRIGA_FLOAT32, "the input") ||
	    check_type(node->inputs[BIAS], TRIGA_FLOAT32, "the bias") ||
	    check_type(node->inputs[RESIDUAL], TRIGA_FLOAT32, "the residual"))
		return -EINVAL;
	return shadow_infer(node, PLAIN_INPUTS) ?: check_blocks(node);
}

static size_t scaled_scratch_bytes(const struct triga_node *node)
{
	return value_elements(node->inputs[WEIGHTS]) * sizeof(float);
}

static int scaled_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	int64_t depth = depth_of(node), channels = channels_of(node);
	int64_t block = depth / node->inputs[SCALE]->shape.dims[0];
	const void *widened[] = { inputs[X], scratch, inputs[BIAS], inputs[RESIDUAL] };
	bool channels_first = has_channels_first(node);
	struct shadow shadow;

	for (int64_t k = 0; k < depth; k++) {
		for (int64_t channel = 0; channel < channels; channel++) {
			int64_t at = channels_first ? channel * depth + k : k * channels + channel;
			int64_t entry = k / block * channels + channel;
			double steps = parameter_at(node, inputs, WEIGHTS, at) -
				       parameter_at(node, inputs, WEIGHTS_ZERO, entry);

			((float *)scratch)[at] =
				(float)(steps * parameter_at(node, inputs, SCALE, entry));
		}
	}
	shadow_make(&shadow, node, PLAIN_INPUTS, TRIGA_FLOAT32);
	return op_of(&shadow.node)->evaluate(&shadow.node, widened, outputs, NULL);
}

/* A scale or zero, so that it broadcasts to weights that are cut into blocks. */
static const struct triga_value *over_blocks(struct triga_graph *graph,
					     const struct triga_node *node,
					     const struct triga_value *parameter)
{
	struct triga_shape shape = { 3 };

	if (!parameter || !parameter->shape.rank)
		return parameter;
	shape.dims[0] = parameter->shape.dims[0];
	shape.dims[1] = 1;
	shape.dims[2] = parameter->shape.dims[1];
	parameter = triga_graph_add_reshape(graph, parameter, &shape);
	if (!has_channels_first(node))
		return parameter;
	return triga_graph_add_transpose(graph, parameter, (int32_t[]){ 2, 0, 1 }, 3);
}

static const struct triga_value *scaled_expand(struct triga_graph *graph,
					       const struct triga_node *node,
					       const struct triga_value *const *inputs)
{
	int64_t blocks = inputs[SCALE]->shape.dims[0], channels = channels_of(node);
	const struct triga_value *zero = node_input(node, WEIGHTS_ZERO) ? inputs[WEIGHTS_ZERO] :
									  NULL;
	const struct triga_value *plain[] = { inputs[X], NULL, inputs[BIAS], inputs[RESIDUAL] };
	struct triga_shape cut = { 3, .dims = { blocks, depth_of(node) / blocks, channels } };
	const struct triga_value *weights;

	if (has_channels_first(node))
		cut = (struct triga_shape){ 3, .dims = { channels, blocks, cut.dims[1] } };
	weights = triga_graph_add_reshape(graph, inputs[WEIGHTS], &cut);
	zero = over_blocks(graph, node, zero);
	weights = triga_graph_add_node(
		graph, TRIGA_OP_DEQUANTISE, NULL, 0,
		TRIGA_INPUTS(weights, over_blocks(graph, node, inputs[SCALE]), zero), NULL);
	plain[WEIGHTS] = triga_graph_add_reshape(graph, weights, &inputs[WEIGHTS]->shape);
	return triga_graph_add_node(graph, plain_op(node), &node->attrs, op_of(node)->attrs_bytes,
				    plain, ARRAY_SIZE(plain), NULL);
}

const struct op_descriptor op_scaled_matmul = {
	.name = "scaled_matmul",
	.like = TRIGA_OP_MATMUL,
	.attrs_bytes = sizeof(struct triga_matmul_attrs),
	.min_inputs = 2,
	.max_inputs = X_ZERO,
	.outputs = 1,
	.infer = scaled_infer,
	.flops = shadow_flops,
	.scratch_bytes = scaled_scratch_bytes,
	.evaluate = scaled_evaluate,
	.expand = scaled_expand,
};

const struct op_descriptor op_scaled_conv = {
	.name = "scaled_conv",
	.like = TRIGA_OP_CONV,
	.attrs_bytes = sizeof(struct triga_conv_attrs),
	.min_inputs = 2,
	.max_inputs = X_ZERO,
	.outputs = 1,
	.infer = scaled_infer,
	.flops = shadow_flops,
	.scratch_bytes = scaled_scratch_bytes,
	.evaluate = scaled_evaluate,
	.expand = scaled_expand,
};
