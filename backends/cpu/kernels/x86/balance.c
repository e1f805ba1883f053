// SPDX-License-Identifier: MIT
/* Brings the operands of the paired product to size. Powers of two change no digit. */
#include <math.h>

#include "../simd.h"
#include "paired_kernels.h"

#define EXPONENT_MASK 0x7f800000
#define ONE_BITS 0x3f800000

/* Scales stay within these, so that the product of two is a normal float. */
#define LEAST_SCALE 0x1p-60f
#define MOST_SCALE 0x1p60f

/* Only a weight beyond that, or an infinite one, would make its row's factor larger. */
#define MOST_FACTOR 0x1p10f

/*
 * A weight of zero must keep its input out of the sum, but in a pair it lets that input's rounding
 * error in. So weights are paired only if this share of them is not small.
 */
#define LEAST_DENSITY 0.75f
#define SMALL_WEIGHT 0x1p-6f

/* The lanes that are second in their groups, in every third vector from the first on. */
#define SECOND_LANES UINT64_C(0x492492492492)

/* Rows of A that are balanced at once. */
#define BATCH 4

_Static_assert(LANES == PAIRED_LANES, "a row's pitch is not whole vectors");

/* Within a factor of 1.5, and within the limits. */
SIMD_INLINE vec nearest_scale(vec size)
{
	vec bounded =
		vec_clamp(vec_select(size == size, size, vec_splat(1)), LEAST_SCALE, MOST_SCALE);

	return (vec)(((ivec)bounded + (1 << 22)) & EXPONENT_MASK);
}

SIMD_INLINE vec reciprocal_of_scale(vec scale)
{
	return (vec)(2 * ONE_BITS - (ivec)scale);
}

/* Leave each column's mean size as its scale, and add to @sizes what its rows have at that. */
static void measure_panel(float *panel, size_t depth, float *sizes)
{
	const float *rows = panel + PAIRED_EXTRAS * PANEL;
	vec sums[PANEL_VECTORS] = { 0 }, inverses[PANEL_VECTORS];

	for (size_t k = 0; k < depth; k++) {
		for_unrolled(size_t v = 0; v < PANEL_VECTORS; v++)
			sums[v] += vec_abs(vec_load(rows + k * PANEL + v * LANES));
	}
	for (size_t v = 0; v < PANEL_VECTORS; v++) {
		vec scale = nearest_scale(sums[v] / (float)depth);

		inverses[v] = reciprocal_of_scale(scale);
		vec_store(panel + PAIRED_SCALE * PANEL + v * LANES,
			  vec_select(sums[v] == 0, sums[v], scale));
	}
	for (size_t k = 0; k < depth; k++) {
		vec size = vec_splat(0);

		for_unrolled(size_t v = 0; v < PANEL_VECTORS; v++)
			size = vec_fma(vec_abs(vec_load(rows + k * PANEL + v * LANES)), inverses[v],
				       size);
		sizes[k] += _mm512_reduce_add_ps(size);
	}
}

/*
 * Balance a vector of columns, now that the rows' @inverse_factors are known. Returns by how many
 * weights each is dense enough, or NaN if it is out of all bounds.
 */
static vec balance_columns(float *columns, size_t depth, const float *inverse_factors)
{
	vec mean = vec_load(columns + PAIRED_SCALE * PANEL), scale, before = vec_splat(0);
	vec inverse = reciprocal_of_scale(nearest_scale(mean));
	vec squares = vec_splat(0), own = vec_splat(0);
	float *rows = columns + PAIRED_EXTRAS * PANEL;
	ivec large = { 0 };

	for (size_t k = 0; k < depth; k++) {
		vec weight = vec_load(rows + k * PANEL) * inverse * inverse_factors[k];

		squares += weight * weight;
	}
	scale = nearest_scale(mean * vec_sqrt(squares / (float)depth));
	inverse = reciprocal_of_scale(scale);
	for (size_t k = 0; k < paired_depth(depth); k += PAIRED_GROUP) {
		for_unrolled(size_t i = 0; i < PAIRED_GROUP; i++) {
			float *row = rows + (k + i) * PANEL;
			vec weight = k + i < depth ?
					     vec_load(row) * inverse * inverse_factors[k + i] :
					     vec_splat(0);

			vec_store(row, weight);
			large -= vec_abs(weight) >= SMALL_WEIGHT;
			if (i == 1)
				own -= before * weight;
			before = weight;
		}
	}
	vec_store(columns + PAIRED_SCALE * PANEL, vec_select(mean == 0, mean, scale));
	vec_store(columns + PAIRED_OWN_TERMS * PANEL, own);
	return vec_select(
		mean == 0, mean,
		vec_select((squares < INFINITY) & (scale < MOST_SCALE),
			   __builtin_convertvector(large, vec) - LEAST_DENSITY * (float)depth,
			   vec_splat(NAN)));
}

