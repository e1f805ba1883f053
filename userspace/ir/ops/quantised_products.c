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

int64_t product_width(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;

	return shape->rank < 0 ? TRIGA_UNKNOWN : shape->dims[shape->rank - 1];
}

int64_t product_depth(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->inputs[WEIGHTS]->shape;

	if (shape->rank < 0)
		return TRIGA_UNKNOWN;
	if (plain_op(node) == TRIGA_OP_CONV)
		return dims_product(shape->dims + 1, shape->rank - 1);
	return shape->dims[shape->rank - (node->attrs.matmul.transpose_b ? 1 : 2)];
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
	columns.dims[0] = product_width(node);
	if (check_parameter(node_input(node, SCALE), TRIGA_FLOAT32, &columns, "the scale") ||
	    check_parameter(node_input(node, WEIGHTS_ZERO), weights->type, &columns,
			    "the weights' zero"))
		return -EINVAL;
	return check_result(node);
}

static bool has_channels_first(const struct triga_node *node)
{
	return plain_op(node) == TRIGA_OP_CONV || node->attrs.matmul.transpose_b;
}

static uint64_t integer_scratch_bytes(const struct triga_node *node)
{
	return (value_elements(node->inputs[X]) + value_elements(node->inputs[WEIGHTS]) +
		value_elements(node->outputs[0])) *
	       sizeof(int32_t);
}

static void finish(const struct triga_node *node, const void *const *inputs, void *output,
		   int64_t at, int32_t sum)
{
	const struct triga_unary_attrs *activation = node_activation((struct triga_node *)node);
	int64_t channel = at % product_width(node);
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
	int64_t run = has_channels_first(node) ? product_depth(node) : 1;
	int32_t *x = scratch, *weights = x + x_count, *sums = weights + weight_count;
	int32_t x_zero = (int32_t)parameter_at(node, inputs, X_ZERO, 0);
	struct shadow shadow;

	for (int64_t i = 0; i < x_count; i++)
		x[i] = (int32_t)element_load_int(node->inputs[X]->type, inputs[X], i) - x_zero;
	for (int64_t i = 0; i < weight_count; i++)
		weights[i] = (int32_t)(parameter_at(node, inputs, WEIGHTS, i) -
				       parameter_at(node, inputs, WEIGHTS_ZERO,
						    i / run % product_width(node)));
	shadow_make(&shadow, node, BIAS, TRIGA_INT32);
	node_activation(&shadow.node)->kind = TRIGA_IDENTITY;
	op_of(&shadow.node)
		->evaluate(&shadow.node, (const void *[]){ x, weights }, (void *[]){ sums }, NULL);
	for (int64_t i = value_elements(node->outputs[0]); i--;)
		finish(node, inputs, outputs[0], i, sums[i]);
	return 0;
}

#define PRODUCT_OP(kind, plain, PLAIN, most_inputs, expansion)       \
	const struct op_descriptor op_##kind##_##plain = {           \
		.name = #kind "_" #plain,                            \
		.like = TRIGA_OP_##PLAIN,                            \
		.attrs_bytes = sizeof(struct triga_##plain##_attrs), \
		.min_inputs = 2,                                     \
		.max_inputs = (most_inputs),                         \
		.outputs = 1,                                        \
		.infer = kind##_infer,                               \
		.flops = shadow_flops,                               \
		.scratch_bytes = kind##_scratch_bytes,               \
		.evaluate = kind##_evaluate,                         \
		.expand = (expansion),                               \
	}

PRODUCT_OP(integer, matmul, MATMUL, TRIGA_PRODUCT_INPUTS, NULL);
PRODUCT_OP(integer, conv, CONV, TRIGA_PRODUCT_INPUTS, NULL);

