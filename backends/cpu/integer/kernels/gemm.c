// SPDX-License-Identifier: MIT
/*
 * The product of bytes. A tile's sums are made in registers, and finished from a small buffer,
 * so that one copy of that code serves every tile. A panel fetches the next one, as for floats.
 */
#include "bytes.h"

#define STEP_BYTES ((size_t)GROUP * A_BYTES)

/* How many tiles are finished together. */
#ifndef BAND_TILES
#define BAND_TILES 1
#endif
#define BAND_ROWS ((size_t)BAND_TILES * BYTE_ROWS)

struct tile {
	ivec sums[BAND_ROWS][PANEL_VECTORS];
	const uint8_t *a;
	const int8_t *b;
	const int32_t *offsets;
	uintptr_t fetch;
	size_t fetch_step;
};

#ifndef MULTIPLIES_SQUARES
SIMD_INLINE void multiply_groups(ivec sums[BYTE_ROWS][PANEL_VECTORS], const uint8_t *a,
				 ptrdiff_t a_stride, const int8_t *b, int rows, int vectors)
{
	groups weights[PANEL_VECTORS];

	for_unrolled(int v = 0; v < vectors; v++)
		weights[v] = load_weights(b + (size_t)v * LANES * GROUP);
	for_unrolled(int row = 0; row < rows; row++) {
		groups factor = load_factor(a + row * a_stride);

		for_unrolled(int v = 0; v < vectors; v++)
			sums[row][v] = ivec_dot(sums[row][v], factor, weights[v]);
	}
}

SIMD_INLINE void order_sums(ivec sums[BYTE_ROWS][PANEL_VECTORS], int rows, int vectors)
{
}
#endif

SIMD_INLINE void multiply_tile(const struct byte_gemm_args *args, struct tile *tile, size_t at,
			       int rows, int vectors)
{
	const uint8_t *a = tile->a, *end = a + args->steps * STEP_BYTES;
	ivec sums[BYTE_ROWS][PANEL_VECTORS];
	ptrdiff_t a_stride = args->a_stride;
	size_t fetch_step = tile->fetch_step;
	uintptr_t fetch = tile->fetch;
	const int8_t *b = tile->b;

	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < vectors; v++)
			sums[row][v] = ivec_load(tile->offsets + (size_t)v * LANES);
	}
	order_sums(sums, rows, vectors);
	do {
		__builtin_prefetch((const void *)fetch, 0, 2);
		fetch += fetch_step;
		multiply_groups(sums, a, a_stride, b, rows, vectors);
		a += STEP_BYTES;
		b += (size_t)vectors * LANES * GROUP;
	} while (a != end);
	order_sums(sums, rows, vectors);
	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < vectors; v++)
			tile->sums[at + row][v] = sums[row][v];
	}
	tile->fetch = fetch;
}

static void subtract_zeros(const struct byte_gemm_args *args, struct tile *tile, size_t first_row,
			   size_t rows, size_t column, size_t columns)
{
	for (size_t at = 0; at < columns; at += LANES) {
		uvec zeros = (uvec)ivec_load(args->terms.zeros + column + at);

		for (size_t row = 0; row < rows; row++) {
			ivec *sum = &tile->sums[row][at / LANES];

			*sum = (ivec)((uvec)*sum -
				      zeros * (uint32_t)args->row_sums[first_row + row]);
		}
	}
}

static void store_wide(const struct byte_gemm_args *args, const struct tile *tile, size_t first_row,
		       size_t rows, size_t column, size_t columns)
{
	ptrdiff_t out_stride = args->out_stride, residual_stride = args->residual_stride;
	bool is_real = args->result == RESULT_FLOATS;

	for (size_t at = 0; at < columns; at += LANES, column += LANES) {
		const float *residual = args->residual;
		float *out = (float *)args->out + column;
		vec scales = vec_load(args->terms.scales + column);
		vec biases = vec_load(args->terms.biases + column);

		for (ptrdiff_t row = (ptrdiff_t)first_row; row < (ptrdiff_t)(first_row + rows);
		     row++) {
			ivec sum = tile->sums[row - first_row][at / LANES];
			vec result = is_real ? vec_of(sum) * scales + biases : (vec)sum;

			if (residual)
				result += vec_load_some(residual + row * residual_stride + column,
							columns - at);
			vec_store_some(out + row * out_stride, result, columns - at);
		}
	}
}

SIMD_INLINE void store_bytes(const struct byte_gemm_args *args, const struct tile *tile,
			     size_t first_row, size_t rows, size_t column, size_t columns,
			     int vectors)
{
	store_rows((uint8_t *)args->out + (ptrdiff_t)first_row * args->out_stride + column,
		   args->out_stride, tile->sums, rows, args->terms.scales + column, columns,
		   vectors, args->rounding);
}

/* The next rows from @row on, into the band from @at on. Returns how many those are. */
SIMD_INLINE size_t multiply_rows(const struct byte_gemm_args *args, struct tile *tile, size_t row,
				 size_t at, int vectors)
{
	size_t left = args->rows - row;

	tile->a = args->a + (ptrdiff_t)row * args->a_stride;
	if (left >= BYTE_ROWS - 1) {
		multiply_tile(args, tile, at, BYTE_ROWS, vectors);
		return left < BYTE_ROWS ? left : BYTE_ROWS;
	}
	multiply_tile(args, tile, at, 2, vectors);
	return left < 2 ? left : 2;
}

SIMD_INLINE void multiply_panel(const struct byte_gemm_args *args, struct tile *tile, size_t column,
				size_t columns, int vectors)
{
	for (size_t row = 0, rows; row < args->rows; row += rows) {
		for (rows = 0; rows + BYTE_ROWS <= BAND_ROWS && row + rows < args->rows;)
			rows += multiply_rows(args, tile, row + rows, rows, vectors);
		if (args->row_sums)
			subtract_zeros(args, tile, row, rows, column, columns);
		if (args->result != RESULT_BYTES)
			store_wide(args, tile, row, rows, column, columns);
		else if (BAND_TILES > 1 && vectors == PANEL_VECTORS && columns == PANEL)
			store_bytes(args, tile, row, rows, column, PANEL, vectors);
		else
			store_bytes(args, tile, row, rows, column, columns, vectors);
	}
}

void KERNEL(byte_gemm)(const struct byte_gemm_args *args)
{
	size_t tiles = (args->rows + BYTE_ROWS - 1) / BYTE_ROWS;
	size_t panel_bytes = args->steps * GROUP * PANEL;
	struct tile tile;

	tile.b = args->b;
	tile.fetch_step = (GROUP * PANEL + tiles - 1) / tiles;
	if (tile.fetch_step > CACHE_LINE)
		tile.fetch_step = CACHE_LINE;
	for (size_t column = 0; column < args->columns; column += PANEL, tile.b += panel_bytes) {
		size_t left = args->columns - column, columns = left < PANEL ? left : PANEL;
		size_t vectors = (columns + LANES - 1) / LANES;

		tile.offsets = args->terms.offsets + column;
		tile.fetch = (uintptr_t)(left > PANEL ? tile.b + panel_bytes : args->b_next);
		for_unrolled(int each = 1; each <= PANEL_VECTORS; each++) {
			if (vectors == (size_t)each)
				multiply_panel(args, &tile, column, columns, each);
		}
		if (left <= PANEL)
			break;
	}
}
