// SPDX-License-Identifier: MIT
/* The columns of B get scales, and its rows factors, which the columns of A take on. */
#include "balance.h"

/* A column that is smaller still holds little but denormal numbers. */
#define LEAST_SCALE 0x1p-120f

/* Only a weight beyond MOST_SCALE, or an infinite one, would make its row's factor larger. */
#define MOST_FACTOR 0x1p10f

#define SMALL_WEIGHT 0x1p-8f

/* Each sum must be sure of so many terms that are large on both sides. */
#define LEAST_LARGE_TERMS 8

/*
 * A column with a larger share of small weights was designed, as a selection's or a Fourier
 * transform's is. Such sums tend to be exact, or to cancel, so their matrix is never paired.
 */
#define MOST_SMALL_SHARE 0.25f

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
		vec scale = nearest_scale(sums[v] / (float)depth, LEAST_SCALE);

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
 * Balance a vector of columns, now that the rows' @inverse_factors are known. Returns how many
 * small weights each has, but for rows of zeros; infinity if it is out of all bounds.
 */
static vec balance_columns(float *columns, size_t depth, const float *inverse_factors)
{
	vec mean = vec_load(columns + PAIRED_SCALE * PANEL), scale, before = vec_splat(0);
	vec inverse = reciprocal_of_scale(nearest_scale(mean, LEAST_SCALE));
	vec squares = vec_splat(0), own = vec_splat(0);
	float *rows = columns + PAIRED_EXTRAS * PANEL;
	ivec small = { 0 };

	for (size_t k = 0; k < depth; k++) {
		vec weight = vec_load(rows + k * PANEL) * inverse * inverse_factors[k];

		squares += weight * weight;
	}
	scale = nearest_scale(mean * vec_sqrt(squares / (float)depth), LEAST_SCALE);
	inverse = reciprocal_of_scale(scale);
	for (size_t k = 0; k < paired_depth(depth); k += PAIRED_GROUP) {
		for_unrolled(size_t i = 0; i < PAIRED_GROUP; i++) {
			float *row = rows + (k + i) * PANEL;
			vec weight = k + i < depth ?
					     vec_load(row) * inverse * inverse_factors[k + i] :
					     vec_splat(0);

			vec_store(row, weight);
			if (inverse_factors[k + i] != 0)
				small -= vec_abs(weight) < SMALL_WEIGHT;
			if (i == 1)
				own -= before * weight;
			before = weight;
		}
	}
	vec_store(columns + PAIRED_SCALE * PANEL, vec_select(mean == 0, mean, scale));
	vec_store(columns + PAIRED_OWN_TERMS * PANEL, own);
	if (_mm512_cmp_ps_mask(squares, vec_splat(INFINITY), _CMP_NLT_UQ) ||
	    _mm512_cmpeq_ps_mask(scale, vec_splat(MOST_SCALE)))
		return vec_splat(INFINITY);
	return vec_select(scale > LEAST_SCALE, __builtin_convertvector(small, vec), vec_splat(0));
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
	vec small = vec_splat(0);
	float most_small;

	memset(factors, 0, paired_pitch(depth) * sizeof(float));
	for (size_t i = 0; i < count; i++)
		measure_panel(panels + i * panel_stride, depth, factors);
	for (size_t k = 0; k < depth; k += LANES) {
		vec mean = vec_at_most(vec_load(factors + k) / (float)(count * PANEL),
				       vec_splat(MOST_FACTOR));

		vec_store(factors + k,
			  vec_select(mean == 0, mean, nearest_scale(mean, LEAST_SCALE)));
	}
	for (size_t k = 0; k < depth; k += 2UL * PAIRED_GROUP)
		factors[k] = -factors[k];
	invert_factors(factors, depth);
	for (size_t i = 0; i < count; i++) {
		for (size_t column = 0; column < PANEL; column += LANES)
			small = vec_max(small, balance_columns(panels + i * panel_stride + column,
							       depth, factors));
	}
	invert_factors(factors, depth);
	most_small = _mm512_reduce_max_ps(small);
	factors[paired_depth(depth)] = most_small > MOST_SMALL_SHARE * (float)depth ?
					       INFINITY :
					       most_small + LEAST_LARGE_TERMS;
}