static int check_blocks(const struct triga_node *node)
{
	const struct triga_value *scale = node->inputs[SCALE], *weights = node->inputs[WEIGHTS];
	const struct triga_value *zero = node_input(node, WEIGHTS_ZERO);
	struct triga_shape shape = weights->shape;
	int64_t blocks, depth = product_depth(node);

	if (check_type(scale, TRIGA_FLOAT32, "the scale"))
		return -EINVAL;
	if (plain_op(node) == TRIGA_OP_CONV)
		shape.rank = 2;
	if (shape.rank < 0)
		return triga_fail(-EINVAL, "the rank of the weights must be known");
	blocks = shape_at_rank(scale, shape.rank).dims[shape.rank - 2];
	shape.dims[shape.rank - 2] = blocks;
	shape.dims[shape.rank - 1] = product_width(node);
	if (check_shape(scale, &shape, "the scale"))
		return -EINVAL;
	if (!blocks || (blocks > 0 && depth > 0 && depth % blocks))
		return triga_fail(-EINVAL,
				  "%" PRId64 " weights do not split into %" PRId64 " blocks", depth,
				  blocks);
	if (triga_value_type(zero) == TRIGA_FLOAT32)
		return check_shape(zero, &shape, "the weights' zero");
	return check_parameter(zero, weights->type, &shape, "the weights' zero");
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

static uint64_t scaled_scratch_bytes(const struct triga_node *node)
{
	return value_elements(node->inputs[WEIGHTS]) * sizeof(float);
}

static int64_t blocks_of(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->inputs[SCALE]->shape;

	return shape->dims[shape->rank - 2];
}

static int scaled_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	int64_t depth = product_depth(node), channels = product_width(node),
		blocks = blocks_of(node);
	const void *widened[] = { inputs[X], scratch, inputs[BIAS], inputs[RESIDUAL] };
	bool channels_first = has_channels_first(node);
	struct shadow shadow;

	for (int64_t at = value_elements(node->inputs[WEIGHTS]); at--;) {
		int64_t channel = (channels_first ? at / depth : at) % channels;
		int64_t term = (channels_first ? at : at / channels) % depth;
		int64_t block = at / depth / channels * blocks + term / (depth / blocks);
		int64_t entry = block * channels + channel;
		double steps = parameter_at(node, inputs, WEIGHTS, at) -
			       parameter_at(node, inputs, WEIGHTS_ZERO, entry);

		((float *)scratch)[at] = (float)(steps * parameter_at(node, inputs, SCALE, entry));
	}
	shadow_make(&shadow, node, PLAIN_INPUTS, TRIGA_FLOAT32);
	return op_of(&shadow.node)->evaluate(&shadow.node, widened, outputs, NULL);
}

/* A scale or zero, so that it broadcasts to weights that are @cut as [matrices, blocks, -, N]. */
static const struct triga_value *over_blocks(struct triga_graph *graph,
					     const struct triga_node *node,
					     const struct triga_value *parameter,
					     struct triga_shape cut)
{
	if (!parameter || !parameter->shape.rank)
		return parameter;
	cut.dims[2] = 1;
	parameter = triga_graph_add_reshape(graph, parameter, &cut);
	if (!has_channels_first(node))
		return parameter;
	return triga_graph_add_transpose(graph, parameter, (int32_t[]){ 0, 3, 1, 2 }, 4);
}

static const struct triga_value *scaled_expand(struct triga_graph *graph,
					       const struct triga_node *node,
					       const struct triga_value *const *inputs)
{
	const struct triga_shape *shape = &inputs[SCALE]->shape;
	int64_t matrices = dims_product(shape->dims, shape->rank - 2), blocks = blocks_of(node);
	int64_t block = product_depth(node) / blocks, channels = product_width(node);
	struct triga_shape cut = *TRIGA_SHAPE(matrices, blocks, block, channels);
	const struct triga_value *plain[] = { inputs[X], NULL, inputs[BIAS], inputs[RESIDUAL] };
	const struct triga_value *scale = over_blocks(graph, node, inputs[SCALE], cut);
	const struct triga_value *zero = NULL, *weights;

	if (node_input(node, WEIGHTS_ZERO))
		zero = over_blocks(graph, node, inputs[WEIGHTS_ZERO], cut);
	if (has_channels_first(node))
		cut = *TRIGA_SHAPE(matrices, channels, blocks, block);
	weights = triga_graph_add_reshape(graph, inputs[WEIGHTS], &cut);
	if (zero)
		weights = expand_cast(graph, weights, zero->type);
	weights = triga_graph_add_node(graph, TRIGA_OP_DEQUANTISE, NULL, 0,
				       TRIGA_INPUTS(weights, scale, zero), NULL);
	plain[WEIGHTS] = triga_graph_add_reshape(graph, weights, &inputs[WEIGHTS]->shape);
	return triga_graph_add_node(graph, plain_op(node), &node->attrs, op_of(node)->attrs_bytes,
				    plain, ARRAY_SIZE(plain), NULL);
}

PRODUCT_OP(scaled, matmul, MATMUL, X_ZERO, scaled_expand);
PRODUCT_OP(scaled, conv, CONV, X_ZERO, scaled_expand);
