// SPDX-License-Identifier: MIT
/* A strided copy, which may put a border round its source. */
#define ARGS copy_args
#define BUFFERS(X)                       \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(READ, 1, real, source)         \
	X(READ, 1, real4, source_quads)  \
	X(READ, 2, real, fillers)

#include "dialect.h"
#include "copy.h"

CONSTANT(COPY_WIDTH, WIDTH);
CONSTANT(COPY_BORDER, BORDER);
DECLARE_KERNEL;

/* The source's position for the result's @position along @axis; negative if it is filled. */
FUNCTION(int, source_position, int axis, int position)
{
	int count = args.lengths[axis].y;
	int period = args.mode == REPEAT_WRAP ? count : max(2 * (count - 1), 1);

	if (BORDER == BORDER_NONE)
		return position;
	position -= args.lengths[axis].z;
	if (BORDER == BORDER_FILL)
		return position < count ? position : -1;
	if (args.mode == REPEAT_EDGE)
		return clamp(position, 0, count - 1);
	position = position < 0 ? period - 1 - (-1 - position) % period : position % period;
	return position < count ? position : period - position;
}

FUNCTION(float, fetch, int row_at, bool inside, int position, float filler)
{
	int from = CALL(source_position, 0, position);

	if (BORDER == BORDER_FILL && (!inside || from < 0))
		return filler;
	return load(source, row_at + from * args.strides[0].y);
}

KERNEL
{
	int index = ITEM / args.lengths[0].x;
	int first = (ITEM - index * args.lengths[0].x) * (WIDTH == COPY_ONE ? 1 : 4);
	int result_at = args.result_offset + first * args.strides[0].x;
	int row_at = args.source_offset;
	float filler = args.filler;
	bool inside = true;
	float4 quad;

	if (ITEM >= args.items)
		return;
	for (int axis = 1; axis < args.rank; axis++) {
		int outer = index / args.lengths[axis].x;
		int position = index - outer * args.lengths[axis].x;
		int from = CALL(source_position, axis, position);

		result_at += position * args.strides[axis].x;
		row_at += max(from, 0) * args.strides[axis].y;
		inside = inside && from >= 0;
		index = outer;
	}
	if (BORDER == BORDER_FILL && args.filler_offset >= 0)
		filler = load(fillers, args.filler_offset);
	if (WIDTH == COPY_ONE) {
		store(result, result_at, CALL(fetch, row_at, inside, first, filler));
		return;
	}
	quad = make_float4(filler);
	if (WIDTH == COPY_INTO_QUADS)
		quad = make_float4(CALL(fetch, row_at, inside, first, filler),
				   CALL(fetch, row_at, inside, first + 1, filler),
				   CALL(fetch, row_at, inside, first + 2, filler),
				   CALL(fetch, row_at, inside, first + 3, filler));
	else if (BORDER != BORDER_FILL || inside)
		quad = load4(source_quads, (row_at + first) >> 2);
	store4(result_quads, result_at >> 2, quad);
}
