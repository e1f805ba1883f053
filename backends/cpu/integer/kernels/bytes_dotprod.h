/* SPDX-License-Identifier: MIT */
/* NEON with the dot product of ARMv8.2. */
#include "bytes_arm.h"

#define BYTE_ROWS 4
#define GROUP 4

typedef int8x16_t groups;

SIMD_INLINE groups load_weights(const int8_t *from)
{
	return vld1q_s8(from);
}

SIMD_INLINE groups load_factor(const uint8_t *from)
{
	int32_t group;

	memcpy(&group, from, sizeof(group));
	return vreinterpretq_s8_s32(vdupq_n_s32(group));
}

SIMD_INLINE ivec ivec_dot(ivec sum, groups factor, groups weights)
{
	return (ivec)vdotq_s32((int32x4_t)sum, factor, weights);
}
