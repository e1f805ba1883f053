/* SPDX-License-Identifier: MIT */
/* NEON of AArch64. See simd.h for what each function does. */
#include <arm_neon.h>

#define LANES 4

typedef VECTOR_OF(float) vec;
typedef VECTOR_OF(int32_t) ivec;

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return vfmaq_f32(addend, a, b);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return vminq_f32(a, b);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return vmaxq_f32(a, b);
}

SIMD_INLINE ivec ivec_min(ivec a, ivec b)
{
	return vminq_s32(a, b);
}

SIMD_INLINE ivec ivec_max(ivec a, ivec b)
{
	return vmaxq_s32(a, b);
}

SIMD_INLINE ivec ivec_spread(const uint8_t *row, const uint32_t *offsets, const uint8_t *orders)
{
	return (ivec)vqtbl1q_u8(vld1q_u8(row + offsets[0]), vld1q_u8(orders));
}

SIMD_INLINE void ivec_unzip(ivec a, ivec b, ivec *evens, ivec *odds)
{
	*evens = vuzp1q_s32(a, b);
	*odds = vuzp2q_s32(a, b);
}

SIMD_INLINE void ivec_store_triples(uint8_t *to, ivec x)
{
	uint8x16_t bytes =
		vqtbl1q_u8((uint8x16_t)x, (uint8x16_t){ 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14 });

	memcpy(to, &bytes, 3 * LANES);
}

SIMD_INLINE void ivec_store_bytes(uint8_t *to, ivec x)
{
	uint8x8_t bytes = vqtbl1_u8((uint8x16_t)x, vcreate_u8(0x0c080400));

	memcpy(to, &bytes, LANES);
}

SIMD_INLINE void vec_store_three(float *to, vec a, vec b, vec c)
{
	vst3q_f32(to, ((float32x4x3_t){ { a, b, c } }));
}

SIMD_INLINE void vec_store_four(float *to, vec a, vec b, vec c, vec d)
{
	vst4q_f32(to, ((float32x4x4_t){ { a, b, c, d } }));
}
