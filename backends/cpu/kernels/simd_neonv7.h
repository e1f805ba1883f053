/* SPDX-License-Identifier: MIT */
/*
 * ARMv7 NEON: 16 registers of 4 floats. See simd.h for what each function does.
 *
 * It takes every denormal number for zero, even to compare it. It cannot divide, take a root or
 * round, and a Cortex-A8 has neither FMA nor float16. The compiler divides lane by lane, exactly.
 */
#include <arm_neon.h>
#include <math.h>

#define LANES 4
#define TILE_ROWS 4
#define PANEL_VECTORS 2
#define HAS_ROUNDING
#define HAS_FEW_POINTERS

typedef float vec __attribute__((vector_size(16)));

SIMD_INLINE vec vec_splat(float number)
{
	return vdupq_n_f32(number);
}

/* It rounds twice. */
SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
	return vmlaq_f32(addend, a, b);
}

SIMD_INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
	return vec_fma(a, b, sum);
}

SIMD_INLINE vec vec_max(vec a, vec b)
{
	return vmaxq_f32(a, b);
}

SIMD_INLINE vec vec_min(vec a, vec b)
{
	return vminq_f32(a, b);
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
	for_unrolled(int lane = 0; lane < LANES; lane++)
		x[lane] = sqrtf(x[lane]);
	return x;
}

/* With ties to even. From 2^23 on all floats are whole. */
SIMD_INLINE vec vec_round(vec x)
{
	vec size = vabsq_f32(x);
	vec whole = vbslq_f32(vdupq_n_u32(0x80000000), x, size + 0x1p23f - 0x1p23f);

	return vbslq_f32(vcltq_f32(size, vec_splat(0x1p23f)), whole, x);
}

/* A denormal number below zero gives -1, so the bits are compared: the signs are the same. */
SIMD_INLINE vec vec_floor(vec x)
{
	vec nearest = vec_round(x);
	uint32x4_t is_negative = (uint32x4_t)((int32x4_t)x >> 31);
	uint32x4_t is_above =
		vcgtq_u32((uint32x4_t)nearest ^ is_negative, (uint32x4_t)x ^ is_negative);

	return vbslq_f32(is_above, nearest - 1, nearest);
}

SIMD_INLINE vec vec_load_bfloat16(const uint16_t *from)
{
	return (vec)vshll_n_u16(vld1_u16(from), 16);
}

/* A denormal float16 counts steps of 2^-24, and any other only needs a float's bias. */
SIMD_INLINE vec vec_load_float16(const uint16_t *from)
{
	uint32x4_t bits = vmovl_u16(vld1_u16(from)), size = bits & 0x7fff;
	uint32x4_t denormal = (uint32x4_t)vcvtq_n_f32_u32(size, 24);
	uint32x4_t normal = (size << 13) + (112 << 23);

	return (vec)(vbslq_u32(vcltq_u32(size, vdupq_n_u32(0x400)), denormal, normal) |
		     (bits ^ size) << 16);
}

SIMD_INLINE vec vec_shift_right(vec bits, int count)
{
	return (vec)((uint32x4_t)bits >> count);
}

#include "simd_four_lanes.h"
