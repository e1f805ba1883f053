/* SPDX-License-Identifier: MIT */
/*
 * Any CPU: the compiler's own vectors of 4 floats, which become SSE2 on x86-64
 * and scalar code where there is nothing better. See simd.h for what each function does.
 */
#include <math.h>

#define LANES 4
#define TILE_ROWS 4
#define PANEL_VECTORS 2
#define FEW_VARIANTS true
#ifdef __x86_64__
#define ONE_LOOP true
#endif

typedef float vec __attribute__((vector_size(16)));
typedef uint32_t lane_bits __attribute__((vector_size(16)));

SIMD_INLINE vec vec_splat(float number)
{
	return (vec){ number, number, number, number };
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return a * b + addend;
}

SIMD_INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
	return vec_fma(a, b, sum);
}

SIMD_INLINE vec vec_at_least(vec x, vec low)
{
	for (int lane = 0; lane < LANES; lane++)
		x[lane] = x[lane] < low[lane] ? low[lane] : x[lane];
	return x;
}

SIMD_INLINE vec vec_at_most(vec x, vec high)
{
	for (int lane = 0; lane < LANES; lane++)
		x[lane] = x[lane] > high[lane] ? high[lane] : x[lane];
	return x;
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	for (int lane = 0; lane < LANES; lane++)
		a[lane] = a[lane] < b[lane] || isnan(b[lane]) ? b[lane] : a[lane];
	return a;
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return -vec_max(-a, -b);
}

SIMD_INLINE vec vec_sqrt(vec x)
{
	for (int lane = 0; lane < LANES; lane++)
		x[lane] = sqrtf(x[lane]);
	return x;
}

SIMD_INLINE vec vec_load_bfloat16(const uint16_t *from)
{
	return (vec)((lane_bits){ from[0], from[1], from[2], from[3] } << 16);
}

/* In a float's place, the exponent and fraction give a number that is too small by 2^112. */
SIMD_INLINE vec vec_load_float16(const uint16_t *from)
{
	lane_bits bits = (lane_bits)vec_load_bfloat16(from);

	return (vec)((bits & 0x80000000) | (bits & 0x7fffffff) >> 3) * 0x1p112f;
}

SIMD_INLINE vec vec_shift_right(vec bits, int count)
{
	return (vec)((lane_bits)bits >> count);
}

#include "simd_four_lanes.h"
