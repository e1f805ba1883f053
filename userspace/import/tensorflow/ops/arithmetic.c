// SPDX-License-Identifier: MIT
/* Ops that work on each element by itself. */
#include <math.h>

#include "tensorflow/node.h"

#define SELU_ALPHA 1.6732632423543772f
#define SELU_SCALE 1.0507009873554805f

static const struct triga_value *lower_unary(struct node *node)
{
	return emit_unary(node->graph, node->kind, node_input(node, 0));
}

static const struct triga_value *lower_formula(struct node *node)
{
	return emit_formula(node->graph, node->kind, node_input(node, 0));
}

static const struct triga_value *lower_rsqrt(struct node *node)
{
	return emit_unary(node->graph, TRIGA_RECIPROCAL, lower_unary(node));
}

/* The kind is the upper bound, or 0 for none. */
static const struct triga_value *lower_relu(struct node *node)
{
	return emit_activation(node->graph, TRIGA_CLIP, node_input(node, 0), 0,
			       node->kind ? (float)node->kind : INFINITY);
}

static const struct triga_value *lower_leaky_relu(struct node *node)
{
	return emit_activation(node->graph, TRIGA_LEAKY_RELU, node_input(node, 0),
			       node_float(node, "alpha", 0.2f), 0);
}

static const struct triga_value *lower_elu(struct node *node)
{
	return emit_activation(node->graph, TRIGA_ELU, node_input(node, 0),
			       node->kind ? SELU_ALPHA : 1, node->kind ? SELU_SCALE : 1);
}

static const struct triga_value *lower_softsign(struct node *node)
{
	return emit_softsign(node->graph, node_input(node, 0));
}

/* The kind compares the size with infinity. */
static const struct triga_value *lower_finiteness(struct node *node)
{
	return emit_with(node->graph, node->kind,
			 emit_unary(node->graph, TRIGA_ABS, node_input(node, 0)), INFINITY);
}

static const struct triga_value *lower_invert(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *ones = triga_graph_add_scalar(node->graph, TRIGA_INT64, -1);

	return emit_binary(node->graph, TRIGA_XOR, x, emit_cast_like(node->graph, ones, x));
}

static const struct triga_value *lower_binary(struct node *node)
{
	const struct triga_value *a = node_input(node, 0);

	return emit_binary(node->graph, node->kind, a, node_input(node, 1));
}

static const struct triga_value *lower_swapped(struct node *node)
{
	const struct triga_value *a = node_input(node, 0);

	return emit_binary(node->graph, node->kind, node_input(node, 1), a);
}

/* Without that error, shapes that do not broadcast would be unequal; here they fail. */
static const struct triga_value *lower_equal(struct node *node)
{
	node_skip(node, "incompatible_shape_error");
	return lower_binary(node);
}

static const struct triga_value *lower_not_equal(struct node *node)
{
	return emit_unary(node->graph, TRIGA_NOT, lower_equal(node));
}

static const struct triga_value *lower_squared_difference(struct node *node)
{
	return emit_unary(node->graph, TRIGA_SQUARE, lower_binary(node));
}

static const struct triga_value *lower_floor_div(struct node *node)
{
	const struct triga_value *a = node_input(node, 0);

	return tf_floor_div(node->graph, a, node_input(node, 1));
}

static const struct triga_value *lower_truncate_div(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *y = lower_binary(node);
	const struct triga_value *size;

	if (!triga_type_is_float(triga_value_type(y)))
		return y;
	size = emit_unary(graph, TRIGA_FLOOR, emit_unary(graph, TRIGA_ABS, y));
	return emit_binary(graph, TRIGA_MUL, size, emit_unary(graph, TRIGA_SIGN, y));
}

/* @y, but 0 where input @index is. */
static const struct triga_value *unless_zero(struct node *node, size_t index,
					     const struct triga_value *y)
{
	const struct triga_value *zero =
		emit_with(node->graph, TRIGA_EQUAL, node_input(node, index), 0);

	return emit_select(node->graph, zero, emit_like(node->graph, y, 0), y);
}

static const struct triga_value *lower_no_nan(struct node *node)
{
	return unless_zero(node, 1, lower_binary(node));
}

static const struct triga_value *lower_x_div_y(struct node *node)
{
	return unless_zero(node, 0, lower_binary(node));
}