/* A row of zeros has the factor 0, and keeps it. */
static void invert_factors(float *factors, size_t depth)
{
	for (size_t k = 0; k < depth; k += LANES) {
		vec factor = vec_load(factors + k);

		vec_store(factors + k, vec_select(factor == 0, factor, 1 / factor));
	}
}

/*
 * Every other pair has one factor negated. Rows or columns that are all of one sign would else
 * make their own terms add up to far more than the result.
 */
void paired_balance_weights_avx512(float *panels, size_t count, size_t panel_stride, size_t depth,
				   float *factors)
{
	vec surplus = vec_splat(0);

	memset(factors, 0, paired_pitch(depth) * sizeof(float));
	for (size_t i = 0; i < count; i++)
		measure_panel(panels + i * panel_stride, depth, factors);
	for (size_t k = 0; k < depth; k += LANES) {
		vec mean = vec_at_most(vec_load(factors + k) / (float)(count * PANEL),
				       vec_splat(MOST_FACTOR));

		vec_store(factors + k, vec_select(mean == 0, mean, nearest_scale(mean)));
	}
	for (size_t k = 0; k < depth; k += 2UL * PAIRED_GROUP)
		factors[k] = -factors[k];
	invert_factors(factors, depth);
	for (size_t i = 0; i < count; i++) {
		for (size_t column = 0; column < PANEL; column += LANES)
			surplus +=
				balance_columns(panels + i * panel_stride + column, depth, factors);
	}
	invert_factors(factors, depth);
	factors[paired_depth(depth) + PAIRED_OWN_TERMS] = _mm512_reduce_add_ps(surplus) >= 0 ? 0 :
											       NAN;
}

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

/* Scale gathered rows, fill up their last group, and return their own terms. */
SIMD_INLINE vec scale_batch(float *const rows[BATCH], size_t depth, vec inverses)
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
			before[i] = x[i];
			vec_store(rows[i] + k, x[i]);
		}
		seconds = seconds >> LANES | (seconds & UINT16_MAX) << 2 * LANES;
	}
	return sums_of_batch(own);
}

/* A row of zeros gives exact zeros. Any other that has no usual size must not be paired. */
static void mark_unusual_row(float *row, size_t depth)
{
	__mmask16 nonzero = 0;

	for (size_t k = 0; k < depth; k += LANES)
		nonzero |= _mm512_cmpneq_ps_mask(vec_load_some(row + k, depth - k), vec_splat(0));
	if (nonzero)
		row[paired_depth(depth) + PAIRED_OWN_TERMS] = NAN;
	else
		row[paired_depth(depth) + PAIRED_SCALE] = 0;
}

SIMD_INLINE void finish_batch(float *const rows[BATCH], size_t depth, vec squares, float verdict)
{
	vec sizes = vec_sqrt(squares * (1 / (float)depth)), scales = nearest_scale(sizes);
	vec own = scale_batch(rows, depth, reciprocal_of_scale(scales)) + verdict;
	ivec usual = (sizes >= LEAST_SCALE) & (sizes <= MOST_SCALE);

	for_unrolled(int i = 0; i < BATCH; i++) {
		rows[i][paired_depth(depth) + PAIRED_SCALE] = scales[i];
		rows[i][paired_depth(depth) + PAIRED_OWN_TERMS] = own[i];
		if (!usual[i])
			mark_unusual_row(rows[i], depth);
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
			     factors[paired_depth(depth) + PAIRED_OWN_TERMS]);
	}
}
