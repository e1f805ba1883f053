/* SPDX-License-Identifier: MIT */
/* AVX-512 F, DQ and VL: 32 registers of 16 floats. See simd.h for what each function does. */
#include <immintrin.h>

#define LANES 16
#define TILE_ROWS 6
#define PANEL_VECTORS 4
#define HAS_MASKS true

typedef float vec __attribute__((vector_size(64)));

SIMD_INLINE vec vec_splat(float number)
{
	return _mm512_set1_ps(number);
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return _mm512_fmadd_ps(a, b, addend);
}

/* Left to choose the instruction's form, GCC moves a full tile's sums between registers. */
SIMD_INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
	__asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
	return sum;
}

SIMD_INLINE vec vec_at_least(vec x, vec low)
{
	return _mm512_max_ps(low, x);
}

SIMD_INLINE vec vec_at_most(vec x, vec high)
{
	return _mm512_min_ps(high, x);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

SIMD_INLINE vec vec_sqrt(vec x)
{
	return _mm512_sqrt_ps(x);
}

SIMD_INLINE __mmask16 first_lanes(size_t count)
{
	return (__mmask16)((1U << count) - 1);
}

SIMD_INLINE vec vec_load_first(const float *from, size_t count)
{
	return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

SIMD_INLINE void vec_store_first(float *to, vec x, size_t count)
{
	_mm512_mask_storeu_ps(to, first_lanes(count), x);
}

SIMD_INLINE vec vec_load_float16(const uint16_t *from)
{
	return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

SIMD_INLINE vec vec_load_bfloat16(const uint16_t *from)
{
	return (vec)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)),
				      16);
}

SIMD_INLINE vec vec_shift_right(vec bits, int count)
{
	return (vec)_mm512_srlv_epi32((__m512i)bits, _mm512_set1_epi32(count));
}
