// SPDX-License-Identifier: MIT
/*
 * The inverse and hyperbolic functions that the graph has no op for. They are
 * rare, and their formulas cancel digits, so they are computed in float64.
 */
#include "onnx/node.h"

/* Below this, x is closer to asinh(x) and atanh(x) than their logarithms are. */
#define NEAR_ZERO 1e-5

/* (1 + x) / (1 - x) */
static const struct triga_value *odds(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *above = emit_with(graph, TRIGA_ADD, x, 1);
	const struct triga_value *below = emit_binary(graph, TRIGA_SUB, emit_like(graph, x, 1), x);

	return emit_binary(graph, TRIGA_DIV, above, below);
}

/* log(x + sqrt(x * x + shift)) */
static const struct triga_value *area(struct triga_graph *graph, const struct triga_value *x,
				      double shift)
{
	const struct triga_value *y = emit_unary(graph, TRIGA_SQUARE, x);

	y = emit_unary(graph, TRIGA_SQRT, emit_with(graph, TRIGA_ADD, y, shift));
	return emit_unary(graph, TRIGA_LOG, emit_binary(graph, TRIGA_ADD, x, y));
}

static const struct triga_value *unless_near_zero(struct triga_graph *graph,
						  const struct triga_value *x,
						  const struct triga_value *y)
{
	const struct triga_value *size = emit_unary(graph, TRIGA_ABS, x);

	return emit_select(graph, emit_with(graph, TRIGA_LESS, size, NEAR_ZERO), x, y);
}

static const struct triga_value *arc_sine(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *y = emit_unary(graph, TRIGA_SQUARE, x);

	y = emit_binary(graph, TRIGA_SUB, emit_like(graph, x, 1), y);
	y = emit_binary(graph, TRIGA_DIV, x, emit_unary(graph, TRIGA_SQRT, y));
	return emit_unary(graph, TRIGA_ATAN, y);
}

static const struct triga_value *arc_cosine(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *y = odds(graph, emit_unary(graph, TRIGA_NEG, x));

	y = emit_unary(graph, TRIGA_ATAN, emit_unary(graph, TRIGA_SQRT, y));
	return emit_with(graph, TRIGA_MUL, y, 2);
}

static const struct triga_value *hyperbolic_cosine(struct triga_graph *graph,
						   const struct triga_value *x)
{
	const struct triga_value *y = emit_unary(graph, TRIGA_EXP, x);

	y = emit_binary(graph, TRIGA_ADD, y, emit_unary(graph, TRIGA_RECIPROCAL, y));
	return emit_with(graph, TRIGA_MUL, y, 0.5);
}

static const struct triga_value *hyperbolic_sine(struct triga_graph *graph,
						 const struct triga_value *x)
{
	const struct triga_value *y = hyperbolic_cosine(graph, x);

	return emit_binary(graph, TRIGA_MUL, y, emit_unary(graph, TRIGA_TANH, x));
}

static const struct triga_value *area_sine(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *y = area(graph, emit_unary(graph, TRIGA_ABS, x), 1);

	y = emit_binary(graph, TRIGA_MUL, y, emit_unary(graph, TRIGA_SIGN, x));
	return unless_near_zero(graph, x, y);
}

/* The maximum keeps a very negative x, whose sum would round to 0, outside the domain. */
static const struct triga_value *area_cosine(struct triga_graph *graph, const struct triga_value *x)
{
	return area(graph, emit_with(graph, TRIGA_MAX, x, 0), -1);
}

static const struct triga_value *area_tangent(struct triga_graph *graph,
					      const struct triga_value *x)
{
	const struct triga_value *y = emit_unary(graph, TRIGA_LOG, odds(graph, x));

	return unless_near_zero(graph, x, emit_with(graph, TRIGA_MUL, y, 0.5));
}

enum function {
	ACOS,
	ACOSH,
	ASIN,
	ASINH,
	ATANH,
	COSH,
	SINH
};

static const struct triga_value *(*const formulas[])(struct triga_graph *graph,
						     const struct triga_value *x) = {
	[ACOS] = arc_cosine,	  [ACOSH] = area_cosine,  [ASIN] = arc_sine,
	[ASINH] = area_sine,	  [ATANH] = area_tangent, [COSH] = hyperbolic_cosine,
	[SINH] = hyperbolic_sine,
};

static const struct triga_value *lower_formula(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *wide = emit_cast(node->graph, x, TRIGA_FLOAT64);

	return emit_cast_like(node->graph, formulas[node->op->kind](node->graph, wide), x);
}

const struct onnx_op onnx_trigonometry_ops[] = {
	{ "Acos", lower_formula, ACOS },   { "Acosh", lower_formula, ACOSH },
	{ "Asin", lower_formula, ASIN },   { "Asinh", lower_formula, ASINH },
	{ "Atanh", lower_formula, ATANH }, { "Cosh", lower_formula, COSH },
	{ "Sinh", lower_formula, SINH },   { 0 },
};
