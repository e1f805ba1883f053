/* SPDX-License-Identifier: MIT */
/*
 * Bringing the operands of the paired product to size. Powers of two change no digit.
 *
 * In a pair, a weight of zero lets its input's rounding error into a sum that the input has no part
 * in. That is harmless only if the sum has large terms of its own. So a row of A is paired only if
 * it has more large numbers than any column of B has small ones: the count that it needs follows
 * the factors of B.
 */
#ifndef TRIGA_CPU_BALANCE_H
#define TRIGA_CPU_BALANCE_H

#include <math.h>

#include "../simd.h"
#include "paired_kernels.h"

#define EXPONENT_MASK 0x7f800000
#define ONE_BITS 0x3f800000

#define MOST_SCALE 0x1p60f

_Static_assert(LANES == PAIRED_LANES, "a row's pitch is not whole vectors");

/* Within a factor of 1.5, and from @least to MOST_SCALE. For a NaN it is 1. */
SIMD_INLINE vec nearest_scale(vec size, float least)
{
	vec bounded = vec_clamp(vec_select(size >= 0, size, vec_splat(1)), least, MOST_SCALE);

	return (vec)(((ivec)bounded + (1 << 22)) & EXPONENT_MASK);
}

SIMD_INLINE vec reciprocal_of_scale(vec scale)
{
	return (vec)(2 * ONE_BITS - (ivec)scale);
}

#endif
