/* SPDX-License-Identifier: MIT */
/* AVX-512 with BW and VNNI. See bytes.h for what each function does. */
#define BASE_SET avx512vnni
#define BYTE_ROWS 6
#define GROUP 4
#define A_BYTES 1
#define A_IS_SIGNED false
#define TAP_MASK UINT16_MAX
#define HAS_BYTE_MASKS
#define USUAL_VECTORS 2

typedef __m512i groups;

SIMD_INLINE __mmask64 first_bytes(size_t count)
{
	return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

SIMD_INLINE groups load_weights(const int8_t *from)
{
	return _mm512_loadu_si512(from);
}

SIMD_INLINE groups load_factor(const uint8_t *from)
{
	return _mm512_broadcastd_epi32(_mm_loadu_si32(from));
}

/* As in vec_accumulate(), GCC would move the sums between registers. */
SIMD_INLINE ivec ivec_dot(ivec sum, groups factor, groups weights)
{
	__asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(factor), "v"(weights));
	return sum;
}

SIMD_INLINE ivec ivec_multiply_add(ivec sum, ivec x, ivec weight)
{
	__asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "vm"(weight));
	return sum;
}

SIMD_INLINE ivec ivec_load_bytes(const uint8_t *from, size_t count, bool is_signed)
{
	__m128i bytes = count >= LANES ? _mm_loadu_si128((const __m128i *)from) :
					 _mm_maskz_loadu_epi8(first_lanes(count), from);

	return (ivec)(is_signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

SIMD_INLINE void copy_few(uint8_t *to, const uint8_t *from, size_t count, uint8_t flip)
{
	__m512i bytes = _mm512_maskz_loadu_epi8(first_bytes(count), from);

	_mm512_mask_storeu_epi8(to, first_bytes(count), bytes ^ _mm512_set1_epi8((char)flip));
}

/* What is too small for an int32 becomes the least one, so only the top needs a float's bound. */
SIMD_INLINE __m512i round_pair(const vec *steps, int vectors, struct rounding rounding)
{
	vec top = vec_splat((float)(rounding.high - rounding.zero));
	__m512i first = _mm512_cvtps_epi32(vec_at_most(steps[0], top));
	__m512i second = vectors > 1 ? _mm512_cvtps_epi32(vec_at_most(steps[1], top)) : first;

	return _mm512_adds_epi16(_mm512_packs_epi32(first, second),
				 _mm512_set1_epi16(rounding.zero));
}

SIMD_INLINE void store_steps(uint8_t *to, const vec *steps, int vectors, size_t count,
			     struct rounding rounding)
{
	__m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
	__m512i first = round_pair(steps, vectors, rounding);
	__m512i second = vectors > 2 ? round_pair(steps + 2, vectors - 2, rounding) : first;
	__m512i bytes = _mm512_permutexvar_epi32(order, _mm512_packus_epi16(first, second));

	bytes = _mm512_max_epu8(bytes, _mm512_set1_epi8((char)rounding.low));
	bytes ^= _mm512_set1_epi8((char)rounding.flip);
	if (vectors == 1)
		_mm_mask_storeu_epi8(to, first_bytes(count), _mm512_castsi512_si128(bytes));
	else if (vectors == 2)
		_mm256_mask_storeu_epi8(to, first_bytes(count), _mm512_castsi512_si256(bytes));
	else
		_mm512_mask_storeu_epi8(to, first_bytes(count), bytes);
}
