/* SPDX-License-Identifier: MIT */
/* Any CPU: the compiler's own vectors. See bytes.h for what each function does. */
#define BASE_SET portable
#define BYTE_ROWS 4
#define GROUP 1
#define A_BYTES 1
#define A_IS_SIGNED true
#define TAP_MASK UINT32_MAX

/* Added to a small float, it leaves the nearest whole number in the low bits. */
#define ROUNDER 0x1.8p23f

typedef ivec groups;

static inline ivec ivec_load_bytes(const uint8_t *from, size_t count, bool is_signed)
{
	ivec x = { from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
		   count > 3 ? from[3] : 0 };

	return is_signed ? (x ^ SIGN_BIT) - SIGN_BIT : x;
}

SIMD_INLINE groups load_weights(const int8_t *from)
{
	return ivec_load_bytes((const uint8_t *)from, LANES, true);
}

SIMD_INLINE groups load_factor(const uint8_t *from)
{
	return ivec_splat((*from ^ SIGN_BIT) - SIGN_BIT);
}

SIMD_INLINE ivec ivec_multiply_add(ivec sum, ivec x, ivec weight)
{
	return ivec_add(sum, x * weight);
}

SIMD_INLINE ivec ivec_dot(ivec sum, groups factor, groups weights)
{
	return ivec_multiply_add(sum, factor, weights);
}

static __attribute__((noinline, unused)) void
store_steps(uint8_t *to, const vec *steps, int vectors, size_t count, struct rounding rounding)
{
	float low = (float)(rounding.low - rounding.zero);
	float high = (float)(rounding.high - rounding.zero);

	for (size_t at = 0; at < count; at++) {
		float number = steps[at / LANES][at % LANES];

		number = number > low ? number : low;
		number = (number < high ? number : high) + ROUNDER;
		to[at] = (uint8_t)((int)(number - ROUNDER) + rounding.zero) ^ rounding.flip;
	}
}
