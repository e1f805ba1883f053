/* SPDX-License-Identifier: MIT */
/* What the sets of AArch64 share. See bytes.h for what each function does. */
#define BASE_SET neon
#define A_BYTES 1
#define A_IS_SIGNED true
#define TAP_MASK UINT32_MAX

SIMD_INLINE ivec ivec_multiply_add(ivec sum, ivec x, ivec weight)
{
	return (ivec)vmlaq_u32((uint32x4_t)sum, (uint32x4_t)x, (uint32x4_t)weight);
}

SIMD_INLINE ivec ivec_load_bytes(const uint8_t *from, size_t count, bool is_signed)
{
	uint32_t word = (uint32_t)(count >= LANES ? load_few(from, LANES) : load_few(from, count));
	uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(word));

	if (is_signed)
		return (ivec)vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u8(bytes))));
	return (ivec)vmovl_u16(vget_low_u16(vmovl_u8(bytes)));
}

SIMD_INLINE uint8x8_t round_pair(const vec *steps, int vectors, struct rounding rounding)
{
	int16x4_t first = vqmovn_s32(vcvtnq_s32_f32(steps[0]));
	int16x4_t second = vectors > 1 ? vqmovn_s32(vcvtnq_s32_f32(steps[1])) : first;

	return vqmovun_s16(vqaddq_s16(vcombine_s16(first, second), vdupq_n_s16(rounding.zero)));
}

SIMD_INLINE void store_steps(uint8_t *to, const vec *steps, int vectors, size_t count,
			     struct rounding rounding)
{
	uint8x8_t first = round_pair(steps, vectors, rounding);
	uint8x8_t second = vectors > 2 ? round_pair(steps + 2, vectors - 2, rounding) : first;
	uint8x16_t bytes = vmaxq_u8(vcombine_u8(first, second), vdupq_n_u8(rounding.low));
	uint64x2_t words;

	bytes = veorq_u8(vminq_u8(bytes, vdupq_n_u8(rounding.high)), vdupq_n_u8(rounding.flip));
	words = vreinterpretq_u64_u8(bytes);
	if (count >= sizeof(bytes))
		vst1q_u8(to, bytes);
	else
		store_few(to, (uint64_t[]){ words[0], words[1] }, count);
}
