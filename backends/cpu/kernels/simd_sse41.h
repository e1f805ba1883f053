/* SPDX-License-Identifier: MIT */
/* SSE4.1: 16 registers of 4 floats. See simd.h for what each function does. */
#include <smmintrin.h>

#define LANES 4
#define TILE_ROWS 4
#define PANEL_VECTORS 2
#define FEW_VARIANTS true
#define HAS_ROUNDING

typedef float vec __attribute__((vector_size(16)));

SIMD_INLINE vec vec_splat(float number)
{
	return _mm_set1_ps(number);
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
	return _mm_max_ps(low, x);
}

SIMD_INLINE vec vec_at_most(vec x, vec high)
{
	return _mm_min_ps(high, x);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return _mm_or_ps(_mm_max_ps(a, b), _mm_cmpunord_ps(a, a));
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return _mm_or_ps(_mm_min_ps(a, b), _mm_cmpunord_ps(a, a));
}

SIMD_INLINE vec vec_sqrt(vec x)
{
	return _mm_sqrt_ps(x);
}

SIMD_INLINE vec vec_round(vec x)
{
	return _mm_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

SIMD_INLINE vec vec_floor(vec x)
{
	return _mm_round_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

SIMD_INLINE vec vec_load_bfloat16(const uint16_t *from)
{
	return (vec)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64((const void *)from));
}

/* In a float's place, the exponent and fraction give a number that is too small by 2^112. */
SIMD_INLINE vec vec_load_float16(const uint16_t *from)
{
	__m128i bits = _mm_slli_epi32(_mm_cvtepi16_epi32(_mm_loadl_epi64((const void *)from)), 13);

	return (vec)_mm_andnot_si128(_mm_set1_epi32(0x70000000), bits) * 0x1p112f;
}

SIMD_INLINE vec vec_shift_right(vec bits, int count)
{
	return (vec)_mm_srli_epi32((__m128i)bits, count);
}

#include "simd_four_lanes.h"
