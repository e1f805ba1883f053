// SPDX-License-Identifier: MIT
/* A matrix product, of which one tile at a time stays in registers. */
#include "simd.h"

/* Left to choose the instruction's form, GCC moves a full tile's sums between registers. */
SIMD_INLINE vec accumulate(vec sum, vec a, vec b)
{
#if LANES >= 8
	__asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
	return sum;
#else
	return vec_fma(a, b, sum);
#endif
}

SIMD_INLINE void multiply_tile(const struct product *panel, size_t first, int rows, int vectors)
{
	const float *a = panel->a + first * panel->a_row_step, *b = panel->b;
	size_t last_lanes = panel->columns - (size_t)(vectors - 1) * LANES;
	float *out = panel->out + first * panel->out_stride;
	vec sums[TILE_ROWS][PANEL_VECTORS];

	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < vectors; v++) {
			sums[row][v] = vec_splat(0);
			__builtin_prefetch(out + row * panel->out_stride + v * LANES, 1);
		}
	}
	for (size_t k = 0; k < panel->depth; k++) {
		const float *factors = a + k * panel->a_depth_step;
		vec columns[PANEL_VECTORS];

		for_unrolled(int v = 0; v < vectors; v++)
			columns[v] = vec_load(b + k * panel->b_stride + v * LANES, LANES);
		for_unrolled(int row = 0; row < rows; row++) {
			vec factor = vec_splat(factors[row * panel->a_row_step]);

			for_unrolled(int v = 0; v < vectors; v++)
				sums[row][v] = accumulate(sums[row][v], factor, columns[v]);
		}
	}
	for_unrolled(int row = 0; row < rows; row++, out += panel->out_stride) {
		for_unrolled(int v = 0; v < vectors; v++) {
			size_t lanes = v == vectors - 1 ? last_lanes : LANES;

			if (panel->adds)
				sums[row][v] += vec_load(out + v * LANES, lanes);
			vec_store(out + v * LANES, sums[row][v], lanes);
		}
	}
}

SIMD_INLINE void multiply_panel(const struct product *panel, int vectors)
{
	size_t row = 0;

	/* Two tiles of four are faster than one of six and two of one. */
	for (; row + TILE_ROWS <= panel->rows && panel->rows - row != 8; row += TILE_ROWS)
		multiply_tile(panel, row, TILE_ROWS, vectors);
	for (; row + 4 <= panel->rows; row += 4)
		multiply_tile(panel, row, 4, vectors);
	for (; row < panel->rows; row++)
		multiply_tile(panel, row, 1, vectors);
}

void KERNEL(multiply)(const struct product *product)
{
	struct product panel = *product;

	for (size_t first = 0; first < product->columns; first += PANEL) {
		panel.columns = least(PANEL, product->columns - first);
		panel.b = product->b + first;
		panel.out = product->out + first;
		for_unrolled(int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
			if (divide_up(panel.columns, LANES) == vectors)
				multiply_panel(&panel, vectors);
		}
	}
}
