/* SPDX-License-Identifier: MIT */
/*
 * Transcendental functions on vectors. Each keeps NaN. The polynomials are
 * minimax fits over the stated ranges, lowest power first.
 */
#ifndef TRIGA_CPU_FUNCTIONS_H
#define TRIGA_CPU_FUNCTIONS_H

#include <math.h>

#include "simd.h"

/* Adding this rounds to a whole number, which lands in the low bits of the sum. */
#define ROUNDER 0x1.8p23f
#define FRACTION_BITS 23
#define ONE_BITS 0x3f800000u

/* ln 2 in two parts; the first times any exponent is exact. */
#define LN2_HIGH 0x1.62ep-1f
#define LN2_LOW 0x1.0bfbe8p-15f

#define POLYNOMIAL(x, coefficients) vec_polynomial(x, coefficients, ARRAY_SIZE(coefficients))

SIMD_INLINE vec vec_polynomial(vec x, const float *coefficients, int count)
{
	vec sum = vec_splat(coefficients[count - 1]);

	for_unrolled(int i = count - 2; i >= 0; i--)
		sum = vec_fma(sum, x, vec_splat(coefficients[i]));
	return sum;
}

/* 2^n, from n + ROUNDER. It is 0 for n = -127. */
SIMD_INLINE vec vec_power_of_two(vec rounded)
{
	return (vec)(((uvec)rounded << FRACTION_BITS) + ONE_BITS);
}

/* Split e^x into 2^n * (1 + result). Sets *rounded to n + ROUNDER. */
SIMD_INLINE vec vec_exp_parts(vec x, vec *rounded)
{
	/* (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2 */
	static const float series[] = { 0.5f, 0.166665455f, 0.0416662905f, 0.0083663409f,
					0.00139459937f };
	vec whole, rest;

	*rounded = vec_fma(x, vec_splat((float)M_LOG2E), vec_splat(ROUNDER));
	whole = *rounded - ROUNDER;
	rest = vec_fma(whole, vec_splat(-LN2_LOW), vec_fma(whole, vec_splat(-LN2_HIGH), x));
	return vec_fma(POLYNOMIAL(rest, series), rest * rest, rest);
}

/* For x <= 0. Results below the smallest normal float are 0. */
SIMD_INLINE vec vec_exp_negative(vec x)
{
	vec rounded, fraction = vec_exp_parts(vec_at_least(x, vec_splat(-88)), &rounded);
	vec power = vec_power_of_two(rounded);

	return vec_fma(fraction, power, power);
}

/* e^x - 1 for x <= 0, accurate near 0. */
SIMD_INLINE vec vec_expm1_negative(vec x)
{
	vec rounded, fraction = vec_exp_parts(vec_at_least(x, vec_splat(-88)), &rounded);
	vec power = vec_power_of_two(rounded);

	return vec_fma(fraction, power, power - 1);
}

/* 2^n goes in as two factors, so that results overflow and underflow as they should. */
SIMD_INLINE vec vec_exp(vec x)
{
	vec rounded, fraction = vec_exp_parts(vec_clamp(x, -105, 90), &rounded);
	vec half = vec_fma(rounded - ROUNDER, vec_splat(0.5f), vec_splat(ROUNDER));
	vec power = vec_power_of_two(half);

	return vec_fma(fraction, power, power) * vec_power_of_two(rounded - half + ROUNDER);
}

SIMD_INLINE vec vec_sigmoid(vec x)
{
	vec small = vec_exp_negative(-vec_abs(x));

	return vec_select(x < 0, small, vec_splat(1)) / (1 + small);
}

SIMD_INLINE vec vec_tanh(vec x)
{
	vec less_one = vec_expm1_negative(-2 * vec_abs(x));

	return vec_with_sign(vec_abs(less_one / (2 + less_one)), x);
}

/* The chance that a standard normal variable exceeds x >= 0, within 2e-7; 0 from 6 on. */
SIMD_INLINE vec vec_normal_tail(vec x)
{
	/* log2 of the tail */
	static const float logarithm[] = { -0.999999757f,    -1.15111839f,   -0.459093137f,
					   -0.052860457f,    0.00760341307f, -0.000553146319f,
					   -1.54097272e-05f, 4.23274458e-06f };
	/* 2^f for |f| <= 1/2 */
	static const float power[] = {
		1, 0.693146979f, 0.240222424f, 0.055507323f, 0.00967149981f, 0.001326512f
	};
	vec exponent = POLYNOMIAL(x, logarithm);
	vec rounded = exponent + ROUNDER;
	vec tail = POLYNOMIAL(exponent - (rounded - ROUNDER), power) * vec_power_of_two(rounded);

	return vec_select(x >= 6, vec_splat(0), tail);
}

