/* SPDX-License-Identifier: MIT */
/* The functions of enum triga_binary. A bool is 0 or 1. The kind is meant to be a constant. */
#ifndef GPU_KERNELS_BINARY_H
#define GPU_KERNELS_BINARY_H

#include "functions.h"
#include "kinds.h"

/* C's pow(). Small whole exponents are multiplied out, so that 3^2 is 9. */
INLINE float power(float base, float exponent)
{
	bool whole = exponent == floor(exponent);
	bool odd = whole && 0.5f * exponent != floor(0.5f * exponent);
	float size = fabs(base);
	float total = 1.0f;

	if (magnitude_bits(exponent) == 0u || as_uint(base) == as_uint(1.0f))
		return 1.0f;
	if (is_nan(base) || is_nan(exponent) ||
	    (base < 0.0f && !whole && magnitude_bits(base) != INFINITY_BITS))
		return NAN;
	if (whole && exponent > 0.0f && exponent < 16.0f) {
		for (int bit = 1; bit < 16; bit *= 2) {
			total = (to_int(exponent) & bit) != 0 ? total * size : total;
			size *= size;
		}
	} else if (size != 1.0f) {
		total = exp(exponent * logarithm(size));
	}
	return odd ? times_sign(total, base) : total;
}

/* C's fmod(), which is exact: a long division of the mantissas. */
INLINE float remainder_of(float a, float b)
{
	uint a_bits = magnitude_bits(a);
	uint b_bits = magnitude_bits(b);
	uint a_exponent = max(a_bits >> 23, 1u);
	uint b_exponent = max(b_bits >> 23, 1u);
	uint divisor = b_bits - ((b_exponent - 1u) << 23);
	uint rest = a_bits - ((a_exponent - 1u) << 23);

	if (a_bits >= INFINITY_BITS || b_bits > INFINITY_BITS || b_bits == 0u)
		return NAN;
	if (a_bits < b_bits)
		return a;
	for (int digits = to_int(a_exponent - b_exponent); digits >= 0; digits -= 8)
		rest = (rest << to_uint(min(digits, 8))) % divisor;
	return times_sign(to_float(rest) / 8388608.0f * as_float(b_exponent << 23), a);
}

INLINE float floored_remainder(float a, float b)
{
	float rest = remainder_of(a, b);

	if (magnitude_bits(rest) == 0u)
		return times_sign(0.0f, b);
	return (as_uint(rest) ^ as_uint(b)) >= SIGN_BIT ? rest + b : rest;
}

INLINE float binary(int kind, float a, float b)
{
	bool ordered = !is_nan(a) && !is_nan(b);

	switch (kind) {
	case KIND_ADD:
		return a + b;
	case KIND_SUB:
		return a - b;
	case KIND_MUL:
	case KIND_AND:
		return a * b;
	case KIND_DIV:
		return a / b;
	case KIND_MIN:
		return ordered ? min(a, b) : NAN;
	case KIND_MAX:
		return larger(a, b);
	case KIND_PRELU:
		return a < 0.0f ? a * b : a;
	case KIND_POW:
		return power(a, b);
	case KIND_MOD:
		return floored_remainder(a, b);
	case KIND_FMOD:
		return remainder_of(a, b);
	case KIND_EQUAL:
		/* One may come from a tensor, and the other be a constant that no tensor holds. */
		return to_float(ordered && as_stored(a) == as_stored(b));
	case KIND_LESS:
		return to_float(ordered && a < b);
	case KIND_LESS_EQUAL:
		return to_float(ordered && a <= b);
	case KIND_OR:
		return max(a, b);
	default:
		break;
	}
	return fabs(a - b);
}

#endif
