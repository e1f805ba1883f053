/* SPDX-License-Identifier: MIT */
/* AVX-512 with BW, DQ and VL. See simd.h for what each function does. */
#include <immintrin.h>

#define LANES 16
#define LANE_NUMBERS ((ivec){ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 })

typedef VECTOR_OF(float) vec;
typedef VECTOR_OF(int32_t) ivec;

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return _mm512_fmadd_ps(a, b, addend);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return _mm512_min_ps(a, b);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return _mm512_max_ps(a, b);
}

SIMD_INLINE ivec ivec_min(ivec a, ivec b)
{
	return (ivec)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

SIMD_INLINE ivec ivec_max(ivec a, ivec b)
{
	return (ivec)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

SIMD_INLINE ivec ivec_spread(const uint8_t *row, const uint32_t *offsets, const uint8_t *orders)
{
	__m512i groups = _mm512_castsi128_si512(_mm_loadu_si128((const void *)(row + offsets[0])));

	groups = _mm512_inserti32x4(groups, _mm_loadu_si128((const void *)(row + offsets[1])), 1);
	groups = _mm512_inserti32x4(groups, _mm_loadu_si128((const void *)(row + offsets[2])), 2);
	groups = _mm512_inserti32x4(groups, _mm_loadu_si128((const void *)(row + offsets[3])), 3);
	return (ivec)_mm512_shuffle_epi8(groups, _mm512_loadu_si512(orders));
}

/* Lanes of @a, and from LANES on of @b. */
SIMD_INLINE vec pick_lanes(vec a, vec b, ivec lanes)
{
	return _mm512_permutex2var_ps(a, (__m512i)lanes, b);
}

SIMD_INLINE void ivec_unzip(ivec a, ivec b, ivec *evens, ivec *odds)
{
	*evens = (ivec)pick_lanes((vec)a, (vec)b, 2 * LANE_NUMBERS);
	*odds = (ivec)pick_lanes((vec)a, (vec)b, 2 * LANE_NUMBERS + 1);
}

SIMD_INLINE void ivec_store_triples(uint8_t *to, ivec x)
{
	__m128i order = _mm_setr_epi32(0x04020100, 0x09080605, 0x0e0d0c0a, 0);
	__m512i bytes = _mm512_shuffle_epi8((__m512i)x, _mm512_broadcast_i32x4(order));

	bytes = _mm512_permutexvar_epi32((__m512i)(LANE_NUMBERS * 4 / 3), bytes);
	_mm256_storeu_si256((void *)to, _mm512_castsi512_si256(bytes));
	_mm_storeu_si128((void *)(to + 32), _mm512_extracti32x4_epi32(bytes, 2));
}

SIMD_INLINE void ivec_store_bytes(uint8_t *to, ivec x)
{
	_mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)x));
}

/* All but the picks is constant. */
SIMD_INLINE void store_interleaved(float *to, int count, vec a, vec b, vec c, vec d)
{
	for_unrolled(int i = 0; i < count; i++, to += LANES) {
		ivec channels = (LANE_NUMBERS + i * LANES) % count;
		ivec lanes = (LANE_NUMBERS + i * LANES) / count + channels % 2 * LANES;

		_mm512_storeu_ps(
			to, _mm512_mask_blend_ps(_mm512_movepi32_mask((__m512i)(channels > 1)),
						 pick_lanes(a, b, lanes), pick_lanes(c, d, lanes)));
	}
}

SIMD_INLINE void vec_store_three(float *to, vec a, vec b, vec c)
{
	store_interleaved(to, 3, a, b, c, c);
}

SIMD_INLINE void vec_store_four(float *to, vec a, vec b, vec c, vec d)
{
	store_interleaved(to, 4, a, b, c, d);
}
