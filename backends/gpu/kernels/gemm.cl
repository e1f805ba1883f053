// SPDX-License-Identifier: MIT
/*
 * Matrix products, and convolution as one whose left matrix is read from the windows where they
 * lie. A row is an output pixel, a column an output channel, and the terms run over the taps and
 * then the input channels. Terms and columns come in quads.
 *
 * A thread sums ROWS x QUADS quads in registers, and DOWN x ACROSS threads make a tile. Where
 * tiles are too few to fill the device, a group holds several such slices of threads, which share
 * the terms out and add their sums up at the end. In one stage a slice takes DEPTH quads of
 * terms. If STAGED, these go through one half of shared memory while the next are being fetched.
 */
#include "products.h"

#define SLICE_THREADS (DOWN * ACROSS)
#define SLICES (THREADS / SLICE_THREADS)
#define TILE_ROWS (DOWN * ROWS)
#define TILE_QUADS (ACROSS * QUADS)
#define TILE_SIZE (TILE_ROWS * TILE_QUADS)
/* Four neighbours make a square, so that each read of shared memory serves two of them. */
#define PAIR (STAGED != 0 && DOWN > 1 ? 2 : 1)
#define STAGE_DEPTH (SLICES * DEPTH)
/* Odd, so that neighbouring rows lie in different banks. */
#define LEFT_PITCH (STAGE_DEPTH | 1)
#define LEFT_SIZE (TILE_ROWS * LEFT_PITCH)
#define RIGHT_SIZE (4 * STAGE_DEPTH * TILE_QUADS)
#define STAGES_SIZE (STAGED * 2 * (LEFT_SIZE + RIGHT_SIZE))
#define SUMS_SIZE (SLICES > 1 ? SLICES * TILE_SIZE : 1)
/* What a thread fetches for a stage. */
#define LEFT_LOADS (STAGED != 0 ? (TILE_ROWS * STAGE_DEPTH + THREADS - 1) / THREADS : ROWS)
#define RIGHT_LOADS (STAGED != 0 ? (RIGHT_SIZE + THREADS - 1) / THREADS : QUADS)

/* As words where sums are, since a device may change the bits of a float that is no number. */
#ifdef INTEGER
#define SHARED_TYPE uint4
#define share as_uint4
#define unshare as_float4
#define share_sums(x) (x)
#define unshare_sums(x) (x)
#define TOTAL(i, j) (carried[i][j] + to_sum4(sums[i][j]))
#else
#define SHARED_TYPE fast4
#define share(x) (x)
#define unshare(x) (x)
#ifdef HALF_MATH
#define share_sums(x) to_fast4(storable4(x))
#else
#define share_sums(x) (x)
#endif
#define unshare_sums from_fast4
#define TOTAL(i, j) sums[i][j]
#endif
#define SHARED_SIZE (STAGES_SIZE > SUMS_SIZE ? STAGES_SIZE : SUMS_SIZE)

#include "dialect.h"
#include "gemm.h"

CONSTANT(GEMM_WINDOWED, WINDOWED);
CONSTANT(GEMM_ROWS, ROWS);
CONSTANT(GEMM_QUADS, QUADS);
CONSTANT(GEMM_ACROSS, ACROSS);
CONSTANT(GEMM_DOWN, DOWN);
CONSTANT(GEMM_DEPTH, DEPTH);
CONSTANT(GEMM_STAGED, STAGED);
DECLARE_KERNEL;

#include "ending.h"
#include "operands.h"

/* Where a window begins, or how far into it a quad of terms lies. */
STRUCT(spot) {
	int at;
	int y;
	int x;
};

/* The image, y and x of an output pixel. */
FUNCTION(int4, pixel_of, int row)
{
	int line = row / args.width;
	int image = line / args.height;

	return make_int4(image, line - image * args.height, row - line * args.width, 0);
}

/* Rows past the end repeat the last. */
FUNCTION(spot, window_of, int row, int batch_at)
{
	spot window;

	row = min(row, args.rows - 1);
	window.at = batch_at + args.input_place.x + row * args.input_place.w;
	window.y = 0;
	window.x = 0;
	if (WINDOWED != 0) {
		int4 pixel = CALL(pixel_of, row);

		window.y = pixel.y * args.stride_y - args.pad_y;
		window.x = pixel.z * args.stride_x - args.pad_x;
		window.at = batch_at + locate(args.input_place, pixel.x, window.y, window.x);
	}
	return window;
}

