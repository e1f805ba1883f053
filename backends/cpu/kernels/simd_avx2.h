/* SPDX-License-Identifier: MIT */
/* AVX2 with FMA and F16C: 16 registers of 8 floats. See simd.h for what each function does. */
#include <immintrin.h>

#define LANES 8
#define TILE_ROWS 6
#define PANEL_VECTORS 2

typedef float vec __attribute__((vector_size(32)));

SIMD_INLINE vec vec_splat(float number)
{
	return _mm256_set1_ps(number);
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return _mm256_fmadd_ps(a, b, addend);
}

/* Left to choose the instruction's form, GCC moves a full tile's sums between registers. */
SIMD_INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
	__asm__("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
	return sum;
}

SIMD_INLINE vec vec_at_least(vec x, vec low)
{
	return _mm256_max_ps(low, x);
}

SIMD_INLINE vec vec_at_most(vec x, vec high)
{
	return _mm256_min_ps(high, x);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return _mm256_or_ps(_mm256_max_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return _mm256_or_ps(_mm256_min_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

SIMD_INLINE vec vec_sqrt(vec x)
{
	return _mm256_sqrt_ps(x);
}

SIMD_INLINE vec vec_load_first(const float *from, size_t count)
{
	__m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);

	return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lanes));
}

/* In pieces, since a masked store takes dozens of cycles on AMD's cores. */
SIMD_INLINE void vec_store_first(float *to, vec x, size_t count)
{
	__m128 rest = _mm256_castps256_ps128(x);

	if (count & 4) {
		_mm_storeu_ps(to, rest);
		rest = _mm256_extractf128_ps(x, 1);
		to += 4;
	}
	if (count & 2) {
		_mm_storeu_si64(to, _mm_castps_si128(rest));
		rest = _mm_movehl_ps(rest, rest);
		to += 2;
	}
	if (count & 1)
		_mm_store_ss(to, rest);
}

SIMD_INLINE vec vec_load_float16(const uint16_t *from)
{
	return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

SIMD_INLINE vec vec_load_bfloat16(const uint16_t *from)
{
	return (vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)),
				      16);
}

SIMD_INLINE vec vec_shift_right(vec bits, int count)
{
	return (vec)_mm256_srlv_epi32((__m256i)bits, _mm256_set1_epi32(count));
}
