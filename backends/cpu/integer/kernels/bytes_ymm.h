/* SPDX-License-Identifier: MIT */
/* What the sets on AVX2's vectors share. See bytes.h for what each function does. */
#define BASE_SET avx2
#define A_IS_SIGNED false
#define TAP_MASK UINT16_MAX
#define PAIRS_TAPS true
#define BAND_TILES 4
#define STORES_TWO_ROWS
#define HAS_LOAD_WORDS

typedef __m256i groups;

SIMD_INLINE groups load_factor(const uint8_t *from)
{
	return _mm256_broadcastd_epi32(_mm_loadu_si32(from));
}

#if A_BYTES == 1
SIMD_INLINE groups load_weights(const int8_t *from)
{
	return _mm256_loadu_si256((const groups *)from);
}
#endif

SIMD_INLINE ivec ivec_load_bytes(const uint8_t *from, size_t count, bool is_signed)
{
	__m128i bytes = count >= LANES ? _mm_loadu_si64(from) :
					 _mm_cvtsi64_si128((int64_t)load_few(from, count));

	return (ivec)(is_signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
}

/* Any @count of bytes from 1 on, as 16-bit numbers; at most a vector of them. */
SIMD_INLINE __m256i load_words(const uint8_t *from, size_t count, bool is_signed)
{
	__m128i bytes;

	if (count >= sizeof(bytes))
		bytes = _mm_loadu_si128((const __m128i *)from);
	else
		bytes = _mm_set_epi64x(
			count > LANES ? (int64_t)load_few(from + LANES, count - LANES) : 0,
			(int64_t)load_few(from, count));
	return is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes);
}

/*
 * Two vectors of @steps as 16-bit numbers with the zero, in quarters that take turns. What is too
 * small for an int32 becomes the least one, so only the top needs a float's bound.
 */
SIMD_INLINE __m256i round_to_words(vec first, vec second, struct rounding rounding)
{
	vec top = vec_splat((float)(rounding.high - rounding.zero));

	return _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(vec_at_most(first, top)),
						    _mm256_cvtps_epi32(vec_at_most(second, top))),
				 _mm256_set1_epi16(rounding.zero));
}

/* As store_steps() for two whole panels, one after the other in @steps. */
SIMD_INLINE void store_two_rows(uint8_t *upper, uint8_t *lower, const vec steps[4],
				struct rounding rounding)
{
	__m256i bytes = _mm256_packus_epi16(round_to_words(steps[0], steps[1], rounding),
					    round_to_words(steps[2], steps[3], rounding));

	bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
	bytes = _mm256_max_epu8(bytes, _mm256_set1_epi8((char)rounding.low));
	bytes ^= _mm256_set1_epi8((char)rounding.flip);
	_mm256_storeu2_m128i((__m128i *)lower, (__m128i *)upper, bytes);
}

SIMD_INLINE void store_steps(uint8_t *to, const vec *steps, int vectors, size_t count,
			     struct rounding rounding)
{
	__m256i words = round_to_words(steps[0], steps[vectors > 1], rounding);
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
