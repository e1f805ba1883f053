/* SPDX-License-Identifier: MIT */
/*
 * What the kernels are written over. The build names one instruction set, whose
 * header gives the type vec, with C's arithmetic operators, the GEMM's tile, and:
 *
 *   vec_splat, vec_fma, vec_sqrt
 *   vec_accumulate			sum + a * b, in the sum's own register
 *   vec_max, vec_min			a NaN on either side wins
 *   vec_at_least, vec_at_most		cheaper, for a bound that is no NaN; x's NaN stays
 *   vec_load_first, vec_store_first	from 1 to LANES - 1 elements; other lanes load as 0
 *   vec_load_float16, vec_load_bfloat16	LANES numbers of 16 bits; a float16 must be finite
 *   vec_shift_right			the bits of each lane, by less than 32
 *   vec_load_lanes			only with MULTIPLIES_BY_LANE: a vector of factors
 *   vec_round, vec_floor		only with HAS_ROUNDING
 */
#ifndef TRIGA_CPU_SIMD_H
#define TRIGA_CPU_SIMD_H

#include <string.h>

#include "kernels.h"

/* Callers pass constants for sizes and kinds, and so get a copy without loops or switches. */
#ifdef NO_COPIES
#define SIMD_INLINE static inline
#define for_unrolled for
#else
#define SIMD_INLINE static inline __attribute__((always_inline))
#define for_unrolled(...) _Pragma("GCC unroll 32") for (__VA_ARGS__)
#endif

#include SIMD_HEADER

/* A set that is only a fallback leaves out copies of a kernel that gain least. */
#ifndef FEW_VARIANTS
#define FEW_VARIANTS false
#endif

/* One that is the last of several fallbacks even has a single loop for all kinds of an op. */
#ifndef ONE_LOOP
#define ONE_LOOP false
#endif

/* With masks, vec_load_first() and vec_store_first() take a whole vector too, and are as fast. */
#ifndef HAS_MASKS
#define HAS_MASKS false
#endif

/* Whether whole vectors get a copy of a kernel to themselves. */
#if FEW_VARIANTS || HAS_MASKS
#define HAS_WHOLE_VARIANTS false
#else
#define HAS_WHOLE_VARIANTS true
#endif

#define PANEL ((size_t)PANEL_VECTORS * LANES)
#define CACHE_LINE 64

/* How far ahead a kernel that waits for memory fetches. */
#define LOOK_AHEAD_BYTES 2048

#define JOIN_NAMES(name, set) name##_##set
#define NAME_FOR(name, set) JOIN_NAMES(name, set)
#define KERNEL(name) NAME_FOR(name, SIMD_SET)

#define QUOTE(word) #word
#define TEXT_OF(set) QUOTE(set)
#define SET_NAME TEXT_OF(SIMD_SET)

/* What comparing two vecs gives: all ones or all zeros in each lane. */
typedef int32_t ivec __attribute__((vector_size(sizeof(vec))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));

SIMD_INLINE vec vec_load(const float *from)
{
	vec x;

	memcpy(&x, from, sizeof(x));
	return x;
}

SIMD_INLINE void vec_store(float *to, vec x)
{
	memcpy(to, &x, sizeof(x));
}

/* These two take any @count from 1 on, and move a vector at most. */
SIMD_INLINE vec vec_load_some(const float *from, size_t count)
{
	return count >= LANES ? vec_load(from) : vec_load_first(from, count);
}

SIMD_INLINE void vec_store_some(float *to, vec x, size_t count)
{
	if (count >= LANES)
		vec_store(to, x);
	else
		vec_store_first(to, x, count);
}

SIMD_INLINE size_t lanes_of(size_t count)
{
	return count < LANES ? count : LANES;
}

/* The same, for a @count that many moves share. */
SIMD_INLINE vec vec_load_last(const float *from, size_t count)
{
	return HAS_MASKS && !__builtin_constant_p(count) ? vec_load_first(from, lanes_of(count)) :
							   vec_load_some(from, count);
}

SIMD_INLINE void vec_store_last(float *to, vec x, size_t count)
{
	if (HAS_MASKS && !__builtin_constant_p(count))
		vec_store_first(to, x, lanes_of(count));
	else
		vec_store_some(to, x, count);
}

SIMD_INLINE vec vec_select(ivec mask, vec if_set, vec if_clear)
{
	return (vec)((mask & (ivec)if_set) | (~mask & (ivec)if_clear));
}

/* Replace the lanes from @count on by @filler. */
SIMD_INLINE vec vec_keep_first(vec x, size_t count, float filler)
{
	ivec lanes;

	if (count >= LANES)
		return x;
	for_unrolled(int lane = 0; lane < LANES; lane++)
		lanes[lane] = lane;
	return vec_select(lanes < (int32_t)count, x, vec_splat(filler));
}

SIMD_INLINE vec vec_abs(vec x)
{
	return (vec)((ivec)x & INT32_MAX);
}

