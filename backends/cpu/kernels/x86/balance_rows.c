// SPDX-License-Identifier: MIT
/* Each row of A gets a scale, and the sum of its own terms: NaN if it must not be paired. */
#include "balance.h"

/* The squares of a smaller row may underflow. */
#define LEAST_SCALE 0x1p-60f

#define LARGE_NUMBER 0x1p-3f

/* The lanes that are second in their groups, in every third vector from the first on. */
#define SECOND_LANES UINT64_C(0x492492492492)

/* Rows that are balanced at once. */
#define BATCH 4

/* The sum of the lanes of each of the four @x, again and again. */
SIMD_INLINE vec sums_of_batch(const vec x[BATCH])
{
	vec low = _mm512_unpacklo_ps(x[0], x[1]) + _mm512_unpackhi_ps(x[0], x[1]);
	vec high = _mm512_unpacklo_ps(x[2], x[3]) + _mm512_unpackhi_ps(x[2], x[3]);
	vec sums = _mm512_shuffle_ps(low, high, 0x44) + _mm512_shuffle_ps(low, high, 0xee);

	sums += _mm512_shuffle_f32x4(sums, sums, 0x4e);
	return sums + _mm512_shuffle_f32x4(sums, sums, 0xb1);
}

SIMD_INLINE void gather_vectors(const float *const from[BATCH], ptrdiff_t at, const float *factors,
				float *const to[BATCH], size_t k, size_t count, vec squares[BATCH])
{
	vec factor = vec_load_some(factors + k, count), x[BATCH];

	for_unrolled(int i = 0; i < BATCH; i++)
		x[i] = vec_load_some(from[i] + at, count) * factor;
	for_unrolled(int i = 0; i < BATCH; i++) {
		squares[i] = vec_fma(x[i], x[i], squares[i]);
		vec_store_some(to[i] + k, x[i], count);
	}
}

/* Copy the rows' runs, times their factors, and return the sums of their squares. */
SIMD_INLINE vec gather_batch(const struct gemm_args *args, const float *const from[BATCH],
			     const float *factors, float *const to[BATCH])
{
	size_t k = 0, rest = args->depth % LANES;
	vec squares[BATCH] = { 0 };

	for (size_t segment = 0; segment < args->segments; segment++, k += rest) {
		ptrdiff_t at = args->segment_offsets[segment];

		for (size_t left = args->depth / LANES; left; left--, at += LANES, k += LANES)
			gather_vectors(from, at, factors, to, k, LANES, squares);
		if (rest)
			gather_vectors(from, at, factors, to, k, rest, squares);
	}
	return sums_of_batch(squares);
}

/* Scale gathered rows and fill up their last group. Returns their own terms, and counts @large. */
SIMD_INLINE vec scale_batch(float *const rows[BATCH], size_t depth, vec inverses, vec large[BATCH])
{
	vec own[BATCH] = { 0 }, before[BATCH] = { 0 }, x[BATCH];
	uint64_t seconds = SECOND_LANES;

	for (size_t k = 0; k < paired_depth(depth); k += LANES) {
		size_t left = depth - (k < depth ? k : depth);

		for_unrolled(int i = 0; i < BATCH; i++)
			x[i] = vec_load_some(rows[i] + k, left) * vec_splat(inverses[i]);
		for_unrolled(int i = 0; i < BATCH; i++) {
			vec firsts = (vec)_mm512_alignr_epi32((__m512i)x[i], (__m512i)before[i],
							      LANES - 1);

			own[i] = _mm512_mask3_fnmadd_ps(x[i], firsts, own[i], (__mmask16)seconds);
			large[i] = _mm512_mask_add_ps(large[i],
						      _mm512_cmple_ps_mask(vec_splat(LARGE_NUMBER),
									   vec_abs(x[i])),
						      large[i], vec_splat(1));
			before[i] = x[i];
			vec_store(rows[i] + k, x[i]);
		}
		seconds = seconds >> LANES | (seconds & UINT16_MAX) << 2 * LANES;
	}
	return sums_of_batch(own);
}

static bool is_zero(const float *row, size_t depth)
{
	for (size_t k = 0; k < depth; k += LANES) {
		if (_mm512_cmpneq_ps_mask(vec_load_some(row + k, depth - k), vec_splat(0)))
			return false;
	}
	return true;
}

/* A row of zeros gives exact zeros by its scale, and need not keep its tile from pairs. */
SIMD_INLINE void finish_batch(float *const rows[BATCH], size_t depth, vec squares, float needed)
{
	vec sizes = vec_sqrt(squares * (1 / (float)depth)), large[BATCH] = { 0 };
	vec scales = nearest_scale(sizes, LEAST_SCALE);
	vec own = scale_batch(rows, depth, reciprocal_of_scale(scales), large);
	ivec pairs = (sizes >= LEAST_SCALE) & (sizes <= MOST_SCALE) &
		     (sums_of_batch(large) >= needed);

	own = vec_select(pairs, own, vec_splat(NAN));
	for_unrolled(int i = 0; i < BATCH; i++) {
		float *extras = rows[i] + paired_depth(depth);

		extras[PAIRED_SCALE] = scales[i];
		extras[PAIRED_OWN_TERMS] = own[i];
		if (sizes[i] == 0 && needed < INFINITY && is_zero(rows[i], depth))
			memset(extras, 0, PAIRED_EXTRAS * sizeof(float));
	}
}

/* A batch that lacks rows takes the last one again. */
void paired_balance_rows_avx512(const struct gemm_args *shared, const float *factors, float *rows)
{
	const struct gemm_args args = *shared; /* a copy cannot alias the output */
	size_t depth = args.segments * args.depth, pitch = paired_pitch(depth);
	size_t line_left = args.line_rows - args.line_start;
	const float *a = args.a;

	for (size_t row = 0; row < args.rows; row += BATCH) {
		const float *from[BATCH];
		float *to[BATCH];

		for_unrolled(size_t i = 0; i < BATCH; i++) {
			from[i] = a;
			to[i] = rows;
			if (row + i + 1 >= args.rows)
				continue;
			rows += pitch;
			a += args.a_stride;
			if (!--line_left) {
				a += args.line_gap;
				line_left = args.line_rows;
			}
		}
		finish_batch(to, depth, gather_batch(&args, from, factors, to),
			     factors[paired_depth(depth)]);
	}
}
