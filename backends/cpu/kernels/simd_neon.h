/* SPDX-License-Identifier: MIT */
/* AArch64 NEON: 32 registers of 4 floats. See simd.h for what each function does. */
#include <arm_neon.h>

#define LANES 4
#define TILE_ROWS 5
#define PANEL_VECTORS 4
#define MULTIPLIES_BY_LANE

typedef float vec __attribute__((vector_size(16)));

SIMD_INLINE vec vec_splat(float number)
{
	return vdupq_n_f32(number);
}

/* For lanes that are used one by one. After a memcpy(), GCC would take them as integers. */
SIMD_INLINE vec vec_load_lanes(const float *from)
{
	return vld1q_f32(from);
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return vfmaq_f32(addend, a, b);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return vmaxq_f32(a, b);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return vminq_f32(a, b);
}

SIMD_INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
	return vec_fma(a, b, sum);
}

SIMD_INLINE vec vec_at_least(vec x, vec low)
{
	return vec_max(x, low);
}

SIMD_INLINE vec vec_at_most(vec x, vec high)
{
	return vec_min(x, high);
}

SIMD_INLINE vec vec_sqrt(vec x)
{
	return vsqrtq_f32(x);
}

SIMD_INLINE vec vec_load_float16(const uint16_t *from)
{
	return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

SIMD_INLINE vec vec_load_bfloat16(const uint16_t *from)
{
	return (vec)vshll_n_u16(vld1_u16(from), 16);
}

SIMD_INLINE vec vec_shift_right(vec bits, int count)
{
	return (vec)((uint32x4_t)bits >> count);
}

#include "simd_four_lanes.h"
