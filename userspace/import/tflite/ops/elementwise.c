// SPDX-License-Identifier: MIT
/* Ops that work on each element alone. */
#include "common/quantise.h"
#include "tflite/node.h"

/* Each has the fused activation as its first field. Add and Sub have a hint for int16 after it. */
enum {
	ARITHMETIC_ACTIVATION,
	ADD_OPTIONS = 11,
	ADD_FIELDS = 2,
	MUL_OPTIONS = 21,
	MUL_FIELDS = 1,
	SUB_OPTIONS = 28,
	SUB_FIELDS = 2,
	DIV_OPTIONS = 29,
	DIV_FIELDS = 1,
};

enum {
	LEAKY_ALPHA,
	LEAKY_FIELDS,
	LEAKY_OPTIONS = 75
};

enum {
	GELU_APPROXIMATE,
	GELU_FIELDS,
	GELU_OPTIONS = 116
};

enum {
	FAKE_MIN,
	FAKE_MAX,
	FAKE_BITS,
	FAKE_NARROW,
	FAKE_FIELDS,
	FAKE_OPTIONS = 58
};

enum {
	BUCKETS_BOUNDARIES,
	BUCKETS_FIELDS,
	BUCKETS_OPTIONS = 115
};

static const struct triga_value *lower_unary(struct tflite_node *node)
{
	return emit_unary(node->graph, node->op->kind, node_input(node, 0));
}

static const struct triga_value *lower_rsqrt(struct tflite_node *node)
{
	return emit_unary(node->graph, TRIGA_RECIPROCAL, lower_unary(node));
}

static const struct triga_value *lower_square(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	if (triga_type_is_float(triga_value_type(x)))
		return emit_unary(node->graph, TRIGA_SQUARE, x);
	return emit_binary(node->graph, TRIGA_MUL, x, x);
}

static const struct triga_value *lower_relu(struct tflite_node *node)
{
	return node_activate(node, node->op->kind, node_input(node, 0));
}

static const struct triga_value *lower_unit_relu(struct tflite_node *node)
{
	return emit_activation(node->graph, TRIGA_CLIP, node_input(node, 0), 0, 1);
}

static const struct triga_value *lower_leaky_relu(struct tflite_node *node)
{
	return emit_activation(node->graph, TRIGA_LEAKY_RELU, node_input(node, 0),
			       flat_float(node->options, LEAKY_ALPHA, 0), 0);
}

static const struct triga_value *lower_elu(struct tflite_node *node)
{
	return emit_activation(node->graph, TRIGA_ELU, node_input(node, 0), 1, 1);
}

static const struct triga_value *lower_hard_swish(struct tflite_node *node)
{
	return emit_activation(node->graph, TRIGA_HARD_SWISH, node_input(node, 0), 1.0f / 6, 0.5f);
}

static const struct triga_value *lower_gelu(struct tflite_node *node)
{
	bool approximate = flat_bool(node->options, GELU_APPROXIMATE, false);

	return emit_unary(node->graph, approximate ? TRIGA_GELU_TANH : TRIGA_GELU,
			  node_input(node, 0));
}

static const struct triga_value *lower_binary(struct tflite_node *node)
{
	const struct triga_value *a = node_input(node, 0);
	const struct triga_value *y =
		emit_binary(node->graph, node->op->kind, a, node_input(node, 1));

	return node_activate(node, flat_byte(node->options, ARITHMETIC_ACTIVATION, 0), y);
}

static const struct triga_value *lower_swapped(struct tflite_node *node)
{
	const struct triga_value *a = node_input(node, 0);

	return emit_binary(node->graph, node->op->kind, node_input(node, 1), a);
}

static const struct triga_value *lower_not_equal(struct tflite_node *node)
{
	return emit_unary(node->graph, TRIGA_NOT, lower_binary(node));
}

static const struct triga_value *lower_squared_difference(struct tflite_node *node)
{
	const struct triga_value *difference = lower_binary(node);

	if (triga_type_is_float(triga_value_type(difference)))
		return emit_unary(node->graph, TRIGA_SQUARE, difference);
	return emit_binary(node->graph, TRIGA_MUL, difference, difference);
}

static const struct triga_value *lower_floor_div(struct tflite_node *node)
{
	const struct triga_value *a = node_input(node, 0);

	return tf_floor_div(node->graph, a, node_input(node, 1));
}

static const struct triga_value *lower_atan2(struct tflite_node *node)
{
	const struct triga_value *y = node_input(node, 0);

	return emit_atan2(node->graph, y, node_input(node, 1));
}

