/* SPDX-License-Identifier: MIT */
/* AVX2 with FMA. See simd.h for what each function does. */
#include <immintrin.h>

#define LANES 8

typedef VECTOR_OF(float) vec;
typedef VECTOR_OF(int32_t) ivec;

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return _mm256_fmadd_ps(a, b, addend);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return _mm256_min_ps(a, b);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return _mm256_max_ps(a, b);
}

SIMD_INLINE ivec ivec_min(ivec a, ivec b)
{
	return (ivec)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

SIMD_INLINE ivec ivec_max(ivec a, ivec b)
{
	return (ivec)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

SIMD_INLINE ivec ivec_spread(const uint8_t *row, const uint32_t *offsets, const uint8_t *orders)
{
	__m256i groups = _mm256_loadu2_m128i((const void *)(row + offsets[1]),
					     (const void *)(row + offsets[0]));

	return (ivec)_mm256_shuffle_epi8(groups, _mm256_loadu_si256((const void *)orders));
}

SIMD_INLINE void ivec_unzip(ivec a, ivec b, ivec *evens, ivec *odds)
{
	*evens =
		(ivec)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps((vec)a, (vec)b, 0x88), 0xd8);
	*odds = (ivec)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps((vec)a, (vec)b, 0xdd), 0xd8);
}

SIMD_INLINE void ivec_store_triples(uint8_t *to, ivec x)
{
	__m128i order = _mm_setr_epi32(0x04020100, 0x09080605, 0x0e0d0c0a, 0);
	__m256i bytes = _mm256_shuffle_epi8((__m256i)x, _mm256_broadcastsi128_si256(order));

	bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
	_mm_storeu_si128((void *)to, _mm256_castsi256_si128(bytes));
	_mm_storeu_si64(to + 16, _mm256_extracti128_si256(bytes, 1));
}

SIMD_INLINE void ivec_store_bytes(uint8_t *to, ivec x)
{
	__m256i halves = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));

	_mm_storeu_si64(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(halves),
					       _mm256_extracti128_si256(halves, 1)));
}

/* Lane i of a channel belongs at 3 * i + channel, which differs for all i modulo 8. */
SIMD_INLINE void vec_store_three(float *to, vec a, vec b, vec c)
{
	a = _mm256_permutevar8x32_ps(a, _mm256_setr_epi32(0, 3, 6, 1, 4, 7, 2, 5));
	b = _mm256_permutevar8x32_ps(b, _mm256_setr_epi32(5, 0, 3, 6, 1, 4, 7, 2));
	c = _mm256_permutevar8x32_ps(c, _mm256_setr_epi32(2, 5, 0, 3, 6, 1, 4, 7));
	_mm256_storeu_ps(to, _mm256_blend_ps(_mm256_blend_ps(a, b, 0x92), c, 0x24));
	_mm256_storeu_ps(to + 8, _mm256_blend_ps(_mm256_blend_ps(c, a, 0x92), b, 0x24));
	_mm256_storeu_ps(to + 16, _mm256_blend_ps(_mm256_blend_ps(b, c, 0x92), a, 0x24));
}

SIMD_INLINE void vec_store_four(float *to, vec a, vec b, vec c, vec d)
{
	vec low_ab = _mm256_unpacklo_ps(a, b), high_ab = _mm256_unpackhi_ps(a, b);
	vec low_cd = _mm256_unpacklo_ps(c, d), high_cd = _mm256_unpackhi_ps(c, d);

	_mm256_storeu2_m128(to + 16, to, _mm256_shuffle_ps(low_ab, low_cd, 0x44));
	_mm256_storeu2_m128(to + 20, to + 4, _mm256_shuffle_ps(low_ab, low_cd, 0xee));
	_mm256_storeu2_m128(to + 24, to + 8, _mm256_shuffle_ps(high_ab, high_cd, 0x44));
	_mm256_storeu2_m128(to + 28, to + 12, _mm256_shuffle_ps(high_ab, high_cd, 0xee));
}
