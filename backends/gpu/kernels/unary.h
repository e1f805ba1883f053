/* SPDX-License-Identifier: MIT */
/* The functions of enum triga_unary. A bool is 0 or 1. The kind is meant to be a constant. */
#ifndef GPU_KERNELS_UNARY_H
#define GPU_KERNELS_UNARY_H

#include "functions.h"
#include "kinds.h"

INLINE float trigonometric(int kind, float x)
{
	float2 pair = sine_cosine(fabs(x));

	if (magnitude_bits(x) == INFINITY_BITS)
		return NAN;
	if (kind == KIND_COS)
		return pair.y;
	return times_sign(kind == KIND_SIN ? pair.x : pair.x / pair.y, x);
}

/* A bound of NaN is no bound. */
INLINE float clip(float x, float lowest, float highest)
{
	x = x < lowest ? lowest : x;
	return x > highest ? highest : x;
}

INLINE float unary_of_number(int kind, float x, float alpha, float beta)
{
	switch (kind) {
	case KIND_CLIP:
		return clip(x, alpha, beta);
	case KIND_LEAKY_RELU:
		return x < 0.0f ? alpha * x : x;
	case KIND_ELU:
		return beta * (x < 0.0f ? alpha * exp_minus_one(x) : x);
	case KIND_SIGMOID:
		return sigmoid(x);
	case KIND_HARD_SIGMOID:
		return clip(alpha * x + beta, 0.0f, 1.0f);
	case KIND_SILU:
		return x * sigmoid(x);
	case KIND_HARD_SWISH:
		return x * clip(alpha * x + beta, 0.0f, 1.0f);
	case KIND_GELU: {
		float tail = 0.5f * erf_complement(0.707106781f * fabs(x));

		return x * (x < 0.0f ? tail : 1.0f - tail);
	}
	case KIND_GELU_TANH:
		return x * sigmoid(x * (1.59576912f + 0.0713548163f * x * x));
	case KIND_SOFTPLUS:
		return softplus(x);
	case KIND_MISH:
		return x * hyperbolic_tangent(softplus(x));
	case KIND_TANH:
		return hyperbolic_tangent(x);
	case KIND_ERF:
		return error_function(x);
	case KIND_EXP:
		return exp(x);
	case KIND_LOG:
		return logarithm(x);
	case KIND_SQRT:
		return x < 0.0f ? NAN : sqrt(x);
	case KIND_RECIPROCAL:
		return x == 0.0f ? times_sign(INFINITY, x) : 1.0f / x;
	case KIND_SQUARE:
		return x * x;
	case KIND_ABS:
		return fabs(x);
	case KIND_NEG:
		return -x;
	case KIND_SIGN:
		return sign(x);
	case KIND_FLOOR:
		return floor(x);
	case KIND_CEIL:
		return ceil(x);
	case KIND_ROUND:
		return rint(x);
	case KIND_ATAN:
		return arc_tangent(x);
	case KIND_NOT:
		return 1.0f - x;
	default:
		break;
	}
	return trigonometric(kind, x);
}

INLINE float unary(int kind, float x, float alpha, float beta)
{
	float y;

	if (kind == KIND_IDENTITY)
		return x;
	if (kind == KIND_IS_NAN)
		return is_nan(x) ? 1.0f : 0.0f;
	y = unary_of_number(kind, x, alpha, beta);
	return is_nan(x) ? x : y;
}

#endif
