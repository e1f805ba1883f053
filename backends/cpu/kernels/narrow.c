// SPDX-License-Identifier: MIT
/*
 * Products with narrow weights. For few rows the weights are decoded in registers as they stream
 * from memory; for more they are widened into the cache, for the float product.
 *
 * An integer becomes a float by being put into the low bits of a power of two. Its zero point is
 * made in the same way, so their difference is exact.
 */
#include "simd.h"

#define MAX_ROWS 4
#define WORD_BITS 32

/* The powers of two whose lowest bit is worth 1, and 1 / FRACTIONS. */
#define WHOLE_BASE 0x1p23f
#define FRACTIONS 256
#define FRACTION_BASE (WHOLE_BASE / FRACTIONS)

SIMD_INLINE vec load_words(const uint32_t *row, int v)
{
	vec words;

	memcpy(&words, row + (size_t)v * LANES, sizeof(words));
	return words;
}

/* @base plus the low @bits of each word, in units of its lowest bit. */
SIMD_INLINE vec on_base(vec words, unsigned int bits, float base)
{
	return (vec)(((uvec)words & ((1U << bits) - 1)) | (uvec)vec_splat(base));
}

/* The codes of row @index among the rows of @words, in their low bits. */
SIMD_INLINE vec load_codes(const uint32_t *words, unsigned int bits, size_t index, int v)
{
	return vec_shift_right(load_words(words + index * bits / WORD_BITS * PANEL, v),
			       (int)(index * bits % WORD_BITS));
}

SIMD_INLINE vec load_zeros(const struct narrow_panel *panel, size_t block, int v, float base)
{
	vec codes = panel->zeros ? load_codes(panel->zeros, panel->bits, block, v) :
				   (vec)((uvec){ 0 } + panel->zero);

	return on_base(codes, panel->bits, base);
}

SIMD_INLINE vec load_scales(const struct narrow_panel *panel, size_t block, int v)
{
	return vec_load(panel->scales + block * PANEL + (size_t)v * LANES);
}

SIMD_INLINE vec load_real_zeros(const struct narrow_panel *panel, size_t block, int v)
{
	return panel->real_zeros ? vec_load(panel->real_zeros + block * PANEL + (size_t)v * LANES) :
				   vec_splat(0);
}

SIMD_INLINE void load_halves(const struct narrow_panel *panel, size_t row,
			     vec weights[PANEL_VECTORS])
{
	const uint16_t *codes = (const uint16_t *)panel->codes + row * PANEL;

	if (is_bfloat16(panel)) {
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			weights[v] = vec_load_bfloat16(codes + (size_t)v * LANES);
		return;
	}
	for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
		weights[v] = vec_load_float16(codes + (size_t)v * LANES) * load_scales(panel, 0, v);
}

/* Rows from @first to @end of one @block. */
SIMD_INLINE void widen_block(const struct narrow_panel *panel, size_t block, size_t first,
			     size_t end, float *out)
{
	size_t word_rows = (panel->block * panel->bits + WORD_BITS - 1) / WORD_BITS;
	const uint32_t *words = (const uint32_t *)panel->codes + block * word_rows * PANEL;
	vec zeros[PANEL_VECTORS], real_zeros[PANEL_VECTORS], scales[PANEL_VECTORS];

	for_unrolled(int v = 0; v < PANEL_VECTORS; v++) {
		zeros[v] = load_zeros(panel, block, v, WHOLE_BASE);
		real_zeros[v] = load_real_zeros(panel, block, v);
		scales[v] = load_scales(panel, block, v);
	}
	for (size_t row = first; row < end; row++, out += PANEL) {
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++) {
			vec codes = load_codes(words, panel->bits, row, v);
			vec steps = on_base(codes, panel->bits, WHOLE_BASE) - zeros[v];

			vec_store(out + (size_t)v * LANES, (steps - real_zeros[v]) * scales[v]);
		}
	}
}

void KERNEL(widen)(const struct narrow_panel *shared, size_t first, size_t count, float *out)
{
	const struct narrow_panel panel = *shared; /* a copy cannot alias the output */
	size_t block = first / panel.block, start = first % panel.block;

	if (panel.bits == 16) {
		for (size_t row = first; row < first + count; row++, out += PANEL) {
			vec weights[PANEL_VECTORS];

			load_halves(&panel, row, weights);
			for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
				vec_store(out + (size_t)v * LANES, weights[v]);
		}
		return;
	}
	for (; count; block++, start = 0) {
		size_t rows = count < panel.block - start ? count : panel.block - start;

		widen_block(&panel, block, start, start + rows, out);
		out += rows * PANEL;
		count -= rows;
	}
}

SIMD_INLINE void fetch_ahead(const void *row, size_t bytes)
{
	for_unrolled(size_t at = 0; at < bytes; at += CACHE_LINE)
		__builtin_prefetch((const void *)((uintptr_t)row + at + LOOK_AHEAD_BYTES));
}

SIMD_INLINE void clear(vec sums[MAX_ROWS][PANEL_VECTORS], int rows)
{
	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			sums[row][v] = vec_splat(0);
	}
}

