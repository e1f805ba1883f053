// SPDX-License-Identifier: MIT
/*
 * Depthwise convolution. A thread makes four channels of PIXELS neighbours in a row. Where the
 * window's width TAPS and its stride STEP are constants, the neighbours share their loads; with
 * TAPS of 0 the window is any, and PIXELS is 1. An integer one has at most EXACT_TERMS taps.
 */
#include "products.h"

#include "dialect.h"
#include "depthwise.h"

CONSTANT(DEPTHWISE_PIXELS, PIXELS);
CONSTANT(DEPTHWISE_TAPS, TAPS);
CONSTANT(DEPTHWISE_STEP, STEP);
DECLARE_KERNEL;

#include "ending.h"
#include "operands.h"

#define SPAN ((PIXELS - 1) * STEP + TAPS)

/* The input's row begins at @row_at; outside it are zeros. */
FUNCTION(float4, load_pixel, int row_at, int x, float zero)
{
	if (x < 0 || x >= args.input_width)
		return ZERO4;
	return load_input(row_at + x * args.input_place.w, zero);
}

KERNEL
{
	int blocks = (args.width + PIXELS - 1) / PIXELS;
	int item = ITEM;
	int quad = item % args.quads;
	int first_x = item / args.quads % blocks * PIXELS;
	int line = item / args.quads / blocks;
	int y = line % args.height;
	int image = line / args.height;
	int left = first_x * args.stride_x - args.pad_x;
	strip columns = CALL(open_strip, args.weights_offset + quad, 0, quad);
	float zero = INPUT_ZERO;
	float4 sums[PIXELS];
	float4 pixels[SPAN + 1];
	ending end;

	if (line >= args.rows / args.width)
		return;
	EACH(i, PIXELS)
		sums[i] = ZERO4;
	for (int tap_y = 0; tap_y < args.taps_y; tap_y++) {
		int input_y = y * args.stride_y - args.pad_y + tap_y * args.dilation_y;
		int row_at = locate(args.input_place, image, input_y, 0) + quad;
		int weights_at = tap_y * args.taps_x * args.quads;

		if (input_y < 0 || input_y >= args.input_height)
			continue;
		for (int tap = 0; TAPS == 0 && tap < args.taps_x; tap++)
			sums[0] += CALL(load_pixel, row_at, left + tap * args.dilation_x, zero) *
				   CALL(load_weights, columns, weights_at + tap * args.quads, 0);
		EACH(i, SPAN)
			pixels[i] = CALL(load_pixel, row_at, left + i, zero);
		EACH(tap, TAPS) {
			float4 weight =
				CALL(load_weights, columns, weights_at + tap * args.quads, 0);

			EACH(i, PIXELS)
				sums[i] += pixels[i * STEP + tap] * weight;
		}
	}
	end = CALL(ending_of, 0, quad);
	EACH(i, PIXELS) {
		if (first_x + i < args.width)
			CALL(conclude, end, to_sum4(sums[i]), 4 * quad,
			     locate(args.output_place, image, y, first_x + i),
			     locate(args.residual_place, image, y, first_x + i));
	}
}
