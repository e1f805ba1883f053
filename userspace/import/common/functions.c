// SPDX-License-Identifier: MIT
/*
 * Functions of one element that the graph has no op for. The inverse and hyperbolic
 * ones are rare, and their formulas cancel digits, so they are computed in float64.
 */
#include <math.h>

#include "common/formulas.h"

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

static const struct triga_value *(*const formulas[])(struct triga_graph *graph,
						     const struct triga_value *x) = {
	[FORMULA_ACOS] = arc_cosine,	  [FORMULA_ACOSH] = area_cosine,
	[FORMULA_ASIN] = arc_sine,	  [FORMULA_ASINH] = area_sine,
	[FORMULA_ATANH] = area_tangent,	  [FORMULA_COSH] = hyperbolic_cosine,
	[FORMULA_SINH] = hyperbolic_sine,
};

const struct triga_value *emit_formula(struct triga_graph *graph, enum formula formula,
				       const struct triga_value *x)
{
	const struct triga_value *wide = emit_cast(graph, x, TRIGA_FLOAT64);

	return emit_cast_like(graph, formulas[formula](graph, wide), x);
}

/* Also true of -0, whose reciprocal is negative. */
static const struct triga_value *has_sign(struct triga_graph *graph, const struct triga_value *x)
{
	x = emit_binary(graph, TRIGA_ADD, x, emit_unary(graph, TRIGA_RECIPROCAL, x));
	return emit_with(graph, TRIGA_LESS, x, 0);
}

const struct triga_value *emit_atan2(struct triga_graph *graph, const struct triga_value *y,
				     const struct triga_value *x)
{
	const struct triga_value *rise = emit_unary(graph, TRIGA_ABS, emit_real(graph, y));
	const struct triga_value *run = emit_unary(graph, TRIGA_ABS, emit_real(graph, x));
	const struct triga_value *slope = emit_binary(graph, TRIGA_DIV, rise, run);
	const struct triga_value *equal = emit_binary(graph, TRIGA_EQUAL, rise, run);
	const struct triga_value *angle, *mirrored;

	/* Two zeros and two infinities have an angle, but no quotient. */
	slope = emit_select(graph, equal, emit_unary(graph, TRIGA_SIGN, rise), slope);
	angle = emit_unary(graph, TRIGA_ATAN, slope);
	mirrored = emit_binary(graph, TRIGA_SUB, emit_like(graph, angle, M_PI), angle);
	angle = emit_select(graph, has_sign(graph, emit_real(graph, x)), mirrored, angle);
	mirrored = emit_unary(graph, TRIGA_NEG, angle);
	angle = emit_select(graph, has_sign(graph, emit_real(graph, y)), mirrored, angle);
	return emit_cast_like(graph, angle, y);
}

const struct triga_value *emit_activation(struct triga_graph *graph, enum triga_unary kind,
					  const struct triga_value *x, float alpha, float beta)
{
	struct triga_unary_attrs attrs = { kind, alpha, beta };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &attrs, x);
}

const struct triga_value *emit_swish(struct triga_graph *graph, const struct triga_value *x,
				     float alpha)
{
	const struct triga_value *gate;

	if (alpha == 1)
		return emit_unary(graph, TRIGA_SILU, x);
	gate = emit_unary(graph, TRIGA_SIGMOID, emit_with(graph, TRIGA_MUL, x, alpha));
	return emit_binary(graph, TRIGA_MUL, x, gate);
}

const struct triga_value *emit_softsign(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *size = emit_unary(graph, TRIGA_ABS, x);

	return emit_binary(graph, TRIGA_DIV, x, emit_with(graph, TRIGA_ADD, size, 1));
}

const struct triga_value *emit_celu(struct triga_graph *graph, const struct triga_value *x,
				    float alpha)
{
	const struct triga_value *y = emit_with(graph, TRIGA_DIV, x, alpha);

	if (alpha > 0)
		return emit_activation(graph, TRIGA_ELU, y, 1, alpha);
	y = emit_with(graph, TRIGA_MUL, emit_unary(graph, TRIGA_EXPM1, y), alpha);
	return emit_select(graph, emit_with(graph, TRIGA_LESS, x, 0), y, x);
}

static const struct triga_value *is_above(struct triga_graph *graph, const struct triga_value *x,
					  double bound)
{
	return emit_binary(graph, TRIGA_LESS, emit_like(graph, x, bound), x);
}

const struct triga_value *emit_thresholded_relu(struct triga_graph *graph,
						const struct triga_value *x, float bound)
{
	const struct triga_value *passes = is_above(graph, emit_real(graph, x), bound);

	return emit_select(graph, passes, x, emit_like(graph, x, 0));
}

const struct triga_value *emit_shrink(struct triga_graph *graph, const struct triga_value *x,
				      float bound, float bias)
{
	const struct triga_value *real = emit_real(graph, x);
	const struct triga_value *y = emit_like(graph, real, 0);
	const struct triga_value *outside = is_above(graph, real, bound);

	y = emit_select(graph, outside, emit_with(graph, TRIGA_SUB, real, bias), y);
	outside = emit_with(graph, TRIGA_LESS, real, -bound);
	y = emit_select(graph, outside, emit_with(graph, TRIGA_ADD, real, bias), y);
	return emit_cast_like(graph, y, x);
}

/* Adding a half instead would round up the number just below it. */
const struct triga_value *emit_round_away(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *size = emit_unary(graph, TRIGA_ABS, x);
	const struct triga_value *whole = emit_unary(graph, TRIGA_FLOOR, size);
	const struct triga_value *goes_up = emit_binary(graph, TRIGA_LESS_EQUAL,
							emit_like(graph, x, 0.5),
							emit_binary(graph, TRIGA_SUB, size, whole));

	whole = emit_select(graph, goes_up, emit_with(graph, TRIGA_ADD, whole, 1), whole);
	return emit_binary(graph, TRIGA_MUL, whole, emit_unary(graph, TRIGA_SIGN, x));
}
