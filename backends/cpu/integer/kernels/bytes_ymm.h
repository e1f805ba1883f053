/* SPDX-License-Identifier: MIT */
/* What AVX2 and AVX-VNNI share. See bytes.h for what each function does. */
#define BASE_SET avx2
#define BYTE_ROWS 6
#define A_IS_SIGNED false
#define TAP_MASK UINT16_MAX

typedef __m256i groups;

SIMD_INLINE groups load_factor(const uint8_t *from)
{
	return _mm256_broadcastd_epi32(_mm_loadu_si32(from));
}

SIMD_INLINE ivec ivec_multiply_add(ivec sum, ivec x, ivec weight)
{
	return ivec_add(sum, (ivec)_mm256_madd_epi16((__m256i)x, (__m256i)weight));
}

SIMD_INLINE ivec ivec_load_bytes(const uint8_t *from, size_t count, bool is_signed)
{
	__m128i bytes = count >= LANES ? _mm_loadu_si64(from) :
					 _mm_cvtsi64_si128((int64_t)load_few(from, count));

	return (ivec)(is_signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
}

/* What is too small for an int32 becomes the least one, so only the top needs a float's bound. */
SIMD_INLINE void store_steps(uint8_t *to, const vec *steps, int vectors, size_t count,
			     struct rounding rounding)
{
	vec top = vec_splat((float)(rounding.high - rounding.zero));
	__m256i first = _mm256_cvtps_epi32(vec_at_most(steps[0], top));
	__m256i second = vectors > 1 ? _mm256_cvtps_epi32(vec_at_most(steps[1], top)) : first;
	__m256i words = _mm256_adds_epi16(_mm256_packs_epi32(first, second),
					  _mm256_set1_epi16(rounding.zero));
	__m128i bytes =
		_mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));

	bytes = _mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0));
	bytes = _mm_max_epu8(bytes, _mm_set1_epi8((char)rounding.low));
	bytes ^= _mm_set1_epi8((char)rounding.flip);
	if (count >= sizeof(bytes))
		_mm_storeu_si128((__m128i *)to, bytes);
	else
		store_few(to, (uint64_t[]){ bytes[0], bytes[1] }, count);
}
