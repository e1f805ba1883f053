// SPDX-License-Identifier: MIT
/*
 * The transforms of Winograd's F(4x4, 3x3) at the points 0, 1, -1, 2, -2 and infinity (Lavin and
 * Gray, 2016). A thread takes four channels of one tile. Between the two transforms, tensors are
 * dense [points, tiles, channels]: the arguments' rows are the tiles, and their quads the channels.
 */
#define ARGS window_args
#define BUFFERS(X)                       \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, real4, source)        \
	X(READ, 3, real4, bias)          \
	X(READ, 4, real, residual)       \
	X(READ, 4, real4, residual_quads)

#include "dialect.h"
#include "winograd.h"

CONSTANT(WINOGRAD_OUTWARD, OUTWARD);
DECLARE_KERNEL;

#include "epilogue.h"

/* A row or a column of a patch. */
STRUCT(line) {
	float4 at[WINOGRAD_PATCH];
};

INLINE line inward(line pixels)
{
	float4 near_even = pixels.at[4] - 4.0f * pixels.at[2];
	float4 near_odd = pixels.at[3] - 4.0f * pixels.at[1];
	float4 far_even = pixels.at[4] - pixels.at[2];
	float4 far_odd = pixels.at[3] - pixels.at[1];
	line points;

	points.at[0] = far_even + 4.0f * (pixels.at[0] - pixels.at[2]);
	points.at[1] = near_even + near_odd;
	points.at[2] = near_even - near_odd;
	points.at[3] = far_even + 2.0f * far_odd;
	points.at[4] = far_even - 2.0f * far_odd;
	points.at[5] = pixels.at[5] - pixels.at[3] - 4.0f * far_odd;
	return points;
}

INLINE line outward(line points)
{
	float4 near_even = points.at[1] + points.at[2];
	float4 near_odd = points.at[1] - points.at[2];
	float4 far_even = points.at[3] + points.at[4];
	float4 far_odd = points.at[3] - points.at[4];
	line pixels = points;

	pixels.at[0] = points.at[0] + near_even + far_even;
	pixels.at[1] = near_odd + 2.0f * far_odd;
	pixels.at[2] = near_even + 4.0f * far_even;
	pixels.at[3] = points.at[5] + near_odd + 8.0f * far_odd;
	return pixels;
}

FUNCTION(float4, load_pixel, int image, int y, int x, int quad)
{
	if (y < 0 || y >= args.input_height || x < 0 || x >= args.input_width)
		return ZERO4;
	return load4(source, locate(args.input_place, image, y, x) + quad);
}

KERNEL
{
	int tiles_across = (args.width + WINOGRAD_TILE - 1) / WINOGRAD_TILE;
	int tiles_down = (args.height + WINOGRAD_TILE - 1) / WINOGRAD_TILE;
	int plane = args.rows * args.quads;
	int item = ITEM;
	int quad = item % args.quads;
	int tile = item / args.quads;
	int left = tile % tiles_across * WINOGRAD_TILE;
	int top = tile / tiles_across % tiles_down * WINOGRAD_TILE;
	int image = tile / tiles_across / tiles_down;
	line rows[WINOGRAD_PATCH];
	line column;
	float4 offsets;

	if (item >= plane)
		return;
	offsets = CALL(load_bias, quad);
	EACH(y, WINOGRAD_PATCH) {
		EACH(x, WINOGRAD_PATCH) {
			if (OUTWARD != 0)
				rows[y].at[x] =
					load4(source, (y * WINOGRAD_PATCH + x) * plane + item);
			else
				rows[y].at[x] = CALL(load_pixel, image, top + y - args.pad_y,
						     left + x - args.pad_x, quad);
		}
		if (OUTWARD != 0)
			rows[y] = outward(rows[y]);
		else
			rows[y] = inward(rows[y]);
	}
	EACH(x, OUTWARD != 0 ? WINOGRAD_TILE : WINOGRAD_PATCH) {
		EACH(y, WINOGRAD_PATCH)
			column.at[y] = rows[y].at[x];
		if (OUTWARD == 0) {
			column = inward(column);
			EACH(y, WINOGRAD_PATCH)
				store4(result_quads, (y * WINOGRAD_PATCH + x) * plane + item,
				       column.at[y]);
		} else {
			column = outward(column);
			EACH(y, WINOGRAD_TILE) {
				if (top + y < args.height && left + x < args.width)
					CALL(finish, column.at[y] + offsets, 4 * quad,
					     locate(args.output_place, image, top + y, left + x),
					     locate(args.residual_place, image, top + y, left + x));
			}
		}
	}
}
