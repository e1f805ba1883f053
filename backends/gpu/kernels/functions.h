/* SPDX-License-Identifier: MIT */
/*
 * Elementary functions of numbers that are not NaN. GLSL's own are undefined outside their
 * domains, and all but exp() may be far off: log() near 1, sin() by 2^-11, atan() by 4,096 ulp.
 */
#ifndef GPU_KERNELS_FUNCTIONS_H
#define GPU_KERNELS_FUNCTIONS_H

#include "numbers.h"

#define RIGHT_ANGLE 1.57079633f

INLINE float cubic(float x, float4 terms)
{
	return ((terms.w * x + terms.z) * x + terms.y) * x + terms.x;
}

/* Of degree 8. The coefficients rise, and the first is @start. */
INLINE float polynomial(float x, float start, float4 low, float4 high)
{
	float square = x * x;

	return start + x * (cubic(x, low) + square * square * cubic(x, high));
}

/* exp(x) - 1, for x <= 0. */
INLINE float exp_minus_one(float x)
{
	if (x < -0.25f)
		return exp(x) - 1.0f;
	return x + x * x *
			   (0.5f + x * cubic(x, make_float4(1.0f / 6.0f, 1.0f / 24.0f,
							    1.0f / 120.0f, 1.0f / 720.0f)));
}

/* log(1 + x) for x from -1/2 to 1, by the series of 2 atanh(x / (2 + x)). */
INLINE float log_one_plus(float x)
{
	float s = x / (2.0f + x);

	return s * polynomial(s * s, 2.0f,
			      make_float4(2.0f / 3.0f, 2.0f / 5.0f, 2.0f / 7.0f, 2.0f / 9.0f),
			      make_float4(2.0f / 11.0f, 2.0f / 13.0f, 2.0f / 15.0f, 2.0f / 17.0f));
}

INLINE float logarithm(float x)
{
	if (x <= 0.0f)
		return x < 0.0f ? NAN : -INFINITY;
	if (as_uint(x) >= INFINITY_BITS)
		return x;
	return x > 0.5f && x < 2.0f ? log_one_plus(x - 1.0f) : log(x);
}

INLINE float sigmoid(float x)
{
	float small = exp(-fabs(x));

	return (x < 0.0f ? small : 1.0f) / (1.0f + small);
}

INLINE float softplus(float x)
{
	return max(x, 0.0f) + log_one_plus(exp(-fabs(x)));
}

INLINE float hyperbolic_tangent(float x)
{
	float less = exp_minus_one(-2.0f * fabs(x));

	return times_sign(fabs(less) / (2.0f + less), x);
}

/* erfc(x) for x >= 0. The polynomial is a least-squares fit, with a relative error of 2e-7. */
INLINE float erf_complement(float x)
{
	float t = 1.0f / (1.0f + 0.5f * x);

	return t * exp(-x * x) *
	       polynomial(t, 0.282081352f,
			  make_float4(0.282477915f, 0.242247521f, 0.206540437f, -0.0368917581f),
			  make_float4(0.294714034f, -0.503315183f, 0.293126519f, -0.0609809735f));
}

INLINE float error_function(float x)
{
	float square = x * x;

	if (square > 0.16f)
		return times_sign(1.0f - erf_complement(fabs(x)), x);
	return 1.12837917f * x *
	       (1.0f + square * cubic(square, make_float4(-1.0f / 3.0f, 0.1f, -1.0f / 42.0f,
							  1.0f / 216.0f)));
}

/* A least-squares fit up to 1, with a relative error of 6e-8. */
INLINE float arc_tangent(float x)
{
	float t = fabs(x) > 1.0f ? 1.0f / min(fabs(x), 1e30f) : fabs(x);
	float angle = t * polynomial(t * t, 1.0f,
				     make_float4(-0.333331205f, 0.199937093f, -0.142131328f,
						 0.106811364f),
				     make_float4(-0.0759612461f, 0.0438465466f, -0.0168212714f,
						 0.00304826736f));

	return times_sign(fabs(x) > 1.0f ? RIGHT_ANGLE - angle : angle, x);
}

/* The binary digits of 1 / (2 pi), 32 at a time. Word 0 is before the point. */
INLINE uint turn_word(uint index)
{
	if (index < 4u)
		return index < 2u ? index * 0x28be60dbu : index == 2u ? 0x9391054au : 0x7f09d5f4u;
	if (index < 6u)
		return index == 4u ? 0x7d4d3770u : 0x36d8a566u;
	return index == 6u ? 0x4f10e410u : 0x7f9458eau;
}

INLINE uint turn_digits(uint first)
{
	uint shift = first & 31u;

	return turn_word(first >> 5) << shift | turn_word((first >> 5) + 1u) >> 1 >> (31u - shift);
}

/*
 * The sine and cosine of any finite @x >= 0. As in Payne and Hanek's reduction, only those digits
 * of 1 / (2 pi) are multiplied that give a fraction of a turn, here in units of 2^-32.
 */
INLINE float2 sine_cosine(float x)
{
	uint mantissa = (as_uint(x) & 0x7fffffu) | 0x800000u;
	uint first = max(as_uint(x) >> 23, 118u) - 118u;
	uint low = turn_digits(first + 32u);
	uint turn = mantissa * turn_digits(first) + mul_hi(mantissa, low) + 0x20000000u;
	float tail = to_float(mantissa) * to_float(turn_digits(first + 64u)) / 4294967296.0f;
	float rest = (to_float(mantissa * low) + tail) / 4294967296.0f;
	float angle = (to_float(to_int(turn & 0x3fffffffu) - 0x20000000) + rest) * 1.46291808e-9f;
	float square;
	float2 pair;

	if (x < 0.75f) {
		angle = x;
		turn = 0u;
	}
	square = angle * angle;
	pair.x = angle + angle * square *
				 cubic(square, make_float4(-1.0f / 6.0f, 1.0f / 120.0f,
							   -1.0f / 5040.0f, 1.0f / 362880.0f));
	pair.y = 1.0f + square * cubic(square, make_float4(-0.5f, 1.0f / 24.0f, -1.0f / 720.0f,
							   1.0f / 40320.0f));
	if ((turn & 0x40000000u) != 0u)
		pair = make_float2(pair.y, -pair.x);
	return turn >= SIGN_BIT ? -pair : pair;
}

#endif
