/* SPDX-License-Identifier: MIT */
/*
 * What the kernels for bytes are written over, beside simd.h. A set's header gives the constants
 * of &struct byte_kernels, BASE_SET, whose windows and elementwise kernels it uses, and:
 *
 *   ivec_load_bytes	any count of bytes from 1 on, widened; at most a vector of them
 *   ivec_multiply_add	sum + x * weight, for a widened byte and a weight under TAP_MASK;
 *			not needed where PAIRS_TAPS
 *   store_steps	@count bytes, from that many lanes of some @vectors; NaN is undefined
 *
 * and for the GEMM, either all of multiply_groups() and order_sums(), or:
 *
 *   load_weights	a group for each lane, as the type groups
 *   load_factor	one group of A, in each lane
 *   ivec_dot		sum + the products of each lane's two groups
 */
#ifndef TRIGA_CPU_INTEGER_BYTES_H
#define TRIGA_CPU_INTEGER_BYTES_H

#include "integer/byte_kernels.h"
#include "kernels/simd.h"

#define BASE_KERNEL(name) NAME_FOR(name, BASE_SET)

SIMD_INLINE ivec ivec_load(const int32_t *from)
{
	ivec x;

	memcpy(&x, from, sizeof(x));
	return x;
}

SIMD_INLINE ivec ivec_splat(int32_t number)
{
	return (ivec){ 0 } + number;
}

SIMD_INLINE vec vec_of(ivec whole)
{
	return __builtin_convertvector(whole, vec);
}

/* @x, but @filler for NaN, which alone is not even as large as minus infinity. */
SIMD_INLINE vec vec_without_nan(vec x, float filler)
{
	return vec_select(x >= -__builtin_inff(), x, vec_splat(filler));
}

/* Sums wrap round, which C allows only without a sign. */
SIMD_INLINE ivec ivec_add(ivec a, ivec b)
{
	return (ivec)((uvec)a + (uvec)b);
}

/* Up to 8 bytes, with zeros after them. */
SIMD_INLINE uint64_t load_few(const uint8_t *from, size_t count)
{
	uint64_t word = 0;

	if (count >= sizeof(word))
		memcpy(&word, from, sizeof(word));
	else if (__builtin_constant_p(count))
		memcpy(&word, from, count);
	else
		while (count--)
			word = word << 8 | from[count];
	return word;
}

/* Up to 16 of the bytes in @two_words. */
SIMD_INLINE void store_few(uint8_t *to, const uint64_t two_words[2], size_t count)
{
	uint64_t word = two_words[count >= 8];

	if (count >= 16) {
		memcpy(to, two_words, 16);
		return;
	}
	if (count >= 8)
		memcpy(to, two_words, 8);
	for (size_t at = count & 8; at < count; at++, word >>= 8)
		to[at] = (uint8_t)word;
}

#include BYTES_HEADER

#ifndef PAIRS_TAPS
#define PAIRS_TAPS false
#endif
#ifndef FOR_SMALL_WEIGHTS
#define FOR_SMALL_WEIGHTS NULL
#endif

/* So many @rows of @sums, times their @scales, as @count bytes each. */
SIMD_INLINE void store_rows(uint8_t *out, ptrdiff_t stride, const ivec sums[][PANEL_VECTORS],
			    size_t rows, const float *scales, size_t count, int vectors,
			    struct rounding rounding)
{
	vec factors[PANEL_VECTORS] = { 0 }, steps[2 * PANEL_VECTORS];
	size_t row = 0;

	for_unrolled(int v = 0; v < vectors; v++)
		factors[v] = vec_load(scales + (size_t)v * LANES);
#ifdef STORES_TWO_ROWS
	for (; vectors == PANEL_VECTORS && count == PANEL && row + 1 < rows;
	     row += 2, out += 2 * stride) {
		for_unrolled(int v = 0; v < 2 * PANEL_VECTORS; v++)
			steps[v] = vec_of(sums[row + v / PANEL_VECTORS][v % PANEL_VECTORS]) *
				   factors[v % PANEL_VECTORS];
		store_two_rows(out, out + stride, steps, rounding);
	}
#endif
	for (; row < rows; row++, out += stride) {
		for_unrolled(int v = 0; v < vectors; v++)
			steps[v] = vec_of(sums[row][v]) * factors[v];
		store_steps(out, steps, vectors, count, rounding);
	}
}

_Static_assert(MAX_BYTE_LANES % LANES == 0 && BYTE_ROWS % 2 == 0, "see byte_kernels.h");

void KERNEL(byte_gemm)(const struct byte_gemm_args *args);
void KERNEL(byte_copy)(const struct byte_copy_args *args);
void KERNEL(byte_spread)(const uint8_t *const *pixels, size_t channels, bool is_signed, int16_t *to,
			 size_t point_stride);
void KERNEL(byte_winograd)(const struct byte_winograd_args *args);
void BASE_KERNEL(byte_depthwise)(const struct byte_window_args *args);
void BASE_KERNEL(byte_mean)(const struct byte_window_args *args);
void BASE_KERNEL(byte_maximum)(const struct byte_window_args *args);
void BASE_KERNEL(byte_binary)(uint8_t *out, size_t length, const struct byte_run *inputs,
			      const struct triga_integer_binary_attrs *attrs,
			      struct rounding rounding);
void BASE_KERNEL(quantise)(uint8_t *out, size_t length, const struct byte_run *inputs,
			   struct rounding rounding);
void BASE_KERNEL(dequantise)(float *out, size_t length, const struct byte_run *inputs);

#endif