FUNCTION(spot, tap_of, int term)
{
	spot tap;

	tap.at = term;
	tap.y = 0;
	tap.x = 0;
	if (WINDOWED != 0) {
		int index = divide(term, args.by_quads);
		int line = divide(index, args.by_taps_x);

		tap.y = line * args.dilation_y;
		tap.x = (index - line * args.taps_x) * args.dilation_x;
		tap.at = term - index * args.quads + tap.y * args.input_place.z +
			 tap.x * args.input_place.w;
	}
	return tap;
}

FUNCTION(fast4, load_left, spot window, spot tap, float zero, bool wanted)
{
	if (WINDOWED != 0)
		wanted = wanted && to_uint(window.y + tap.y) < to_uint(args.input_height) &&
			 to_uint(window.x + tap.x) < to_uint(args.input_width);
	if (!wanted)
		return to_fast4(ZERO4);
	return to_fast4(load_input(window.at + tap.at, zero));
}

/* Quads past the end repeat the last. */
FUNCTION(strip, strip_of, int quad, int batch_at)
{
	int at = batch_at + args.weights_offset;

	quad = min(quad, (args.columns - 1) >> 2);
	at += quad / GEMM_PANEL_QUADS * args.weights_panel + quad % GEMM_PANEL_QUADS;
	return CALL(open_strip, at, batch_at, quad);
}

/* @index counts single terms. */
FUNCTION(fast4, load_right, strip columns, int index, bool wanted)
{
	if (!wanted)
		return to_fast4(ZERO4);
	return to_fast4(CALL(load_weights, columns, index * args.weights_row, index));
}

/* Where a row begins in the output and in the residual. */
FUNCTION(int2, ends_of, int row, int4 batch_at)
{
	int4 pixel = make_int4(0, 0, row, 0);

	if (WINDOWED != 0)
		pixel = CALL(pixel_of, row);
	return make_int2(batch_at.z + locate(args.output_place, pixel.x, pixel.y, pixel.z),
			 batch_at.w + locate(args.residual_place, pixel.x, pixel.y, pixel.z));
}

/* Quads past the end repeat the last. */
FUNCTION(ending, ending_at, int quad, int group)
{
	return CALL(ending_of, group, min(quad, (args.columns - 1) >> 2));
}

FUNCTION(void, finish_quad, ending end, sum4 sum, int row, int quad, int2 ends)
{
	if (row < args.rows && 4 * quad < args.columns)
		CALL(conclude, end, sum, 4 * quad, ends.x, ends.y);
}

