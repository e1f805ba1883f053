// SPDX-License-Identifier: MIT
/*
 * The gradient of a convolution's weights: dy transposed, times the matrix that has a window of x
 * in each row. A panel of that matrix is copied for a few pixels at a time, and stays in the first
 * cache while tiles of the result go by. dy is read where it lies.
 */
#include "simd.h"

#define PANEL_PIXELS 96

/* A stretch of a window's row that is one run in x. Offsets count floats. */
struct piece {
	int64_t tap_row, offset, length;
};

static struct piece piece_at(const struct window *window, int64_t column, int64_t end)
{
	int64_t depth = window->in_channels / window->groups, row = window->width.kernel * depth;
	int64_t tap_step = window->width.dilation * window->in_channels, at = column % row;
	int64_t run = tap_step == depth ? row : depth;

	return (struct piece){ column / row, at / depth * tap_step + at % depth,
			       least(run - at % run, end - column) };
}

SIMD_INLINE void copy_floats(float *to, const float *from, size_t count)
{
	size_t at = 0;

	if (count == PANEL) {
		for_unrolled(; at < PANEL; at += LANES)
			vec_store(to + at, vec_load(from + at, LANES), LANES);
		return;
	}
	for_unrolled(int v = 1; v < PANEL_VECTORS; v++) {
		if (at + LANES > count)
			break;
		vec_store(to + at, vec_load(from + at, LANES), LANES);
		at += LANES;
	}
	if (count % LANES)
		vec_store(to + at, vec_load(from + at, count % LANES), count % LANES);
}

/* The piece of @count pixels, from a @line of @floats. All outside of that is zero. */
SIMD_INLINE void copy_line(float *to, const float *line, int64_t floats, int64_t start,
			   int64_t step, int64_t length, int64_t count)
{
	static const float zeros[PANEL];

	for (; count; count--, to += PANEL, start += step) {
		int64_t first = most(start, 0), inside = least(start + length, floats) - first;

		if (inside == length) {
			copy_floats(to, line + start, length);
			continue;
		}
		copy_floats(to, zeros, length);
		if (inside > 0)
			copy_floats(to + first - start, line + first, inside);
	}
}

static void copy_piece(const struct weights_block *block, struct piece piece, int64_t pixel,
		       int64_t count, float *to)
{
	const struct extent *height = &block->window->height, *width = &block->window->width;
	int64_t channels = block->window->in_channels, floats = width->in * channels;
	int64_t x = pixel % width->out, y = pixel / width->out % height->out;
	int64_t image = pixel / width->out / height->out;

	while (count) {
		int64_t row = extent_at(height, y, piece.tap_row),
			some = least(count, width->out - x);
		bool inside = row >= 0 && row < height->in;

		copy_line(to, block->x + (inside ? (image * height->in + row) * floats : 0),
			  inside ? floats : 0, extent_at(width, x, 0) * channels + piece.offset,
			  width->stride * channels, piece.length, some);
		to += some * PANEL;
		count -= some;
		x = 0;
		if (++y == height->out) {
			y = 0;
			image++;
		}
	}
}

struct tile {
	const float *dy, *panel;
	float *out;
	size_t dy_stride, out_stride, pixels, columns;
	bool adds;
};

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

SIMD_INLINE void multiply_tile(const struct tile *tile, size_t first, int rows, int vectors)
{
	const float *dy = tile->dy + first, *panel = tile->panel;
	size_t last_lanes = tile->columns - (size_t)(vectors - 1) * LANES;
	float *out = tile->out + first * tile->out_stride;
	vec sums[TILE_ROWS][PANEL_VECTORS];

	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < vectors; v++) {
			sums[row][v] = vec_splat(0);
			__builtin_prefetch(out + row * tile->out_stride + v * LANES, 1);
		}
	}
	for (size_t pixel = 0; pixel < tile->pixels; pixel++, panel += PANEL) {
		const float *factors = dy + pixel * tile->dy_stride;
		vec x[PANEL_VECTORS];

		for_unrolled(int v = 0; v < vectors; v++)
			x[v] = vec_load(panel + v * LANES, LANES);
		for_unrolled(int row = 0; row < rows; row++) {
			for_unrolled(int v = 0; v < vectors; v++)
				sums[row][v] =
					accumulate(sums[row][v], vec_splat(factors[row]), x[v]);
		}
	}
	for_unrolled(int row = 0; row < rows; row++, out += tile->out_stride) {
		for_unrolled(int v = 0; v < vectors; v++) {
			size_t lanes = v == vectors - 1 ? last_lanes : LANES;

			if (tile->adds)
				sums[row][v] += vec_load(out + v * LANES, lanes);
			vec_store(out + v * LANES, sums[row][v], lanes);
		}
	}
}

SIMD_INLINE void multiply_rows(struct tile tile, struct slice rows, int vectors)
{
	size_t row = rows.first;

	/* Two tiles of four are faster than one of six and one of two. */
	for (; row + TILE_ROWS <= rows.end && rows.end - row != 8; row += TILE_ROWS)
		multiply_tile(&tile, row, TILE_ROWS, vectors);
	for (; row + 4 <= rows.end; row += 4)
		multiply_tile(&tile, row, 4, vectors);
	for (; row < rows.end; row++)
		multiply_tile(&tile, row, 1, vectors);
}

static __attribute__((noinline)) void multiply_panel(const struct tile *tile, struct slice rows)
{
	for_unrolled(int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
		if ((tile->columns + LANES - 1) / LANES == (size_t)vectors)
			multiply_rows(*tile, rows, vectors);
	}
}

void KERNEL(weights_gradient)(const struct weights_block *block)
{
	const struct window *window = block->window;
	float panel[PANEL_PIXELS * PANEL] __attribute__((aligned(64))) = { 0 };
	struct tile tile = {
		.panel = panel,
		.dy_stride = window->out_channels,
		.out_stride = taps_of(window) * (window->in_channels / window->groups),
	};

	for (size_t pixel = block->pixels.first; pixel < block->pixels.end; pixel += PANEL_PIXELS) {
		tile.pixels = least(PANEL_PIXELS, block->pixels.end - pixel);
		tile.dy = block->dy + pixel * tile.dy_stride;
		for (size_t first = block->columns.first; first < block->columns.end;
		     first += PANEL) {
			tile.columns = least(PANEL, block->columns.end - first);
			tile.out = block->out + first;
			for (size_t at = 0; at < tile.columns;) {
				struct piece piece =
					piece_at(window, first + at, first + tile.columns);

				copy_piece(block, piece, pixel, tile.pixels, panel + at);
				at += piece.length;
			}
			multiply_panel(&tile, block->rows);
		}
		tile.adds = true;
	}
}
