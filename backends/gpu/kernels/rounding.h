/* SPDX-License-Identifier: MIT */
/*
 * Arithmetic that is defined to the bit. A GPU's sums and products round to the nearest, but its
 * quotients are a few units off, and its compiler may fuse and reorder what it can see.
 */
#ifndef GPU_KERNELS_ROUNDING_H
#define GPU_KERNELS_ROUNDING_H

#include "unary.h"

#define HIDDEN_BIT 0x800000u

/* @x, rounded to float32 whatever follows. @nothing is a zero that the compiler does not know. */
INLINE float4 settled(float4 x, int nothing)
{
	return as_float4(as_uint4(x) ^ to_uint(nothing));
}

/* The bits of a finite size but 0, with an exponent that goes on below that of normal numbers. */
INLINE int normalised(uint bits)
{
	return bits < HIDDEN_BIT ? to_int(as_uint(to_float(bits))) - (149 << 23) : to_int(bits);
}

/* A long division of the mantissas, which gives their 24 bits and one more to round by. */
INLINE uint divide_sizes(int a, int b)
{
	uint rest = (to_uint(a) & (HIDDEN_BIT - 1u)) | HIDDEN_BIT;
	uint divisor = (to_uint(b) & (HIDDEN_BIT - 1u)) | HIDDEN_BIT;
	int exponent = (a >> 23) - (b >> 23) - to_int(rest < divisor);
	uint digits = 0u;

	rest = (rest < divisor ? 2u * rest : rest) - divisor;
	EACH(i, 3) {
		uint digit = (rest << 8) / divisor;

		rest = (rest << 8) - digit * divisor;
		digits = digits << 8 | digit;
	}
	/* No quotient of two floats lies just between two others. */
	return (to_uint(clamp(exponent, -100, 100) + 127) << 23) + ((digits + 1u) >> 1);
}

/* IEEE's @a / @b, except that a finite size stays between about 2^-100 and 2^100. */
INLINE float quotient(float a, float b)
{
	uint top = magnitude_bits(a);
	uint bottom = magnitude_bits(b);
	uint size = divide_sizes(normalised(top), normalised(bottom));
	bool vanishes = top == 0u || bottom == INFINITY_BITS;
	bool unbounded = top == INFINITY_BITS || bottom == 0u;

	if (is_nan(a) || is_nan(b) || (vanishes && unbounded))
		return NAN;
	size = vanishes ? 0u : unbounded ? INFINITY_BITS : size;
	return as_float(size | ((as_uint(a) ^ as_uint(b)) & SIGN_BIT));
}

INLINE float4 quotient4(float4 a, float4 b)
{
	return make_float4(quotient(a.x, b.x), quotient(a.y, b.y), quotient(a.z, b.z),
			   quotient(a.w, b.w));
}

/* @bounds: the two of a clip, and then the lowest and the highest number of the result's type. */
INLINE float requantise(float x, float zero, float4 bounds)
{
	float whole = rint(clamp(clip(x, bounds.x, bounds.y), -512.0f, 512.0f));

	return is_nan(x) ? zero : clamp(whole + zero, bounds.z, bounds.w);
}

INLINE float4 requantise4(float4 x, float zero, float4 bounds)
{
	return make_float4(requantise(x.x, zero, bounds), requantise(x.y, zero, bounds),
			   requantise(x.z, zero, bounds), requantise(x.w, zero, bounds));
}

#endif