/* The distance is clamped to the type's width, and the sign is kept. */
static const struct triga_value *lower_right_shift(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_stored(node, 0);
	const struct triga_value *by = emit_cast(graph, node_stored(node, 1), TRIGA_INT64);
	unsigned int bits = triga_type_bits(triga_value_type(x));

	if (bits > 32 || triga_type_is_float(triga_value_type(x)))
		return node_refuse(node, "it shifts only integers of up to 32 bits");
	by = emit_with(graph, TRIGA_MIN, emit_with(graph, TRIGA_MAX, by, 0), bits - 1.0);
	by = emit_binary(graph, TRIGA_POW, emit_like(graph, by, 2), by);
	return emit_cast_like(graph, tf_floor_div(graph, emit_cast(graph, x, TRIGA_INT64), by), x);
}

static const struct triga_value *lower_add_n(struct tflite_node *node)
{
	const struct triga_value *sum = node_input(node, 0);

	for (size_t i = 1; sum && i < node->inputs.count; i++)
		sum = emit_binary(node->graph, TRIGA_ADD, sum, node_input(node, i));
	return sum;
}

/* The kind says whether the condition broadcasts, or else may be a vector along the first axis. */
/* Where all have one element, as scalars or not, the result has its declared shape. */
static const struct triga_value *lower_select(struct tflite_node *node)
{
	const struct triga_value *condition = node_input(node, 0);
	const struct triga_value *yes = node_input(node, 1);
	const struct triga_value *no = node_input(node, 2);
	struct triga_shape declared =
		tensor_shape(node->scope, node_output_declaration(node, 0), false);
	const struct triga_value *y;

	if (!node->op->kind && !rank_of(yes) && !rank_of(no))
		condition = emit_scalar(node->graph, condition);
	y = (node->op->kind ? emit_select : tf_select)(node->graph, condition, yes, no);
	if (elements_of(y) == 1 && triga_shape_elements(&declared) == 1 &&
	    rank_of(y) != declared.rank)
		return triga_graph_add_reshape(node->graph, y, &declared);
	return y;
}

static const struct triga_value *lower_cast(struct tflite_node *node)
{
	return node_as_output(node, 0, node_stored(node, 0));
}

static const struct triga_value *lower_bitcast(struct tflite_node *node)
{
	struct triga_cast_attrs attrs = {
		.type = tensor_type(node->scope, node_output_declaration(node, 0)),
	};

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_BITCAST, &attrs, node_stored(node, 0));
}

static const struct triga_value *lower_dequantise(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	if (x && !triga_type_is_float(triga_value_type(x)))
		return node_invalid(node, "its input is %s, but has no scale",
				    triga_type_name(triga_value_type(x)));
	return node_as_output(node, 0, x);
}

/* A sparse tensor is dense once it is read. */
static const struct triga_value *lower_densify(struct tflite_node *node)
{
	return node_input(node, 0);
}

/* Reading the input and writing the output do the work, but an int32 is quantised only here. */
static const struct triga_value *lower_quantise(struct tflite_node *node)
{
	struct flat_table output = node_output_declaration(node, 0);
	const struct triga_value *x = node_input(node, 0);
	struct quantisation wide;

	if (triga_value_type(x) == TRIGA_INT32)
		x = tflite_dequantise(node->graph, x,
				      tensor_quantisation(node->scope,
							  node_input_declaration(node, 0)));
	if (tensor_type(node->scope, output) != TRIGA_INT32)
		return x;
	wide = tensor_quantisation(node->scope, output);
	if (!wide.scale || wide.block)
		return node_invalid(node, "its output has no plain scale");
	return emit_quantise(node->graph, x, wide.scale, wide.zero, TRIGA_INT32);
}

static const struct triga_value *lower_fake_quant(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *low = emit_like(graph, x, flat_float(node->options, FAKE_MIN, 0));
	const struct triga_value *high =
		emit_like(graph, x, flat_float(node->options, FAKE_MAX, 0));

	return tf_fake_quant(graph, x, low, high, flat_int(node->options, FAKE_BITS, 0),
			     flat_bool(node->options, FAKE_NARROW, false));
}

/* The number of boundaries that an element is not below. */
static const struct triga_value *lower_bucketise(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	struct flat_vector list = flat_vector(node->options, BUCKETS_BOUNDARIES, FLAT_F32);
	const struct triga_value *bounds = triga_graph_add_constant(
		graph, TRIGA_FLOAT32, TRIGA_SHAPE((int64_t)list.count), list.data, 0);
	const struct triga_value *last = EMIT_INTS(graph, -1);
	const struct triga_value *x = node_input(node, 0);

	if (triga_value_type(x) != TRIGA_FLOAT64)
		x = emit_cast(graph, x, TRIGA_FLOAT32);
	x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, last);
	x = emit_binary(graph, TRIGA_LESS, x, emit_cast_like(graph, bounds, x));
	x = emit_cast(graph, emit_unary(graph, TRIGA_NOT, x), TRIGA_INT32);
	return emit_reduce(graph, TRIGA_REDUCE_SUM, x, last, false);
}