KERNEL
{
	int tiles_across = (args.columns + 4 * TILE_QUADS - 1) / (4 * TILE_QUADS);
	int tiles_down = (args.rows + TILE_ROWS - 1) / TILE_ROWS;
	int first_quad = GROUP % tiles_across * TILE_QUADS;
	int first_row = GROUP / tiles_across % tiles_down * TILE_ROWS;
	int batch = GROUP / tiles_across / tiles_down;
	int inner = batch % args.inner_batches;
	int4 batch_at =
		batch / args.inner_batches * args.outer_strides + inner * args.inner_strides;
	int terms = args.taps_y * args.taps_x * args.quads;
	int across = THREAD / PAIR % ACROSS;
	int down = THREAD / (PAIR * ACROSS) * PAIR % DOWN + THREAD % PAIR;
	int slice = THREAD / SLICE_THREADS;
	/* A thread fetches one quad of terms of several rows, and several terms of one column. */
	int fetched_row = THREAD / STAGE_DEPTH;
	int fetched_depth = THREAD % STAGE_DEPTH;
	int fetched_term = THREAD / TILE_QUADS;
	spot windows[LEFT_LOADS];
	strip columns[QUADS];
	fast4 next_left[LEFT_LOADS];
	fast4 next_right[RIGHT_LOADS];
	float4 sums[ROWS][QUADS];
#ifdef INTEGER
	uint4 carried[ROWS][QUADS];
#endif
	float zero = INPUT_ZERO;
	int buffer_at = 0;

	EACH(i, LEFT_LOADS) {
		int row = STAGED != 0 ? fetched_row + i * (THREADS / STAGE_DEPTH) : down + i * DOWN;

		windows[i] = CALL(window_of, first_row + row, batch_at.x);
	}
	EACH(j, QUADS) {
		int quad = STAGED != 0 ? THREAD % TILE_QUADS : across + j * ACROSS;

		columns[j] = CALL(strip_of, first_quad + quad, batch_at.y);
		EACH(i, ROWS) {
			sums[i][j] = ZERO4;
#ifdef INTEGER
			carried[i][j] = make_uint4(0u);
#endif
		}
	}

	/* A staged loop has a first trip that only fetches. */
	for (int stage = -STAGED * STAGE_DEPTH; stage < terms; stage += STAGE_DEPTH) {
		int next = stage + STAGE_DEPTH;
#ifdef HALF_MATH
		/* Only the few terms of a stage are added up in 16 bits. */
		fast4 partial[ROWS][QUADS];

		EACH(i, ROWS) {
			EACH(j, QUADS)
				partial[i][j] = to_fast4(ZERO4);
		}
#else
#define partial sums
#endif
		if (STAGED != 0) {
			spot tap = CALL(tap_of, next + fetched_depth);

			EACH(i, LEFT_LOADS)
				next_left[i] = CALL(load_left, windows[i], tap, zero,
						    next + fetched_depth < terms);
			EACH(i, RIGHT_LOADS) {
				int index = 4 * next + fetched_term + i * (THREADS / TILE_QUADS);

				next_right[i] =
					CALL(load_right, columns[0], index, index < 4 * terms);
			}
		}
		if (stage >= 0) {
			EACH(step, DEPTH) {
				int depth = slice + step * SLICES;
				bool wanted = STAGE_DEPTH == 1 || stage + depth < terms;
				int left_at = buffer_at + down * LEFT_PITCH + depth;
				int right_at =
					buffer_at + LEFT_SIZE + 4 * depth * TILE_QUADS + across;
				spot tap = CALL(tap_of, stage + depth);
				fast4 left[ROWS];

				EACH(i, ROWS) {
					if (STAGED != 0)
						left[i] =
							unshare(shared_tile[left_at +
									    i * DOWN * LEFT_PITCH]);
					else
						left[i] = CALL(load_left, windows[i], tap, zero,
							       wanted);
				}
				EACH(k, 4) {
					EACH(j, QUADS) {
						int at = right_at + k * TILE_QUADS + j * ACROSS;
						fast4 right;

						if (STAGED != 0)
							right = unshare(shared_tile[at]);
						else
							right = CALL(load_right, columns[j],
								     4 * (stage + depth) + k,
								     wanted);
						EACH(i, ROWS)
							partial[i][j] += left[i].x * right;
					}
					EACH(i, ROWS)
						left[i] = left[i].yzwx;
				}
			}
		}
#ifdef HALF_MATH
		EACH(i, ROWS) {
			EACH(j, QUADS)
				sums[i][j] += from_fast4(partial[i][j]);
		}
#endif
#ifdef INTEGER
		if (next % (SLICES * EXACT_TERMS / 4) == 0) {
			EACH(i, ROWS) {
				EACH(j, QUADS) {
					carried[i][j] = TOTAL(i, j);
					sums[i][j] = ZERO4;
				}
			}
		}
#endif
		if (STAGED != 0) {
			buffer_at = LEFT_SIZE + RIGHT_SIZE - buffer_at;
			EACH(i, LEFT_LOADS) {
				int row = fetched_row + i * (THREADS / STAGE_DEPTH);

				if (TILE_ROWS * STAGE_DEPTH % THREADS == 0 || row < TILE_ROWS)
					shared_tile[buffer_at + row * LEFT_PITCH + fetched_depth] =
						share(next_left[i]);
			}
			EACH(i, RIGHT_LOADS) {
				int at = THREAD + i * THREADS;

				if (RIGHT_SIZE % THREADS == 0 || at < RIGHT_SIZE)
					shared_tile[buffer_at + LEFT_SIZE + at] =
						share(next_right[i]);
			}
			group_barrier();
		}
	}

	if (SLICES == 1) {
		ending endings[QUADS];

		EACH(j, QUADS)
			endings[j] = CALL(ending_at, first_quad + across + j * ACROSS, inner);
		EACH(i, ROWS) {
			int row = first_row + down + i * DOWN;
			int2 ends = CALL(ends_of, row, batch_at);

			EACH(j, QUADS)
				CALL(finish_quad, endings[j], TOTAL(i, j), row,
				     first_quad + across + j * ACROSS, ends);
		}
	} else {
		EACH(i, ROWS) {
			int at = slice * TILE_SIZE + (down + i * DOWN) * TILE_QUADS + across;

			EACH(j, QUADS)
				shared_tile[at + j * ACROSS] = share_sums(TOTAL(i, j));
		}
		group_barrier();
		for (int at = THREAD; at < TILE_SIZE; at += THREADS) {
			int row = first_row + at / TILE_QUADS;
			int quad = first_quad + at % TILE_QUADS;
			sum4 sum = to_sum4(ZERO4);

			EACH(i, SLICES)
				sum += unshare_sums(shared_tile[i * TILE_SIZE + at]);
			CALL(finish_quad, CALL(ending_at, quad, inner), sum, row, quad,
			     CALL(ends_of, row, batch_at));
		}
	}
}