SIMD_INLINE void add_products(vec sums[MAX_ROWS][PANEL_VECTORS], const float *const *a, size_t k,
			      const vec weights[PANEL_VECTORS], int rows)
{
	for_unrolled(int row = 0; row < rows; row++) {
		vec factor = vec_splat(a[row][k]);

		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			sums[row][v] = vec_accumulate(sums[row][v], factor, weights[v]);
	}
}

SIMD_INLINE void sum_halves(const struct narrow_panel *panel, const float *const *a,
			    vec totals[MAX_ROWS][PANEL_VECTORS], int rows)
{
	vec sums[MAX_ROWS][PANEL_VECTORS], weights[PANEL_VECTORS];

	clear(sums, rows);
	for (size_t k = 0; k < panel->depth; k++) {
		fetch_ahead((const uint16_t *)panel->codes + k * PANEL, PANEL * sizeof(uint16_t));
		load_halves(panel, k, weights);
		add_products(sums, a, k, weights, rows);
	}
	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			totals[row][v] = sums[row][v];
	}
}

/*
 * Add one @block, whose words start at @codes, and return where they end. The scale waits for the
 * sum, whose weights are fractions so that it is no larger than the sum of the inputs.
 */
SIMD_INLINE const uint32_t *add_block(const struct narrow_panel *panel, size_t block,
				      const uint32_t *codes, const float *const *a,
				      vec totals[MAX_ROWS][PANEL_VECTORS], int rows)
{
	vec sums[MAX_ROWS][PANEL_VECTORS], zeros[PANEL_VECTORS];
	size_t k = block * panel->block, end = k + panel->block;
	size_t per_word = WORD_BITS >> __builtin_ctz(panel->bits);

	clear(sums, rows);
	fetch_ahead(panel->scales + block * PANEL, PANEL * sizeof(float));
	for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
		zeros[v] = load_zeros(panel, block, v, FRACTION_BASE);
	for (; k < end; codes += PANEL) {
		size_t word_end = end - k < per_word ? end : k + per_word;
		vec words[PANEL_VECTORS], weights[PANEL_VECTORS];

		fetch_ahead(codes, PANEL * sizeof(uint32_t));
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			words[v] = load_words(codes, v);
		do {
			for_unrolled(int v = 0; v < PANEL_VECTORS; v++) {
				weights[v] =
					on_base(words[v], panel->bits, FRACTION_BASE) - zeros[v];
				words[v] = vec_shift_right(words[v], (int)panel->bits);
			}
			add_products(sums, a, k, weights, rows);
		} while (++k < word_end);
	}
	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			totals[row][v] = vec_fma(sums[row][v] * load_scales(panel, block, v),
						 vec_splat(FRACTIONS), totals[row][v]);
	}
	return codes;
}

SIMD_INLINE void sum_rows(const struct narrow_panel *shared, const float *const *shared_a,
			  vec totals[MAX_ROWS][PANEL_VECTORS], int rows)
{
	const struct narrow_panel panel = *shared; /* copies cannot alias the output */
	const uint32_t *codes = panel.codes;
	const float *a[MAX_ROWS];

	for_unrolled(int row = 0; row < rows; row++)
		a[row] = shared_a[row];
	if (panel.bits == 16) {
		sum_halves(&panel, a, totals, rows);
		return;
	}
	clear(totals, rows);
	for (size_t block = 0; block * panel.block < panel.depth; block++)
		codes = add_block(&panel, block, codes, a, totals, rows);
}

/* A block's real zero multiplies the sum of the inputs that the block meets. */
static void subtract_real_zeros(const struct narrow_panel *panel, const float *a,
				vec totals[PANEL_VECTORS])
{
	for (size_t block = 0; block * panel->block < panel->depth; block++, a += panel->block) {
		vec sum = vec_splat(0);

		for (size_t k = 0; k < panel->block; k += LANES)
			sum += vec_load_some(a + k, panel->block - k);
		sum = vec_splat(vec_reduce(TRIGA_REDUCE_SUM, sum));
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			totals[v] -= load_real_zeros(panel, block, v) *
				     load_scales(panel, block, v) * sum;
	}
}

void KERNEL(narrow_gemm)(const struct gemm_args *args, const struct narrow_panel *panel)
{
	for (size_t first = 0; first < args->rows; first += MAX_ROWS) {
		size_t rows = args->rows - first < MAX_ROWS ? args->rows - first : MAX_ROWS;
		vec totals[MAX_ROWS][PANEL_VECTORS];
		const float *a[MAX_ROWS];

		/* A row that is lacking is the first once more. */
		for (size_t row = 0; row < MAX_ROWS; row++)
			a[row] = args->a +
				 (ptrdiff_t)(first + (row < rows ? row : 0)) * args->a_stride;
		if (rows == 1)
			sum_rows(panel, a, totals, 1);
		else if (rows == 2 && !FEW_VARIANTS)
			sum_rows(panel, a, totals, 2);
		else
			sum_rows(panel, a, totals, MAX_ROWS);
		for (size_t row = 0; row < rows; row++) {
			if (panel->real_zeros)
				subtract_real_zeros(panel, a[row], totals[row]);
			finish_row(args, first + row, totals[row]);
		}
	}
}
