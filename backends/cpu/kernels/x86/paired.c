// SPDX-License-Identifier: MIT
/* The paired product. It walks and fetches as gemm.c does, with a tile one row lower. */
#include <math.h>

#include "../simd.h"
#include "paired_kernels.h"

#define FETCHES_PER_GROUP 3

/* Where the walk down the rows of one panel stands. */
struct walk {
	const float *a;
	const float *panel;
	__mmask16 columns[PANEL_VECTORS];
	const float *bias;
	const float *residual;
	float *out;
	uintptr_t fetch;
	size_t fetch_step;
};

typedef vec tile_sums[PAIRED_TILE_ROWS][PANEL_VECTORS];

/* GCC would hoist the adds of a whole tile, and spill the sums to hold them. */
SIMD_INLINE vec add_pair(vec sum, vec a0, vec a1, vec b0, vec b1)
{
	vec left, right;

	__asm__("vaddps %6, %3, %1; vaddps %5, %4, %2; vfmadd231ps %2, %1, %0"
		: "+v"(sum), "=&v"(left), "=&v"(right)
		: "v"(a0), "v"(a1), "v"(b0), "v"(b1));
	return sum;
}

SIMD_INLINE void add_pairs(tile_sums sums, const float *a, ptrdiff_t pitch, const float *b,
			   int rows, int vectors)
{
	vec b0[PANEL_VECTORS], b1[PANEL_VECTORS];

	for_unrolled(int v = 0; v < vectors; v++) {
		b0[v] = vec_load(b + (size_t)v * LANES);
		b1[v] = vec_load(b + PANEL + (size_t)v * LANES);
	}
	for_unrolled(int row = 0; row < rows; row++) {
		vec a0 = vec_splat(a[row * pitch]), a1 = vec_splat(a[row * pitch + 1]);

		for_unrolled(int v = 0; v < vectors; v++)
			sums[row][v] = add_pair(sums[row][v], a0, a1, b0[v], b1[v]);
	}
}

SIMD_INLINE void add_terms(tile_sums sums, const float *a, ptrdiff_t pitch, const float *b,
			   int rows, int vectors)
{
	vec weights[PANEL_VECTORS];

	for_unrolled(int v = 0; v < vectors; v++)
		weights[v] = vec_load(b + (size_t)v * LANES);
	for_unrolled(int row = 0; row < rows; row++) {
		vec factor = vec_splat(a[row * pitch]);

		for_unrolled(int v = 0; v < vectors; v++)
			sums[row][v] = vec_accumulate(sums[row][v], factor, weights[v]);
	}
}

SIMD_INLINE void fetch_ahead(struct walk *walk, int count)
{
	for_unrolled(int i = 0; i < count; i++, walk->fetch += walk->fetch_step)
		__builtin_prefetch((const void *)walk->fetch, 0, 2);
}

SIMD_INLINE void finish_tile(const struct gemm_args *args, struct walk *walk, tile_sums sums,
			     const float *extras, int rows, int vectors)
{
	const struct epilogue *epilogue = &args->epilogue;
	ptrdiff_t out_stride = args->out_stride;

	for_unrolled(int v = 0; v < vectors; v++) {
		vec scale = vec_load(walk->panel + PAIRED_SCALE * PANEL + (size_t)v * LANES);
		vec bias = _mm512_maskz_loadu_ps(walk->columns[v], walk->bias + (size_t)v * LANES);

		for_unrolled(int row = 0; row < rows; row++)
			sums[row][v] =
				vec_fma(sums[row][v] * extras[row * args->a_stride + PAIRED_SCALE],
					scale, bias);
	}
	if (walk->residual) {
		for_unrolled(int row = 0; row < rows; row++) {
			for_unrolled(int v = 0; v < vectors; v++)
				sums[row][v] += _mm512_maskz_loadu_ps(
					walk->columns[v], walk->residual + (size_t)v * LANES);
			walk->residual += epilogue->residual_stride;
		}
	}
	if (epilogue->clamps) {
		for_unrolled(int row = 0; row < rows; row++) {
			for_unrolled(int v = 0; v < vectors; v++)
				sums[row][v] =
					vec_clamp(sums[row][v], epilogue->low, epilogue->high);
		}
	}
	for_unrolled(int row = 0; row < rows; row++, walk->out += out_stride) {
		for_unrolled(int v = 0; v < vectors; v++)
			_mm512_mask_storeu_ps(walk->out + (size_t)v * LANES, walk->columns[v],
					      sums[row][v]);
	}
}

