// SPDX-License-Identifier: MIT
/* Resizing along two axes, by a table of taps. */
#define ARGS resize_args
#define BUFFERS(X)                       \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, real, source)         \
	X(READ, 1, real4, source_quads)  \
	X(READ, 2, uint2, taps)

#include "dialect.h"
#include "resize.h"

CONSTANT(RESIZE_TAPS, TAPS);
CONSTANT(RESIZE_QUADS, IN_QUADS);
DECLARE_KERNEL;

#include "walk.h"

FUNCTION(float4, weigh, uint2 outer, uint2 inner, int at)
{
	float4 x;

	/* An unused tap must not turn an infinity into NaN. */
	if (TAPS > 1 && (outer.y == 0u || inner.y == 0u))
		return ZERO4;
	at += to_int(outer.x + inner.x);
	x = IN_QUADS != 0 ? load4(source_quads, at >> 2) : make_float4(load(source, at));
	return TAPS == 1 ? x : x * (as_float(outer.y) * as_float(inner.y));
}

KERNEL
{
	float4 sum = ZERO4;
	uint2 inner[TAPS];
	int4 at;

	if (ITEM >= args.items)
		return;
	at = args.offsets + CALL(offsets_of, ITEM, 0, args.rank);
	EACH(j, TAPS)
		inner[j] = taps[at.w + j];
	EACH(i, TAPS) {
		uint2 outer = taps[at.z + i];

		EACH(j, TAPS)
			sum += CALL(weigh, outer, inner[j], at.y);
	}
	if (IN_QUADS != 0)
		store4(result_quads, at.x >> 2, sum);
	else
		store(result, at.x, sum.x);
}
