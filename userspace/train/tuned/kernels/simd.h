/* SPDX-License-Identifier: MIT */
/* What the kernels are written over: the vectors of the set that the compiler's flags allow. */
#ifndef TUNED_SIMD_H
#define TUNED_SIMD_H

#include <string.h>

#include "../kernels.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES 16
#define TILE_ROWS 6
#define PANEL_VECTORS 4
#elif defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
#define LANES 8
#define TILE_ROWS 6
#define PANEL_VECTORS 2
#elif defined(__aarch64__)
#include <arm_neon.h>
#define LANES 4
#define TILE_ROWS 4
#define PANEL_VECTORS 4
#else
#define LANES 4
#define TILE_ROWS 4
#define PANEL_VECTORS 2
#endif

#define PANEL ((size_t)PANEL_VECTORS * LANES)

/* Callers pass constants for sizes and functions, and so get a copy without loops or calls. */
#define SIMD_INLINE static inline __attribute__((always_inline))
#define for_unrolled(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)

#define JOIN_NAMES(name, set) tuned_##name##_##set
#define NAME_FOR(name, set) JOIN_NAMES(name, set)
#define KERNEL(name) NAME_FOR(name, SIMD_SET)

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t ivec __attribute__((vector_size(sizeof(vec))));

SIMD_INLINE vec vec_splat(float number)
{
	return number - (vec){ 0 };
}

SIMD_INLINE vec vec_fma(vec a, vec b, vec addend)
{
#if LANES == 16
	return _mm512_fmadd_ps(a, b, addend);
#elif LANES == 8
	return _mm256_fmadd_ps(a, b, addend);
#elif defined(__aarch64__)
	return vfmaq_f32(addend, a, b);
#else
	return a * b + addend;
#endif
}

/* These two move the first @lanes, from 1 to all. The others load as 0. */
SIMD_INLINE vec vec_load(const float *from, size_t lanes)
{
	vec x = { 0 };

	if (lanes == LANES) {
		memcpy(&x, from, sizeof(x));
		return x;
	}
#if LANES == 16
	return _mm512_maskz_loadu_ps((__mmask16)((1U << lanes) - 1), from);
#elif LANES == 8
	return _mm256_maskload_ps(from, (__m256i)((ivec){ 0, 1, 2, 3, 4, 5, 6, 7 } < (int)lanes));
#else
	return (vec){ from[0], lanes > 1 ? from[1] : 0, lanes > 2 ? from[2] : 0 };
#endif
}

SIMD_INLINE void vec_store(float *to, vec x, size_t lanes)
{
	if (lanes == LANES) {
		memcpy(to, &x, sizeof(x));
		return;
	}
#if LANES == 16
	_mm512_mask_storeu_ps(to, (__mmask16)((1U << lanes) - 1), x);
#else
	for_unrolled(size_t lane = 0; lane < LANES - 1; lane++) {
		if (lane < lanes)
			to[lane] = x[lane];
	}
#endif
}

SIMD_INLINE void vec_add_to(float *to, vec x, size_t lanes)
{
	vec_store(to, vec_load(to, lanes) + x, lanes);
}

SIMD_INLINE vec vec_select(ivec mask, vec if_set, vec if_clear)
{
	return (vec)((mask & (ivec)if_set) | (~mask & (ivec)if_clear));
}

/* @dy where @y is between the bounds, and else 0. */
SIMD_INLINE vec vec_pass_inside(vec dy, vec y, float low, float high)
{
	return vec_select((y > low) & (y < high), dy, vec_splat(0));
}

/* So many pixels, or rows, share the loads of what belongs to a channel. */
#define BLOCK 8

typedef void (*block_fn)(const void *args, size_t first, int count, size_t channel, size_t lanes);

SIMD_INLINE void across_channels(block_fn function, const void *args, size_t first, int count,
				 size_t channels)
{
	size_t channel = 0;

	for (; channel + LANES <= channels; channel += LANES)
		function(args, first, count, channel, LANES);
	if (channel < channels)
		function(args, first, count, channel, channels % LANES);
}

/* Call @function for each vector of channels in each block of @rows, in the order of memory. */
SIMD_INLINE void in_blocks(block_fn function, const void *args, struct slice rows, size_t channels)
{
	size_t row = rows.first;

	for (; row + BLOCK <= rows.end; row += BLOCK)
		across_channels(function, args, row, BLOCK, channels);
	for (; row + 3 <= rows.end; row += 3)
		across_channels(function, args, row, 3, channels);
	for (; row < rows.end; row++)
		across_channels(function, args, row, 1, channels);
}

void KERNEL(moments)(const struct norm *norm, struct slice rows, float *sums);
void KERNEL(normalise)(const struct norm *norm, struct slice rows, float *unused);
void KERNEL(norm_sums)(const struct norm *norm, struct slice rows, float *sums);
void KERNEL(norm_gradient)(const struct norm *norm, struct slice rows, float *unused);
void KERNEL(clip_gradient)(const float *dy, const float *y, float low, float high,
			   struct slice elements, float *dx);
void KERNEL(add_up)(const float *rows, size_t count, size_t stride, struct slice columns,
		    float *sums);
void KERNEL(depthwise)(const struct sweep *sweep);
void KERNEL(depthwise_sums)(const struct sweep *sweep);
void KERNEL(max_pool)(const struct sweep *sweep);
void KERNEL(unpool)(const struct sweep *sweep);
void KERNEL(weights_gradient)(const struct weights_block *block);
void KERNEL(multiply)(const struct product *product);
void KERNEL(transform)(enum transform kind, const struct patch *patch, const float *from,
		       float *to);

#endif