/* @magnitude must not be negative. */
SIMD_INLINE vec vec_with_sign(vec magnitude, vec sign)
{
	return (vec)((ivec)magnitude | ((ivec)sign & INT32_MIN));
}

SIMD_INLINE vec vec_clamp(vec x, float low, float high)
{
	return vec_at_most(vec_at_least(x, vec_splat(low)), vec_splat(high));
}

SIMD_INLINE vec vec_combine(enum triga_reduce kind, vec a, vec b)
{
	if (kind == TRIGA_REDUCE_MAX)
		return vec_max(a, b);
	return kind == TRIGA_REDUCE_MIN ? vec_min(a, b) : a + b;
}

/* The sum, maximum or minimum of the lanes. */
SIMD_INLINE float vec_reduce(enum triga_reduce kind, vec x)
{
	for_unrolled(int distance = LANES / 2; distance; distance /= 2) {
		vec partner;

		for_unrolled(int lane = 0; lane < LANES; lane++)
			partner[lane] = x[lane ^ distance];
		x = vec_combine(kind, x, partner);
	}
	return x[0];
}

SIMD_INLINE vec vec_load_operand(const struct row_operand *operand, size_t row, size_t at,
				 size_t count)
{
	const float *data = operand->data + (ptrdiff_t)row * operand->stride;

	return operand->step ? vec_load_some(data + at, count) : vec_splat(*data);
}

SIMD_INLINE vec vec_load_bias(const struct epilogue *epilogue, size_t channel, size_t count)
{
	return epilogue->bias ? vec_load_last(epilogue->bias + channel, count) : vec_splat(0);
}

/* The rest of an epilogue, for a @sum that has its bias. */
SIMD_INLINE vec vec_finish(const struct epilogue *epilogue, vec sum, ptrdiff_t pixel,
			   size_t channel, size_t count)
{
	if (epilogue->residual)
		sum += vec_load_last(
			epilogue->residual + pixel * epilogue->residual_stride + channel, count);
	return epilogue->clamps ? vec_clamp(sum, epilogue->low, epilogue->high) : sum;
}

/* Ask for the lines that a tile of a product will end on. */
SIMD_INLINE void fetch_tile(const struct gemm_args *args, float *out, const float *residual,
			    int rows, int vectors)
{
	size_t floats = (size_t)vectors * LANES, line = CACHE_LINE / sizeof(float);

	for_unrolled(int row = 0; row < rows; row++, out += args->out_stride) {
		for_unrolled(size_t at = 0; at < floats; at += line)
			__builtin_prefetch(out + at, 1);
	}
	if (!residual)
		return;
	for_unrolled(int row = 0; row < rows; row++, residual += args->epilogue.residual_stride) {
		for_unrolled(size_t at = 0; at < floats; at += line)
			__builtin_prefetch(residual + at);
	}
}

/* Write @row of a product with one panel, whose @sums lack the epilogue. */
SIMD_INLINE void finish_row(const struct gemm_args *args, size_t row, const vec *sums)
{
	float *out = args->out + (ptrdiff_t)row * args->out_stride;

	for (size_t column = 0; column < args->columns; column += LANES) {
		size_t count = args->columns - column;
		vec sum = sums[column / LANES] + vec_load_bias(&args->epilogue, column, count);

		vec_store_some(out + column,
			       vec_finish(&args->epilogue, sum, (ptrdiff_t)row, column, count),
			       count);
	}
}

void KERNEL(gemm)(const struct gemm_args *args);
void KERNEL(narrow_gemm)(const struct gemm_args *args, const struct narrow_panel *panel);
void KERNEL(widen)(const struct narrow_panel *panel, size_t first, size_t count, float *out);
void KERNEL(depthwise)(const struct depthwise_args *args);
void KERNEL(winograd_input)(const struct winograd_input_args *args);
void KERNEL(winograd_output)(const struct winograd_output_args *args);
void KERNEL(unary)(const struct rows_args *args, const struct triga_unary_attrs *function);
void KERNEL(binary)(const struct rows_args *args, enum triga_binary kind,
		    const struct row_operand *a, const struct row_operand *b);
void KERNEL(reduce_across)(const struct rows_args *args, enum triga_reduce kind, size_t taps,
			   ptrdiff_t tap_stride, float scale);
void KERNEL(reduce_within)(const struct rows_args *args, enum triga_reduce kind, float scale);
void KERNEL(dots)(const struct rows_args *args, const float *factors);
void KERNEL(blend)(const struct blend_args *args);
bool KERNEL(overlaps)(const float *box, const float *others, size_t count, size_t stride,
		      float threshold);
void KERNEL(softmax)(const struct rows_args *args, float scale, const struct row_operand *mask,
		     bool log);
void KERNEL(norm)(const struct rows_args *args, const struct triga_norm_attrs *attrs,
		  const struct row_operand *scale, const struct row_operand *bias);

#endif
