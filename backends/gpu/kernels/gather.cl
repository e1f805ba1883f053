// SPDX-License-Identifier: MIT
/* Gather in all modes. An index out of range gives zeros here, and bounds.cl reports it. */
#define ARGS gather_args
#define BUFFERS(X)                       \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, int, indices)         \
	X(READ, 2, uint, codes)          \
	X(READ, 2, real, source)         \
	X(READ, 2, real4, source_quads)

#include "dialect.h"
#include "gather.h"

CONSTANT(GATHER_QUADS, IN_QUADS);
CONSTANT(GATHER_BITS, BITS);
DECLARE_KERNEL;

#include "codes.h"
#include "indices.h"
#include "walk.h"

FUNCTION(float4, fetch, int at)
{
	if (BITS == 0)
		return IN_QUADS != 0 ? load4(source_quads, at >> 2) : make_float4(load(source, at));
	if (IN_QUADS != 0)
		return CALL(load_codes, at >> 2) + args.lowest;
	return make_float4(CALL(load_code, at) + args.lowest);
}

KERNEL
{
	bool valid = true;
	float4 x = ZERO4;
	int4 at;

	if (ITEM >= args.items)
		return;
	at = args.offsets + CALL(offsets_of, ITEM, 0, args.rank);
	for (int place = 0; place < args.depth; place++) {
		int position = CALL(picked_position, at.z, place);

		valid = valid && position >= 0;
		at.y += max(position, 0) * args.indexed[place].y;
	}
	if (valid)
		x = CALL(fetch, at.y);
	if (IN_QUADS != 0)
		store4(result_quads, at.x >> 2, x);
	else
		store(result, at.x, x.x);
}