SIMD_INLINE void multiply_tile(const struct gemm_args *args, struct walk *walk, int rows,
			       int vectors)
{
	const float *a = walk->a, *extras = a + paired_depth(args->depth);
	const float *b = walk->panel + PAIRED_EXTRAS * PANEL;
	ptrdiff_t pitch = args->a_stride;
	float own_terms = 0;
	tile_sums sums;

	if (rows >= PAIRED_TILE_ROWS - 1)
		fetch_tile(args, walk->out, walk->residual, rows, vectors);
	for_unrolled(int row = 0; row < rows; row++) {
		own_terms += extras[row * pitch + PAIRED_OWN_TERMS];
	}
	if (!isnan(own_terms)) {
		for_unrolled(int v = 0; v < vectors; v++) {
			vec own = vec_load(walk->panel + PAIRED_OWN_TERMS * PANEL +
					   (size_t)v * LANES);

			for_unrolled(int row = 0; row < rows; row++)
				sums[row][v] = own + extras[row * pitch + PAIRED_OWN_TERMS];
		}
		do {
			fetch_ahead(walk, FETCHES_PER_GROUP);
			add_pairs(sums, a, pitch, b, rows, vectors);
			add_terms(sums, a + 2, pitch, b + 2 * PANEL, rows, vectors);
			b += PAIRED_GROUP * PANEL;
			a += PAIRED_GROUP;
		} while (a != extras);
	} else {
		for_unrolled(int row = 0; row < rows; row++) {
			for_unrolled(int v = 0; v < vectors; v++)
				sums[row][v] = vec_splat(0);
		}
		do {
			fetch_ahead(walk, FETCHES_PER_GROUP / PAIRED_GROUP);
			add_terms(sums, a, pitch, b, rows, vectors);
			b += PANEL;
		} while (++a != extras);
	}
	finish_tile(args, walk, sums, extras, rows, vectors);
	walk->a += rows * pitch;
}

typedef void (*tiles_fn)(const struct gemm_args *args, struct walk *walk, size_t count);

#define DEFINE_TILES(rows, vectors)                                                             \
	static void tiles_##rows##x##vectors(const struct gemm_args *args, struct walk *shared, \
					     size_t count)                                      \
	{                                                                                       \
		struct walk walk = *shared;                                                     \
		for (; count; count--)                                                          \
			multiply_tile(args, &walk, rows, vectors);                              \
		*shared = walk;                                                                 \
	}

DEFINE_TILES(1, 4)
DEFINE_TILES(2, 4)
DEFINE_TILES(3, 4)
DEFINE_TILES(4, 2)
DEFINE_TILES(4, 4)
DEFINE_TILES(5, 2)
DEFINE_TILES(5, 3)
DEFINE_TILES(5, 4)

/* By rows and vectors, less one. Panels are whole, so a wider tile serves too. */
static const tiles_fn tile_functions[PAIRED_TILE_ROWS][PANEL_VECTORS] = {
	{ tiles_1x4, tiles_1x4, tiles_1x4, tiles_1x4 },
	{ tiles_2x4, tiles_2x4, tiles_2x4, tiles_2x4 },
	{ tiles_3x4, tiles_3x4, tiles_3x4, tiles_3x4 },
	{ tiles_4x2, tiles_4x2, tiles_4x4, tiles_4x4 },
	{ tiles_5x2, tiles_5x2, tiles_5x3, tiles_5x4 },
};

static void multiply(const struct gemm_args *args)
{
	static const float zeros[PANEL];
	size_t tiles = (args->rows + PAIRED_TILE_ROWS - 1) / PAIRED_TILE_ROWS;
	size_t short_rows = args->rows / tiles, tall_tiles = args->rows % tiles;
	size_t fetches = tiles * FETCHES_PER_GROUP;
	size_t fetch_step = (PAIRED_GROUP * PANEL * sizeof(float) + fetches - 1) / fetches;
	const struct epilogue *epilogue = &args->epilogue;
	const float *b = args->b;

	for (size_t column = 0; column < args->columns; column += PANEL, b += args->panel_stride) {
		bool is_last = column + PANEL >= args->columns;
		size_t columns = is_last ? args->columns - column : PANEL;
		size_t vectors = (columns + LANES - 1) / LANES;
		struct walk walk = {
			.a = args->a,
			.panel = b,
			.bias = epilogue->bias ? epilogue->bias + column : zeros,
			.residual = epilogue->residual ? epilogue->residual + column : NULL,
			.out = args->out + column,
			.fetch = (uintptr_t)(is_last ? args->b_next : b + args->panel_stride),
			.fetch_step = fetch_step < CACHE_LINE ? fetch_step : CACHE_LINE,
		};

		for (size_t v = 0; v < PANEL_VECTORS; v++)
			walk.columns[v] = (__mmask16)(UINT64_MAX >> (PANEL - columns) >> v * LANES);
		if (tiles == 1) {
			walk.fetch = (uintptr_t)b + LOOK_AHEAD_BYTES;
			walk.fetch_step = fetch_step;
		}
		if (tall_tiles)
			tile_functions[short_rows][vectors - 1](args, &walk, tall_tiles);
		tile_functions[short_rows - 1][vectors - 1](args, &walk, tiles - tall_tiles);
	}
}

const struct paired_kernels paired_kernels_avx512 = {
	.balance_weights = paired_balance_weights_avx512,
	.balance_rows = paired_balance_rows_avx512,
	.gemm = multiply,
};
