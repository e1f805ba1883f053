// SPDX-License-Identifier: MIT
/* Elementwise ops of several inputs. */
#include "onnx/node.h"

static const struct triga_value *combine(struct onnx_node *node, enum triga_binary kind,
					 size_t first, size_t second)
{
	const struct triga_value *a = node_input(node, first);

	/* Opsets before 7 have another kind of broadcasting. */
	node_only(node, "broadcast", 0);
	return emit_binary(node->graph, kind, a, node_input(node, second));
}

static const struct triga_value *lower_binary(struct onnx_node *node)
{
	return combine(node, node->op->kind, 0, 1);
}

static const struct triga_value *lower_swapped(struct onnx_node *node)
{
	return combine(node, node->op->kind, 1, 0);
}

static const struct triga_value *lower_mod(struct onnx_node *node)
{
	return combine(node, node_flag(node, "fmod", false) ? TRIGA_FMOD : TRIGA_MOD, 0, 1);
}

static const struct triga_value *lower_variadic(struct onnx_node *node)
{
	const struct triga_value *y = node_input(node, 0);

	for (size_t i = 1; i < node->input_count; i++)
		y = emit_binary(node->graph, node->op->kind, y, node_input(node, i));
	return y;
}

static const struct triga_value *lower_mean(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *first = node_input(node, 0);
	const struct triga_value *y = emit_real(graph, first);

	for (size_t i = 1; i < node->input_count; i++)
		y = emit_binary(graph, TRIGA_ADD, y, emit_real(graph, node_input(node, i)));
	y = emit_with(graph, TRIGA_DIV, y, (double)node->input_count);
	return emit_cast_like(graph, y, first);
}

static const struct triga_value *lower_bitwise_not(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *ones = triga_graph_add_scalar(graph, TRIGA_INT64, -1);

	return emit_binary(graph, TRIGA_XOR, x, emit_cast_like(graph, ones, x));
}

/* On unsigned numbers. A shift by the @width or more gives 0. */
static const struct triga_value *shift(struct triga_graph *graph, enum triga_binary direction,
				       const struct triga_value *x, const struct triga_value *count,
				       double width)
{
	const struct triga_value *factor = emit_with(graph, TRIGA_MIN, count, width - 1);

	factor = emit_binary(graph, TRIGA_POW, emit_like(graph, x, 2), factor);
	return emit_select(graph, emit_with(graph, TRIGA_LESS, count, width),
			   emit_binary(graph, direction, x, factor), emit_like(graph, x, 0));
}

/* A negative number is inverted round a shift to the right, so that ones come in. */
static const struct triga_value *lower_bit_shift(struct onnx_node *node)
{
	static const struct onnx_choice directions[] = {
		{ "LEFT", TRIGA_MUL },
		{ "RIGHT", TRIGA_DIV },
		{ 0 },
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *count = node_input(node, 1);
	enum triga_binary direction = node_choice(node, "direction", directions);
	double width = triga_type_bits(triga_value_type(x));
	const struct triga_value *signs = emit_like(graph, x, 0), *y;

	node_require(node, "direction");
	if (!triga_type_is_signed(triga_value_type(x)))
		return shift(graph, direction, x, count, width);
	if (node->opset < 28)
		return node_invalid(node, "its inputs must be unsigned");
	if (direction == TRIGA_DIV)
		signs = emit_select(graph, emit_with(graph, TRIGA_LESS, x, 0),
				    emit_like(graph, x, -1), signs);
	y = emit_cast(graph, emit_binary(graph, TRIGA_XOR, x, signs), TRIGA_UINT64);
	y = shift(graph, direction, y, emit_cast(graph, count, TRIGA_UINT64), width);
	return emit_binary(graph, TRIGA_XOR, emit_cast_like(graph, y, x), signs);
}

static const struct triga_value *lower_where(struct onnx_node *node)
{
	const struct triga_value *condition = node_input(node, 0);
	const struct triga_value *yes = node_input(node, 1);

	return emit_select(node->graph, condition, yes, node_input(node, 2));
}

const struct onnx_op onnx_arithmetic_ops[] = {
	{ "Add", lower_binary, TRIGA_ADD },
	{ "And", lower_binary, TRIGA_AND },
	{ "BitShift", lower_bit_shift },
	{ "BitwiseAnd", lower_binary, TRIGA_AND },
	{ "BitwiseNot", lower_bitwise_not },
	{ "BitwiseOr", lower_binary, TRIGA_OR },
	{ "BitwiseXor", lower_binary, TRIGA_XOR },
	{ "Div", lower_binary, TRIGA_DIV },
	{ "Equal", lower_binary, TRIGA_EQUAL },
	{ "Greater", lower_swapped, TRIGA_LESS },
	{ "GreaterOrEqual", lower_swapped, TRIGA_LESS_EQUAL },
	{ "Less", lower_binary, TRIGA_LESS },
	{ "LessOrEqual", lower_binary, TRIGA_LESS_EQUAL },
	{ "Max", lower_variadic, TRIGA_MAX },
	{ "Mean", lower_mean },
	{ "Min", lower_variadic, TRIGA_MIN },
	{ "Mod", lower_mod },
	{ "Mul", lower_binary, TRIGA_MUL },
	{ "Or", lower_binary, TRIGA_OR },
	{ "PRelu", lower_binary, TRIGA_PRELU, .since = 7 },
	{ "Pow", lower_binary, TRIGA_POW },
	{ "Sub", lower_binary, TRIGA_SUB },
	{ "Sum", lower_variadic, TRIGA_ADD },
	{ "Where", lower_where },
	{ "Xor", lower_binary, TRIGA_XOR },
	{ 0 },
};
