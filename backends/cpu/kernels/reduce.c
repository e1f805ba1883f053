// SPDX-License-Identifier: MIT
/* Sums, extremes and blends: behind reductions, pooling and resizing. */
#include <math.h>

#include "simd.h"

#define CHAINS 4

/* Long sums are sums of this many terms at a time, which keeps their rounding error small. */
#define BATCH 256

SIMD_INLINE float neutral(enum triga_reduce kind)
{
	if (kind == TRIGA_REDUCE_SUM)
		return 0;
	return kind == TRIGA_REDUCE_MAX ? -INFINITY : INFINITY;
}

SIMD_INLINE void combine_taps(enum triga_reduce kind, vec results[CHAINS], const float *in,
			      size_t taps, ptrdiff_t tap_stride, int vectors, size_t count)
{
	for_unrolled(int v = 0; v < vectors; v++)
		results[v] = vec_load_some(in + (size_t)v * LANES, count);
	while (--taps) {
		in += tap_stride;
		/* Where this loop runs once, GCC unrolls the outer one by as much as it says. */
#pragma GCC unroll 4
		for (int v = 0; v < vectors; v++)
			results[v] = vec_combine(kind, vec_load_some(in + (size_t)v * LANES, count),
						 results[v]);
	}
}

SIMD_INLINE void across_vectors(enum triga_reduce kind, const float *in, float *out, size_t taps,
				ptrdiff_t tap_stride, float scale, int vectors, size_t count)
{
	size_t done = kind == TRIGA_REDUCE_SUM && taps > BATCH ? BATCH : taps;
	vec results[CHAINS], batch[CHAINS];

	combine_taps(kind, results, in, done, tap_stride, vectors, count);
	for (; done < taps; done += BATCH) {
		combine_taps(kind, batch, in + (ptrdiff_t)done * tap_stride,
			     taps - done < BATCH ? taps - done : BATCH, tap_stride, vectors, count);
		for_unrolled(int v = 0; v < vectors; v++)
			results[v] += batch[v];
	}
	for_unrolled(int v = 0; v < vectors; v++)
		vec_store_some(out + (size_t)v * LANES,
			       kind == TRIGA_REDUCE_SUM ? results[v] * scale : results[v], count);
}

SIMD_INLINE void across_rows(const struct rows_args *args, enum triga_reduce kind, size_t taps,
			     ptrdiff_t tap_stride, float scale)
{
	size_t length = args->length;

	for (ptrdiff_t row = 0; row < (ptrdiff_t)args->rows; row++) {
		const float *in = args->in + row * args->in_stride;
		float *out = args->out + row * args->out_stride;
		size_t at = 0;

		for (; at + (size_t)CHAINS * LANES <= length; at += (size_t)CHAINS * LANES)
			across_vectors(kind, in + at, out + at, taps, tap_stride, scale, CHAINS,
				       LANES);
		for (; at < length; at += LANES)
			across_vectors(kind, in + at, out + at, taps, tap_stride, scale, 1,
				       length - at);
	}
}

void KERNEL(reduce_across)(const struct rows_args *args, enum triga_reduce kind, size_t taps,
			   ptrdiff_t tap_stride, float scale)
{
	bool is_extreme = kind == TRIGA_REDUCE_MAX || kind == TRIGA_REDUCE_MIN;

	if (ONE_LOOP)
		across_rows(args, is_extreme ? kind : TRIGA_REDUCE_SUM, taps, tap_stride, scale);
	else if (kind == TRIGA_REDUCE_MAX)
		across_rows(args, TRIGA_REDUCE_MAX, taps, tap_stride, scale);
	else if (kind == TRIGA_REDUCE_MIN)
		across_rows(args, TRIGA_REDUCE_MIN, taps, tap_stride, scale);
	else
		across_rows(args, TRIGA_REDUCE_SUM, taps, tap_stride, scale);
}

SIMD_INLINE float along_row(enum triga_reduce kind, const float *in, size_t length)
{
	size_t whole = length / LANES, rest = length % LANES;
	vec result = vec_splat(neutral(kind)), batch[CHAINS];

	if (rest)
		result = vec_keep_first(vec_load_first(in + length - rest, rest), rest,
					neutral(kind));
	for (size_t done = 0; done < whole; done += BATCH) {
		combine_taps(kind, batch, in + done * LANES,
			     whole - done < BATCH ? whole - done : BATCH, LANES, 1, LANES);
		result = vec_combine(kind, result, batch[0]);
	}
	return vec_reduce(kind, result);
}

void KERNEL(reduce_within)(const struct rows_args *args, enum triga_reduce kind, float scale)
{
	for (ptrdiff_t row = 0; row < (ptrdiff_t)args->rows; row++) {
		const float *in = args->in + row * args->in_stride;
		float *out = args->out + row * args->out_stride;

		if (kind == TRIGA_REDUCE_MAX)
			*out = along_row(TRIGA_REDUCE_MAX, in, args->length);
		else if (kind == TRIGA_REDUCE_MIN)
			*out = along_row(TRIGA_REDUCE_MIN, in, args->length);
		else
			*out = along_row(TRIGA_REDUCE_SUM, in, args->length) * scale;
	}
}

void KERNEL(dots)(const struct rows_args *args, const float *factors)
{
	size_t length = args->length;

	for (ptrdiff_t row = 0; row < (ptrdiff_t)args->rows; row++) {
		const float *in = args->in + row * args->in_stride;
		vec sum = vec_splat(0);

		for (size_t at = 0; at < length; at += LANES)
			sum = vec_fma(vec_load_some(in + at, length - at),
				      vec_load_some(factors + at, length - at), sum);
		args->out[row * args->out_stride] = vec_reduce(TRIGA_REDUCE_SUM, sum);
	}
}

void KERNEL(blend)(const struct blend_args *args)
{
	for (size_t at = 0; at < args->length; at += LANES) {
		size_t count = args->length - at;
		vec sum = vec_load_some(args->in[0] + at, count) * args->weights[0];

		for (unsigned int tap = 1; tap < args->taps; tap++)
			sum = vec_fma(vec_load_some(args->in[tap] + at, count),
				      vec_splat(args->weights[tap]), sum);
		vec_store_some(args->out + at, sum, count);
	}
}