const struct tflite_op tflite_elementwise_ops[] = {
	{ "ABS", lower_unary, TRIGA_ABS },
	{ "ADD", lower_binary, TRIGA_ADD, OPTIONS(ADD) },
	{ "ADD_N", lower_add_n },
	{ "ATAN2", lower_atan2 },
	{ "BITCAST", lower_bitcast },
	{ "BITWISE_XOR", lower_binary, TRIGA_XOR },
	{ "BUCKETIZE", lower_bucketise, OPTIONS(BUCKETS) },
	{ "CAST", lower_cast },
	{ "CEIL", lower_unary, TRIGA_CEIL },
	{ "COS", lower_unary, TRIGA_COS },
	{ "DENSIFY", lower_densify, .moves = true },
	{ "DEQUANTIZE", lower_dequantise },
	{ "DIV", lower_binary, TRIGA_DIV, OPTIONS(DIV) },
	{ "ELU", lower_elu },
	{ "EQUAL", lower_binary, TRIGA_EQUAL },
	{ "EXP", lower_unary, TRIGA_EXP },
	{ "FAKE_QUANT", lower_fake_quant, OPTIONS(FAKE) },
	{ "FLOOR", lower_unary, TRIGA_FLOOR },
	{ "FLOOR_DIV", lower_floor_div },
	{ "FLOOR_MOD", lower_binary, TRIGA_MOD },
	{ "GELU", lower_gelu, OPTIONS(GELU) },
	{ "GREATER", lower_swapped, TRIGA_LESS },
	{ "GREATER_EQUAL", lower_swapped, TRIGA_LESS_EQUAL },
	{ "HARD_SWISH", lower_hard_swish },
	{ "LEAKY_RELU", lower_leaky_relu, OPTIONS(LEAKY) },
	{ "LESS", lower_binary, TRIGA_LESS },
	{ "LESS_EQUAL", lower_binary, TRIGA_LESS_EQUAL },
	{ "LOG", lower_unary, TRIGA_LOG },
	{ "LOGICAL_AND", lower_binary, TRIGA_AND },
	{ "LOGICAL_NOT", lower_unary, TRIGA_NOT },
	{ "LOGICAL_OR", lower_binary, TRIGA_OR },
	{ "LOGISTIC", lower_unary, TRIGA_SIGMOID },
	{ "MAXIMUM", lower_binary, TRIGA_MAX },
	{ "MINIMUM", lower_binary, TRIGA_MIN },
	{ "MUL", lower_binary, TRIGA_MUL, OPTIONS(MUL) },
	{ "NEG", lower_unary, TRIGA_NEG },
	{ "NOT_EQUAL", lower_not_equal, TRIGA_EQUAL },
	{ "POW", lower_binary, TRIGA_POW },
	{ "PRELU", lower_binary, TRIGA_PRELU },
	{ "QUANTIZE", lower_quantise },
	{ "RELU", lower_relu, ACTIVATION_RELU },
	{ "RELU6", lower_relu, ACTIVATION_RELU6 },
	{ "RELU_0_TO_1", lower_unit_relu },
	{ "RELU_N1_TO_1", lower_relu, ACTIVATION_RELU_N1_TO_1 },
	{ "RIGHT_SHIFT", lower_right_shift },
	{ "ROUND", lower_unary, TRIGA_ROUND },
	{ "RSQRT", lower_rsqrt, TRIGA_SQRT },
	{ "SELECT", lower_select, false },
	{ "SELECT_V2", lower_select, true },
	{ "SIGN", lower_unary, TRIGA_SIGN },
	{ "SIN", lower_unary, TRIGA_SIN },
	{ "SQRT", lower_unary, TRIGA_SQRT },
	{ "SQUARE", lower_square },
	{ "SQUARED_DIFFERENCE", lower_squared_difference, TRIGA_SUB },
	{ "STABLEHLO_ADD", lower_binary, TRIGA_ADD },
	{ "STABLEHLO_AND", lower_binary, TRIGA_AND },
	{ "STABLEHLO_MAXIMUM", lower_binary, TRIGA_MAX },
	{ "STABLEHLO_MINIMUM", lower_binary, TRIGA_MIN },
	{ "STABLEHLO_MULTIPLY", lower_binary, TRIGA_MUL },
	{ "SUB", lower_binary, TRIGA_SUB, OPTIONS(SUB) },
	{ "TANH", lower_unary, TRIGA_TANH },
	{ 0 },
};
