/* SPDX-License-Identifier: MIT */
/*
 * Tests and conversions on a float's bits. A GLSL compiler may assume that no number is NaN, and
 * may round to 16 bits in any direction.
 */
#ifndef GPU_KERNELS_NUMBERS_H
#define GPU_KERNELS_NUMBERS_H

#define SIGN_BIT 0x80000000u
#define INFINITY_BITS 0x7f800000u
#define LOWEST_FLOAT as_float(0xff7fffffu)

INLINE uint magnitude_bits(float x)
{
	return as_uint(x) & ~SIGN_BIT;
}

INLINE bool is_nan(float x)
{
	return magnitude_bits(x) > INFINITY_BITS;
}

/* @x, negated if @other has its sign bit set. */
INLINE float times_sign(float x, float other)
{
	return as_float(as_uint(x) ^ (as_uint(other) & SIGN_BIT));
}

/* NaN wins. */
INLINE float larger(float a, float b)
{
	return is_nan(a) || is_nan(b) ? NAN : max(a, b);
}

/* The nearest float16, with ties to even. */
INLINE uint half_bits(float x)
{
	uint bits = magnitude_bits(x);
	uint rounded = (bits - 0x38000000u + 0xfffu + (bits >> 13 & 1u)) >> 13;

	if (bits < 0x38800000u)
		rounded = to_uint(rint(fabs(x) * 16777216.0f));
	return (bits > INFINITY_BITS ? 0x7e00u : min(rounded, 0x7c00u)) |
	       (as_uint(x) >> 16 & 0x8000u);
}

/* What is left of @x in a tensor. */
INLINE float as_stored(float x)
{
#ifdef HALF
	return unpack_halves(half_bits(storable(x))).x;
#else
	return x;
#endif
}

#endif
