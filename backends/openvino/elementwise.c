// SPDX-License-Identifier: MIT
/* Unary and binary functions. */
#include <math.h>

#include "translate.h"

static int scale(struct ir *ir, int x, float factor)
{
	return factor == 1 ? x : ir_binary(ir, "Multiply", x, ir_float(ir, factor));
}

static int emit_identity(struct ir *ir, int x, float alpha, float beta)
{
	return x;
}

static int emit_bounds(struct ir *ir, int x, float lowest, float highest)
{
	char attributes[384];

	if (lowest == 0 && highest == INFINITY)
		return IR_LAYER(ir, "Relu", 1, "", x);
	if (isfinite(lowest) && isfinite(highest) && lowest < highest) {
		snprintf(attributes, sizeof(attributes), "min='%s' max='%s'",
			 ir_decimal(lowest).text, ir_decimal(highest).text);
		return IR_LAYER(ir, "Clamp", 1, attributes, x);
	}
	if (lowest > -INFINITY)
		x = ir_binary(ir, "Maximum", x, ir_float(ir, lowest));
	return highest < INFINITY ? ir_binary(ir, "Minimum", x, ir_float(ir, highest)) : x;
}

static int emit_clip(struct ir *ir, int x, float lowest, float highest)
{
	/* Unlike a guarded Relu, this keeps NaN and still fuses into a convolution. */
	if (!ir->unguarded && lowest == 0 && highest == INFINITY)
		return IR_LAYER(ir, "Abs", 1, "", IR_LAYER(ir, "Elu", 1, "alpha='0'", x));
	return guard_nan(ir, x, emit_bounds(ir, x, lowest, highest));
}

static int emit_leaky_relu(struct ir *ir, int x, float alpha, float beta)
{
	return IR_LAYER(ir, "PRelu", 1, "", x, ir_float(ir, alpha));
}

static int emit_elu(struct ir *ir, int x, float alpha, float beta)
{
	int y = IR_LAYER(ir, "Elu", 1, "alpha='1'", x);

	return scale(ir, alpha == 1 ? y : emit_leaky_relu(ir, y, alpha, 0), beta);
}

static int emit_hard_sigmoid(struct ir *ir, int x, float alpha, float beta)
{
	return emit_clip(ir, ir_binary(ir, "Add", scale(ir, x, alpha), ir_float(ir, beta)), 0, 1);
}

static int emit_hard_swish(struct ir *ir, int x, float alpha, float beta)
{
	if (alpha == 1.0f / 6 && beta == 0.5f)
		return IR_LAYER(ir, "HSwish", 4, "", x);
	return ir_binary(ir, "Multiply", x, emit_hard_sigmoid(ir, x, alpha, beta));
}

static int emit_reciprocal(struct ir *ir, int x, float alpha, float beta)
{
	return ir_binary(ir, "Divide", ir_float(ir, 1), x);
}

static int emit_square(struct ir *ir, int x, float alpha, float beta)
{
	return ir_binary(ir, "Multiply", x, x);
}

/* Float32 cannot tell GELU from the identity there. */
#define GELU_IS_IDENTITY 8

static int emit_gelu(struct ir *ir, int x, float alpha, float beta)
{
	return guard_large(ir, x, IR_LAYER(ir, "Gelu", 7, "approximation_mode='ERF'", x),
			   GELU_IS_IDENTITY);
}

/* The square of exp(x / 2), since the SDK's overflows a little early. */
static int emit_exp(struct ir *ir, int x, float alpha, float beta)
{
	int root = IR_LAYER(ir, "Exp", 1, "", scale(ir, x, 0.5f));

	return guard_nan(ir, x, ir_binary(ir, "Multiply", root, root));
}

