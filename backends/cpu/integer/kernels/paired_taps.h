/* SPDX-License-Identifier: MIT */
/* AVX2's depthwise sums, in which one multiply-add of 16-bit numbers takes two taps. */
#ifndef TRIGA_CPU_INTEGER_PAIRED_TAPS_H
#define TRIGA_CPU_INTEGER_PAIRED_TAPS_H

#include "bytes.h"

/* A last tap on its own comes twice, and then meets a weight of 0. */
SIMD_INLINE void add_pair(const struct byte_window_args *args, const int16_t *weights, size_t tap,
			  ptrdiff_t at, size_t count, bool is_signed, __m256i sums[2])
{
	const __m256i *pairs = (const __m256i *)(weights + tap * PAIRED_CHANNELS);
	__m256i first = load_words(args->taps[tap] + at, count, is_signed), second = first;

	if (tap + 1 < args->tap_count)
		second = load_words(args->taps[tap + 1] + at, count, is_signed);
	sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(_mm256_unpacklo_epi16(first, second),
							      _mm256_loadu_si256(pairs)));
	sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(_mm256_unpackhi_epi16(first, second),
							      _mm256_loadu_si256(pairs + 1)));
}

/* As in windows.c. One vector is computed with the other of its run of channels. */
SIMD_INLINE void weigh_taps(const struct byte_window_args *args, ivec *sums, size_t channel,
			    ptrdiff_t at, size_t count, int vectors, bool is_signed)
{
	size_t before = vectors > 1 ? 0 : channel % PAIRED_CHANNELS, taps = args->tap_count;
	const int16_t *weights =
		(const int16_t *)args->weights + paired_weight_at(channel - before, 0, taps);
	__m256i halves[2] = { 0 };
	ivec ordered[2];

	at -= (ptrdiff_t)before;
	count += before;
	if (__builtin_constant_p(taps)) {
		for_unrolled(size_t tap = 0; tap < taps; tap += 2)
			add_pair(args, weights, tap, at, count, is_signed, halves);
	} else {
		for (size_t tap = 0; tap < taps; tap += 2)
			add_pair(args, weights, tap, at, count, is_signed, halves);
	}
	ordered[0] = (ivec)_mm256_permute2x128_si256(halves[0], halves[1], 0x20);
	ordered[1] = (ivec)_mm256_permute2x128_si256(halves[0], halves[1], 0x31);
	for_unrolled(int v = 0; v < vectors; v++)
		sums[v] = ivec_add(before ? ordered[1] : ordered[v],
				   ivec_load(args->terms.offsets + channel + (size_t)v * LANES));
}

#endif