static const struct triga_value *lower_x_log_y(struct node *node)
{
	const struct triga_value *log = emit_unary(node->graph, node->kind, node_input(node, 1));

	return unless_zero(node, 0, emit_binary(node->graph, TRIGA_MUL, node_input(node, 0), log));
}

static const struct triga_value *lower_atan2(struct node *node)
{
	const struct triga_value *y = node_input(node, 0);

	return emit_atan2(node->graph, y, node_input(node, 1));
}

static const struct triga_value *lower_sum(struct node *node)
{
	const struct triga_value *sum = node_input(node, 0);

	node_skip(node, "shape");
	for (size_t i = 1; i < node->input_count; i++)
		sum = emit_binary(node->graph, TRIGA_ADD, sum, node_input(node, i));
	return sum;
}

static const struct triga_value *lower_clip(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);

	x = emit_binary(node->graph, TRIGA_MIN, x, node_input(node, 2));
	return emit_binary(node->graph, TRIGA_MAX, x, node_input(node, 1));
}

static const struct triga_value *lower_select(struct node *node)
{
	const struct triga_value *condition = node_input(node, 0);
	const struct triga_value *yes = node_input(node, 1);

	return (node->kind ? emit_select : tf_select)(node->graph, condition, yes,
						      node_input(node, 2));
}

static const struct triga_value *lower_cast(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);
	bool to_complex = node_data_type(node, "DstT", 0) == DT_COMPLEX64;
	enum triga_type type = to_complex ? TRIGA_FLOAT32 : node_type(node, "DstT", 0);

	if (to_complex) {
		node_skip(node, "Truncate");
		return node_give_complex(node, emit_cast(node->graph, x, type), NULL);
	}
	if (node_flag(node, "Truncate", false) && triga_type_is_float(type) &&
	    triga_type_bits(type) <= triga_type_bits(triga_value_type(x)))
		return node_refuse(node, "truncating to a narrower float is not supported");
	return emit_cast(node->graph, x, type);
}

static const struct triga_value *lower_bitcast(struct node *node)
{
	struct triga_cast_attrs attrs = { .type = node_type(node, "type", 0) };

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_BITCAST, &attrs, node_input(node, 0));
}

/* The count is held to the type's width. In two steps, no power of 2 is negative. */
static const struct triga_value *lower_shift(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *count = emit_with(graph, TRIGA_MAX, node_input(node, 1), 0);
	const struct triga_value *halves[2];

	tf_integers(graph, x, "the operand");
	count = emit_with(graph, TRIGA_MIN, count, triga_type_bits(triga_value_type(x)) - 1.0);
	halves[0] = emit_with(graph, TRIGA_DIV, count, 2);
	halves[1] = emit_binary(graph, TRIGA_SUB, count, halves[0]);
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++) {
		const struct triga_value *factor =
			emit_binary(graph, TRIGA_POW, emit_like(graph, x, 2), halves[i]);

		x = node->kind == TRIGA_MUL ? emit_binary(graph, TRIGA_MUL, x, factor) :
					      tf_floor_div(graph, x, factor);
	}
	return x;
}

