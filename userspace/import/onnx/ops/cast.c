// SPDX-License-Identifier: MIT
/* Casts, with ONNX's rules for the types of a byte or less. */
#include <math.h>

#include "common/quantise.h"
#include "onnx/node.h"

/* In the bits of a float32. */
#define EXPONENT_STEP 0x800000
#define HIGHEST_EXPONENT 255

/* E8M0 is the exponent of a float32, after a carry from the fraction. */
static const struct triga_value *to_power_of_two(struct onnx_node *node,
						 const struct triga_value *x, bool saturate)
{
	static const struct onnx_choice carries[] = {
		{ "up", EXPONENT_STEP - 1 },
		{ "nearest", EXPONENT_STEP / 2 },
		{ "down", 0 },
		{ 0 },
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *size =
		emit_unary(graph, TRIGA_ABS, emit_cast(graph, x, TRIGA_FLOAT32));
	const struct triga_value *is_nan = emit_unary(graph, TRIGA_IS_NAN, size);
	const struct triga_value *y = emit_bitcast(graph, size, TRIGA_UINT32);

	y = emit_with(graph, TRIGA_ADD, y, node_choice(node, "round_mode", carries));
	y = emit_with(graph, TRIGA_DIV, y, EXPONENT_STEP);
	y = emit_with(graph, TRIGA_MIN, y, HIGHEST_EXPONENT - saturate);
	y = emit_select(graph, is_nan, emit_like(graph, y, HIGHEST_EXPONENT), y);
	return emit_bitcast(graph, emit_cast(graph, y, TRIGA_UINT8), TRIGA_FLOAT8_E8M0);
}

/* Before opset 24 an infinity does not saturate in the types without negative zero. */
static const struct triga_value *saturated(struct onnx_node *node, const struct triga_value *x,
					   enum triga_type type)
{
	struct triga_graph *graph = node->graph;

	x = emit_real(graph, x);
	if (node->opset < 24 && (type == TRIGA_FLOAT8_E4M3FNUZ || type == TRIGA_FLOAT8_E5M2FNUZ)) {
		const struct triga_value *finite =
			emit_with(graph, TRIGA_LESS, emit_unary(graph, TRIGA_ABS, x), INFINITY);

		x = emit_select(graph, finite, x, emit_like(graph, x, NAN));
	}
	return emit_quantise(graph, x, emit_like(graph, x, 1), NULL, type);
}

static const struct triga_value *cast(struct onnx_node *node, enum triga_type type)
{
	const struct triga_value *x = node_input(node, 0);
	bool saturate = node_flag(node, "saturate", true);

	node_skip(node, "round_mode"); /* is for E8M0 alone */
	if (type == TRIGA_FLOAT8_E8M0 && triga_value_type(x) != type)
		return to_power_of_two(node, x, saturate);
	if (saturate && type >= TRIGA_FLOAT8_E4M3FN && type <= TRIGA_FLOAT8_E5M2FNUZ)
		return saturated(node, x, type);
	/* ONNX's tests have floats wrap round in the narrowest integers. */
	if (!triga_type_is_float(type) && triga_type_packed_bits(type) < 8)
		x = emit_cast(node->graph, x, TRIGA_INT32);
	return emit_cast(node->graph, x, type);
}

static const struct triga_value *lower_cast(struct onnx_node *node)
{
	return cast(node, onnx_type(node->graph, node_count(node, "to")));
}

static const struct triga_value *lower_cast_like(struct onnx_node *node)
{
	return cast(node, triga_value_type(node_input(node, 1)));
}

static const struct triga_value *lower_bit_cast(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	enum triga_type type = onnx_type(node->graph, node_count(node, "to"));

	if (triga_type_packed_bits(type) != triga_type_packed_bits(triga_value_type(x)))
		return node_invalid(node, "%s and %s differ in width",
				    triga_type_name(triga_value_type(x)), triga_type_name(type));
	return emit_bitcast(node->graph, x, type);
}

const struct onnx_op onnx_cast_ops[] = {
	{ "BitCast", lower_bit_cast },
	{ "Cast", lower_cast },
	{ "CastLike", lower_cast_like },
	{ 0 },
};
