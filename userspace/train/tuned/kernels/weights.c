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

void KERNEL(weights_gradient)(const struct weights_block *block)
{
	const struct window *window = block->window;
	float panel[PANEL_PIXELS * PANEL] __attribute__((aligned(64))) = { 0 };
	struct product product = {
		.rows = block->rows.end - block->rows.first,
		.a_row_step = 1,
		.a_depth_step = window->out_channels,
		.b = panel,
		.b_stride = PANEL,
		.out_stride = taps_of(window) * (window->in_channels / window->groups),
	};

	for (size_t pixel = block->pixels.first; pixel < block->pixels.end; pixel += PANEL_PIXELS) {
		product.depth = least(PANEL_PIXELS, block->pixels.end - pixel);
		product.a = block->dy + pixel * window->out_channels + block->rows.first;
		for (size_t first = block->columns.first; first < block->columns.end;
		     first += PANEL) {
			product.columns = least(PANEL, block->columns.end - first);
			product.out = block->out + block->rows.first * product.out_stride + first;
			for (size_t at = 0; at < product.columns;) {
				struct piece piece =
					piece_at(window, first + at, first + product.columns);

				copy_piece(block, piece, pixel, product.depth, panel + at);
				at += piece.length;
			}
			KERNEL(multiply)(&product);
		}
		product.adds = true;
	}
}
