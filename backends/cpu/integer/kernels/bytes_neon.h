/* SPDX-License-Identifier: MIT */
/* NEON without the dot product: products of 16 bits, which are added in pairs as 32. */
#include "bytes_arm.h"

#define BYTE_ROWS 4
#define GROUP 2

typedef int8x8_t groups;

SIMD_INLINE groups load_weights(const int8_t *from)
{
	return vld1_s8(from);
}

SIMD_INLINE groups load_factor(const uint8_t *from)
{
	int16_t pair;

	memcpy(&pair, from, sizeof(pair));
	return vreinterpret_s8_s16(vdup_n_s16(pair));
}

SIMD_INLINE ivec ivec_dot(ivec sum, groups factor, groups weights)
{
	return (ivec)vpadalq_s16((int32x4_t)sum, vmull_s8(factor, weights));
}