/* A kind is one layer of @type, or what @emit makes. */
static const struct unary_kind {
	const char *type;
	int opset;
	const char *attributes;
	int (*emit)(struct ir *ir, int x, float alpha, float beta);
} unary_kinds[] = {
	[TRIGA_IDENTITY] = { .emit = emit_identity },
	[TRIGA_CLIP] = { .emit = emit_clip },
	[TRIGA_LEAKY_RELU] = { .emit = emit_leaky_relu },
	[TRIGA_ELU] = { .emit = emit_elu },
	[TRIGA_SIGMOID] = { "Sigmoid", 1 },
	[TRIGA_HARD_SIGMOID] = { .emit = emit_hard_sigmoid },
	[TRIGA_SILU] = { "Swish", 4 },
	[TRIGA_HARD_SWISH] = { .emit = emit_hard_swish },
	[TRIGA_GELU] = { .emit = emit_gelu },
	[TRIGA_GELU_TANH] = { "Gelu", 7, "approximation_mode='TANH'" },
	[TRIGA_SOFTPLUS] = { "SoftPlus", 4 },
	[TRIGA_MISH] = { "Mish", 4 },
	[TRIGA_TANH] = { "Tanh", 1 },
	[TRIGA_ERF] = { "Erf", 1 },
	[TRIGA_EXP] = { .emit = emit_exp },
	[TRIGA_LOG] = { "Log", 1 },
	[TRIGA_SQRT] = { "Sqrt", 1 },
	[TRIGA_RECIPROCAL] = { .emit = emit_reciprocal },
	[TRIGA_SQUARE] = { .emit = emit_square },
	[TRIGA_ABS] = { "Abs", 1 },
	[TRIGA_NEG] = { "Negative", 1 },
	[TRIGA_SIGN] = { "Sign", 1 },
	[TRIGA_FLOOR] = { "Floor", 1 },
	[TRIGA_CEIL] = { "Ceiling", 1 },
	[TRIGA_ROUND] = { "Round", 5, "mode='half_to_even'" },
	[TRIGA_SIN] = { "Sin", 1 },
	[TRIGA_COS] = { "Cos", 1 },
	[TRIGA_TAN] = { "Tan", 1 },
	[TRIGA_ATAN] = { "Atan", 1 },
};

int unary_check(const struct triga_unary_attrs *attrs)
{
	if (attrs->kind >= ARRAY_SIZE(unary_kinds))
		return decline("it has no unary function number %u", attrs->kind);
	return 0;
}

int unary_emit(struct ir *ir, const struct triga_unary_attrs *attrs, int x)
{
	const struct unary_kind *kind = &unary_kinds[attrs->kind];

	if (kind->emit)
		return kind->emit(ir, x, attrs->alpha, attrs->beta);
	return IR_LAYER(ir, kind->type, kind->opset, kind->attributes ?: "", x);
}

static int check_unary(const struct triga_node *node)
{
	return unary_check(triga_node_attrs(node));
}

static void emit_unary(struct ir *ir, const struct triga_node *node)
{
	const struct triga_value *x = triga_node_input(node, 0);
	struct order order = ir_order(ir, x);

	ir_put(ir, node, unary_emit(ir, triga_node_attrs(node), ir_get(ir, x, &order)), &order);
}

const struct translator translate_unary = { sizeof(struct triga_unary_attrs), ALL_INPUTS,
					    check_unary, emit_unary };

/* The SDK's remainders come from a rounded quotient, which is wrong for large ones. */
static const char *const binary_types[] = {
	[TRIGA_ADD] = "Add",	 [TRIGA_SUB] = "Subtract", [TRIGA_MUL] = "Multiply",
	[TRIGA_DIV] = "Divide",	 [TRIGA_MIN] = "Minimum",  [TRIGA_MAX] = "Maximum",
	[TRIGA_PRELU] = "PRelu", [TRIGA_POW] = "Power",
};

static int check_binary(const struct triga_node *node)
{
	const struct triga_binary_attrs *attrs = triga_node_attrs(node);

	if (attrs->kind >= ARRAY_SIZE(binary_types))
		return decline("it has no exact %s", triga_node_type(node));
	if (attrs->kind == TRIGA_PRELU &&
	    !triga_shape_equal(input_shape(node, 0), output_shape(node)))
		return decline("the slopes broadcast the input");
	return 0;
}

/* That of the largest operand that is computed, so that the least data is transposed. */
static struct order binary_order(const struct ir *ir, const struct triga_node *node)
{
	struct order order = order_plain(output_shape(node)->rank);
	size_t most = 0;

	for (size_t i = 0; i < 2; i++) {
		const struct triga_value *value = triga_node_input(node, i);

		if (triga_value_is_constant(value) || input_shape(node, i)->rank != order.rank ||
		    triga_value_bytes(value) <= most)
			continue;
		most = triga_value_bytes(value);
		order = ir_order(ir, value);
	}
	return order;
}

static void emit_binary(struct ir *ir, const struct triga_node *node)
{
	const struct triga_binary_attrs *attrs = triga_node_attrs(node);
	struct order order = binary_order(ir, node);
	int a = ir_get(ir, triga_node_input(node, 0), &order);
	int b = ir_get(ir, triga_node_input(node, 1), &order);
	int y = ir_binary(ir, binary_types[attrs->kind], a, b);

	if (attrs->kind == TRIGA_MIN || attrs->kind == TRIGA_MAX)
		y = guard_nan(ir, a, guard_nan(ir, b, y));
	ir_put(ir, node, y, &order);
}

const struct translator translate_binary = { sizeof(struct triga_binary_attrs), ALL_INPUTS,
					     check_binary, emit_binary };