SIMD_INLINE vec vec_gelu(vec x)
{
	vec tail = vec_normal_tail(vec_abs(x));

	return x * vec_select(x < 0, tail, 1 - tail);
}

SIMD_INLINE vec vec_erf(vec x)
{
	/* erf(x) / x in x^2, for |x| <= 1/2 */
	static const float series[] = { 1.12837917f, -0.376126093f, 0.11282838f, -0.0267581558f,
					0.00471992817f };
	vec size = vec_abs(x);
	vec tail = vec_normal_tail(size * (float)M_SQRT2);

	return vec_select(size >= 0.5f, vec_with_sign(1 - 2 * tail, x),
			  x * POLYNOMIAL(x * x, series));
}

/* max(x, 0) + ln(1 + t) with t = e^-|x|, where ln(1 + t) = 2 atanh(t / (2 + t)). */
SIMD_INLINE vec vec_softplus(vec x)
{
	static const float series[] = { 2,	  2.0f / 3,  2.0f / 5, 2.0f / 7,
					2.0f / 9, 2.0f / 11, 2.0f / 13 };
	vec small = vec_exp_negative(-vec_abs(x));
	vec ratio = small / (2 + small);

	return vec_fma(ratio, POLYNOMIAL(ratio * ratio, series), vec_at_least(x, vec_splat(0)));
}

/* tanh(softplus(x)) = n / (n + 2) with n = e^x (e^x + 2), which is 1 from x = 20 on. */
SIMD_INLINE vec vec_mish(vec x)
{
	vec grown = vec_exp(vec_at_most(x, vec_splat(20)));
	vec above = grown * (grown + 2);

	return x * (above / (above + 2));
}

#ifndef HAS_ROUNDING
/* With ties to even. From 2^23 on all floats are whole. */
SIMD_INLINE vec vec_round(vec x)
{
	vec size = vec_abs(x);

	return vec_select(size < 0x1p23f, vec_with_sign(size + 0x1p23f - 0x1p23f, x), x);
}

SIMD_INLINE vec vec_floor(vec x)
{
	vec nearest = vec_round(x);

	return vec_select(nearest > x, nearest - 1, nearest);
}
#endif

/* Pi in two parts; the first times the half turns of any angle up to the limit is exact. */
#define PI_HIGH 0x1.921fb544p1
#define PI_LOW 0x1.0b4611a626331p-33
#define MAX_VECTOR_ANGLE 1e5f

typedef double dvec __attribute__((vector_size(2 * sizeof(vec))));

/* The sine, or with @cosine that of x + pi / 2. Half turns come off in double precision. */
SIMD_INLINE vec vec_sine(vec x, bool cosine)
{
	/* (sin(r) - r) / r^3 in r^2, by Taylor, for |r| a little beyond pi / 2 */
	static const float series[] = { -1.0f / 6,     1.0f / 120,	 -1.0f / 5040,
					1.0f / 362880, -1.0f / 39916800, 1.0f / 6227020800.0f };
	float lead = cosine ? 0.5f : 0;
	vec rounded = x * (float)M_1_PI + lead + ROUNDER, rest, square;
	dvec turns = __builtin_convertvector(rounded - ROUNDER - lead, dvec);

	if (!(vec_reduce(TRIGA_REDUCE_MAX, vec_abs(x)) <= MAX_VECTOR_ANGLE)) {
		for (int lane = 0; lane < LANES; lane++)
			x[lane] = cosine ? cosf(x[lane]) : sinf(x[lane]);
		return x;
	}
	rest = __builtin_convertvector(
		__builtin_convertvector(x, dvec) - turns * PI_HIGH - turns * PI_LOW, vec);
	square = rest * rest;
	rest *= vec_fma(POLYNOMIAL(square, series), square, vec_splat(1));
	return (vec)((uvec)rest ^ (uvec)rounded << 31);
}

#endif
