/* SPDX-License-Identifier: MIT */
/* Any CPU: the compiler's own vectors. See bytes.h for what each function does. */
#define BASE_SET portable
#define BYTE_ROWS 4
#define GROUP 2
#define A_BYTES 2
#define A_IS_SIGNED false
#define TAP_MASK UINT32_MAX

/* Added to a small float, it leaves the nearest whole number in the low bits. */
#define ROUNDER 0x1.8p23f

typedef uint16_t groups __attribute__((vector_size(16)));
typedef int8_t eight_bytes __attribute__((vector_size(8)));

SIMD_INLINE ivec ivec_load_bytes(const uint8_t *from, size_t count, bool is_signed)
{
	uint32_t word = (uint32_t)load_few(from, count < LANES ? count : LANES);
	ivec tops = (ivec)(uvec){ word << 24, word << 16, word << 8, word };

	return is_signed ? tops >> 24 : (ivec)((uvec)tops >> 24);
}

SIMD_INLINE groups load_weights(const int8_t *from)
{
	eight_bytes bytes;

	memcpy(&bytes, from, sizeof(bytes));
	return __builtin_convertvector(bytes, groups);
}

SIMD_INLINE groups load_factor(const uint8_t *from)
{
	int32_t pair;

	memcpy(&pair, from, sizeof(pair));
	return (groups)ivec_splat(pair);
}

SIMD_INLINE ivec ivec_multiply_add(ivec sum, ivec x, ivec weight)
{
	return ivec_add(sum, x * weight);
}

/* A uint8 times an int8 fits in 16 bits. */
SIMD_INLINE ivec ivec_dot(ivec sum, groups factor, groups weights)
{
	ivec pairs = (ivec)(factor * weights);

	return ivec_add(sum, ((ivec)((uvec)pairs << 16) >> 16) + (pairs >> 16));
}

static __attribute__((noinline, unused)) void
store_steps(uint8_t *to, const vec *steps, int vectors, size_t count, struct rounding rounding)
{
	vec low = vec_splat((float)(rounding.low - rounding.zero));
	vec high = vec_splat((float)(rounding.high - rounding.zero));

	for (size_t at = 0; at < count; at += LANES, steps++) {
		vec held = vec_select(*steps > low, *steps, low);
		ivec whole = (ivec)(vec_select(held < high, held, high) + ROUNDER) + rounding.zero;

		for (size_t lane = 0; lane < LANES && at + lane < count; lane++)
			to[at + lane] = (uint8_t)whole[lane] ^ rounding.flip;
	}
}
