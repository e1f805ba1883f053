// SPDX-License-Identifier: MIT
/* Winograd's F(2x2, 3x3) in integers, for a set that multiplies 16-bit numbers anyway. */
#include "bytes.h"

#define SIDE BYTE_TILE_SIDE

typedef int16_t words __attribute__((vector_size(sizeof(vec))));
#define WORD_LANES (sizeof(words) / sizeof(int16_t))

SIMD_INLINE void spread_line(words *line, size_t step)
{
	words first = line[0], second = line[step], third = line[2 * step];

	line[0] = first - third;
	line[step] = second + third;
	line[2 * step] = third - second;
	line[3 * step] = second - line[3 * step];
}

/* The last vector overlaps the one before. */
SIMD_INLINE void spread(const uint8_t *const *pixels, size_t channels, bool is_signed, int16_t *to,
			size_t point_stride)
{
	for (size_t next = 0; next < channels; next += WORD_LANES) {
		size_t at = next + WORD_LANES < channels ? next : channels - WORD_LANES;
		words points[BYTE_TILE_POINTS];

		for_unrolled(int i = 0; i < BYTE_TILE_POINTS; i++)
			points[i] = (words)load_words(pixels[i] + at, WORD_LANES, is_signed);
		for_unrolled(int i = 0; i < SIDE; i++)
			spread_line(points + i, SIDE);
		for_unrolled(size_t i = 0; i < SIDE; i++)
			spread_line(points + i * SIDE, 1);
		for_unrolled(int i = 0; i < BYTE_TILE_POINTS; i++)
			memcpy(to + i * point_stride + at, &points[i], sizeof(words));
	}
}

void KERNEL(byte_spread)(const uint8_t *const *pixels, size_t channels, bool is_signed, int16_t *to,
			 size_t point_stride)
{
	if (is_signed)
		spread(pixels, channels, true, to, point_stride);
	else
		spread(pixels, channels, false, to, point_stride);
}

/* Of some @rows of tiles, at one point. Each tile's sums lie together. */
SIMD_INLINE void multiply_tiles(const int16_t *a, size_t channels, const int16_t *b,
				uintptr_t *fetch, size_t fetch_step, ivec *out, int rows)
{
	ivec sums[BYTE_ROWS][PANEL_VECTORS] = { 0 };
	const int16_t *end = a + channels;

	do {
		groups weights[PANEL_VECTORS];

		__builtin_prefetch((const void *)*fetch, 0, 2);
		*fetch += fetch_step;
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			memcpy(&weights[v], b + v * WORD_LANES, sizeof(groups));
		for_unrolled(int row = 0; row < rows; row++) {
			groups factor = load_factor((const uint8_t *)(a + row * channels));

			for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
				sums[row][v] = ivec_dot(sums[row][v], factor, weights[v]);
		}
		a += GROUP;
		b += GROUP * PANEL;
	} while (a != end);
	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			out[row * BYTE_TILE_POINTS * PANEL_VECTORS + v] = sums[row][v];
	}
}

static void multiply_points(const struct byte_winograd_args *shared)
{
	const struct byte_winograd_args args = *shared;
	size_t runs = (args.tiles + BYTE_ROWS - 1) / BYTE_ROWS, size = args.channels * PANEL;
	size_t fetch_step = (GROUP * PANEL * sizeof(int16_t) + runs - 1) / runs;

	for (size_t point = 0; point < BYTE_TILE_POINTS; point++) {
		const int16_t *b = args.weights + point * size;
		uintptr_t fetch = (uintptr_t)(b + size);

		for (size_t tile = 0, rows; tile < args.tiles; tile += rows) {
			const int16_t *a =
				args.spread + point * args.point_stride + tile * args.channels;
			ivec *out = (ivec *)args.sums +
				    (tile * BYTE_TILE_POINTS + point) * PANEL_VECTORS;

			rows = args.tiles - tile >= BYTE_ROWS - 1 ? BYTE_ROWS : 2;
			if (rows == BYTE_ROWS)
				multiply_tiles(a, args.channels, b, &fetch, fetch_step, out,
					       BYTE_ROWS);
			else
				multiply_tiles(a, args.channels, b, &fetch, fetch_step, out, 2);
		}
	}
}

/* The two outputs of a @line of points. Sums wrap round. */
SIMD_INLINE void gather_line(const uvec *line, size_t step, uvec *first, uvec *second)
{
	*first = line[0] + line[step] + line[2 * step];
	*second = line[step] - line[2 * step] - line[3 * step];
}

/* One vector of each of a tile's outputs. The weights were doubled along both axes. */
SIMD_INLINE void gather(const uvec *points, ivec offsets, vec scales, vec steps[][PANEL_VECTORS],
			int v)
{
	uvec lines[2][SIDE], sums[BYTE_TILE_OUTPUTS];

	for_unrolled(int x = 0; x < SIDE; x++)
		gather_line(points + (size_t)x * PANEL_VECTORS + v, (size_t)SIDE * PANEL_VECTORS,
			    &lines[0][x], &lines[1][x]);
	gather_line(lines[0], 1, &sums[0], &sums[1]);
	gather_line(lines[1], 1, &sums[2], &sums[3]);
	for_unrolled(int i = 0; i < BYTE_TILE_OUTPUTS; i++)
		steps[i][v] = vec_of(ivec_add((ivec)sums[i] >> 2, offsets)) * scales;
}

void KERNEL(byte_winograd)(const struct byte_winograd_args *shared)
{
	const struct byte_winograd_args args = *shared;
	const uvec *points = (const uvec *)args.sums;
	uint8_t *const *out = args.outputs;

	multiply_points(shared);
	for (size_t tile = 0; tile < args.tiles; tile++, out += BYTE_TILE_OUTPUTS) {
		vec steps[BYTE_TILE_OUTPUTS][PANEL_VECTORS];

		for_unrolled(int v = 0; v < PANEL_VECTORS; v++) {
			size_t column = args.column + (size_t)v * LANES;

			gather(points + tile * BYTE_TILE_POINTS * PANEL_VECTORS,
			       ivec_load(args.terms.offsets + column),
			       vec_load(args.terms.scales + column), steps, v);
		}
		for_unrolled(int i = 0; i < BYTE_TILE_OUTPUTS; i++) {
			if (out[i])
				store_steps(out[i] + args.column, steps[i], PANEL_VECTORS,
					    args.columns, args.rounding);
		}
	}
}