const struct op arithmetic_ops[] = {
	{ "Abs", lower_unary, TRIGA_ABS },
	{ "AccumulateNV2", lower_sum },
	{ "Acos", lower_formula, FORMULA_ACOS },
	{ "Acosh", lower_formula, FORMULA_ACOSH },
	{ "Add", lower_binary, TRIGA_ADD },
	{ "AddN", lower_sum },
	{ "AddV2", lower_binary, TRIGA_ADD },
	{ "Asin", lower_formula, FORMULA_ASIN },
	{ "Asinh", lower_formula, FORMULA_ASINH },
	{ "Atan", lower_unary, TRIGA_ATAN },
	{ "Atan2", lower_atan2 },
	{ "Atanh", lower_formula, FORMULA_ATANH },
	{ "Bitcast", lower_bitcast },
	{ "BitwiseAnd", lower_binary, TRIGA_AND },
	{ "BitwiseOr", lower_binary, TRIGA_OR },
	{ "BitwiseXor", lower_binary, TRIGA_XOR },
	{ "Cast", lower_cast },
	{ "Ceil", lower_unary, TRIGA_CEIL },
	{ "ClipByValue", lower_clip },
	{ "Cos", lower_unary, TRIGA_COS },
	{ "Cosh", lower_formula, FORMULA_COSH },
	{ "Div", lower_binary, TRIGA_DIV },
	{ "DivNoNan", lower_no_nan, TRIGA_DIV },
	{ "Elu", lower_elu, false },
	{ "Equal", lower_equal, TRIGA_EQUAL },
	{ "Erf", lower_unary, TRIGA_ERF },
	{ "Erfc", lower_unary, TRIGA_ERFC },
	{ "Erfinv", lower_unary, TRIGA_ERFINV },
	{ "Exp", lower_unary, TRIGA_EXP },
	{ "Expm1", lower_unary, TRIGA_EXPM1 },
	{ "Floor", lower_unary, TRIGA_FLOOR },
	{ "FloorDiv", lower_floor_div },
	{ "FloorMod", lower_binary, TRIGA_MOD },
	{ "Greater", lower_swapped, TRIGA_LESS },
	{ "GreaterEqual", lower_swapped, TRIGA_LESS_EQUAL },
	{ "Inv", lower_unary, TRIGA_RECIPROCAL },
	{ "Invert", lower_invert },
	{ "IsFinite", lower_finiteness, TRIGA_LESS },
	{ "IsInf", lower_finiteness, TRIGA_EQUAL },
	{ "IsNan", lower_unary, TRIGA_IS_NAN },
	{ "LeakyRelu", lower_leaky_relu },
	{ "LeftShift", lower_shift, TRIGA_MUL },
	{ "Less", lower_binary, TRIGA_LESS },
	{ "LessEqual", lower_binary, TRIGA_LESS_EQUAL },
	{ "Log", lower_unary, TRIGA_LOG },
	{ "Log1p", lower_unary, TRIGA_LOG1P },
	{ "LogicalAnd", lower_binary, TRIGA_AND },
	{ "LogicalNot", lower_unary, TRIGA_NOT },
	{ "LogicalOr", lower_binary, TRIGA_OR },
	{ "Maximum", lower_binary, TRIGA_MAX },
	{ "Minimum", lower_binary, TRIGA_MIN },
	{ "Mod", lower_binary, TRIGA_FMOD },
	{ "Mul", lower_binary, TRIGA_MUL },
	{ "MulNoNan", lower_no_nan, TRIGA_MUL },
	{ "Neg", lower_unary, TRIGA_NEG },
	{ "NotEqual", lower_not_equal, TRIGA_EQUAL },
	{ "Pow", lower_binary, TRIGA_POW },
	{ "RealDiv", lower_binary, TRIGA_DIV },
	{ "Reciprocal", lower_unary, TRIGA_RECIPROCAL },
	{ "Relu", lower_relu },
	{ "Relu6", lower_relu, 6 },
	{ "RightShift", lower_shift, TRIGA_DIV },
	{ "Rint", lower_unary, TRIGA_ROUND },
	{ "Round", lower_unary, TRIGA_ROUND },
	{ "Rsqrt", lower_rsqrt, TRIGA_SQRT },
	{ "Select", lower_select, false },
	{ "SelectV2", lower_select, true },
	{ "Selu", lower_elu, true },
	{ "Sigmoid", lower_unary, TRIGA_SIGMOID },
	{ "Sign", lower_unary, TRIGA_SIGN },
	{ "Sin", lower_unary, TRIGA_SIN },
	{ "Sinh", lower_formula, FORMULA_SINH },
	{ "Softplus", lower_unary, TRIGA_SOFTPLUS },
	{ "Softsign", lower_softsign },
	{ "Sqrt", lower_unary, TRIGA_SQRT },
	{ "Square", lower_unary, TRIGA_SQUARE },
	{ "SquaredDifference", lower_squared_difference, TRIGA_SUB },
	{ "Sub", lower_binary, TRIGA_SUB },
	{ "Tan", lower_unary, TRIGA_TAN },
	{ "Tanh", lower_unary, TRIGA_TANH },
	{ "TruncateDiv", lower_truncate_div, TRIGA_DIV },
	{ "TruncateMod", lower_binary, TRIGA_FMOD },
	{ "Xdivy", lower_x_div_y, TRIGA_DIV },
	{ "Xlog1py", lower_x_log_y, TRIGA_LOG1P },
	{ "Xlogy", lower_x_log_y, TRIGA_LOG },
	{ 0 },
};
