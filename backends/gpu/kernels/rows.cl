// SPDX-License-Identifier: MIT
/*
 * Reductions, softmax and norm. Each takes up to two statistics of a row, one pass for each, and
 * the second depends on the first:
 *
 *   sum, product, maximum	that
 *   index			the maximum, then where it is
 *   softmax			the maximum, then the sum of exp(x - maximum)
 *   norm			the mean, then the sum of (x - mean)^2
 *
 * A team of threads shares a row. Rows that are few and long are cut into pieces with a team
 * each, and a second dispatch joins the pieces' statistics in the same two passes.
 */
#define ARGS rows_args
#define BUFFERS(X)                       \
	X(WRITE, 0, real, result)        \
	X(WRITE, 0, real4, result_quads) \
	X(WRITE, 0, uint, result_words)  \
	X(READ, 1, real, source)         \
	X(READ, 1, real4, source_quads)  \
	X(READ, 2, real, scale)          \
	X(READ, 3, real, bias)           \
	X(READ, 4, float, partial)
#define SHARED_TYPE float
#define SHARED_SIZE THREADS

#include "dialect.h"
#include "functions.h"
#include "rows.h"

CONSTANT(ROWS_KIND, KIND);
CONSTANT(ROWS_TEAM, TEAM);
CONSTANT(ROWS_PHASE, PHASE);
CONSTANT(ROWS_QUADS, IN_QUADS);
DECLARE_KERNEL;

#include "team.h"
#include "walk.h"

#define ITEM_SIZE (IN_QUADS != 0 ? 4 : 1)
#define FIRST_FOLD (KIND == ROWS_NORM ? ROWS_SUM : min(KIND, ROWS_MAX))
#define SECOND_FOLD (KIND == ROWS_FIND ? ROWS_MAX : ROWS_SUM)

INLINE float fold_item(int how, float total, float4 x)
{
	if (IN_QUADS != 0)
		x.x = fold(how, fold(how, x.x, x.y), fold(how, x.z, x.w));
	return fold(how, total, x.x);
}

FUNCTION(int4, item_offsets, int4 row_at, int item)
{
	return row_at + CALL(offsets_of, item, 0, args.row_rank);
}

FUNCTION(float4, load_item, int at)
{
	float4 x = IN_QUADS != 0 ? load4(source_quads, at >> 2) : make_float4(load(source, at));

	return KIND == ROWS_MAX || KIND == ROWS_FIND ? x * args.polarity : x;
}

FUNCTION(float, piece_size, int piece)
{
	return to_float(ITEM_SIZE * min(args.piece_items, args.items - piece * args.piece_items));
}

INLINE float rank_if_found(float x, float highest, float rank)
{
	return is_nan(x) || (!is_nan(highest) && x == highest) ? rank : -INFINITY;
}

/* The lane's share is every args.lanes-th item or piece from @from to before @end. */
FUNCTION(float, first_pass, int row, int4 row_at, int from, int end)
{
	/* With a finite maximum, a piece that is all -INFINITY adds 0 to a softmax. */
	float total = KIND == ROWS_SOFTMAX ? LOWEST_FLOAT : neutral(FIRST_FOLD);

	for (int i = from; PHASE != PHASE_JOIN && i < end; i += args.lanes)
		total = fold_item(FIRST_FOLD, total,
				  CALL(load_item, CALL(item_offsets, row_at, i).y));
	for (int i = from; PHASE == PHASE_JOIN && i < end; i += args.lanes) {
		float x = partial[2 * (i * args.rows + row)];

		total = fold(FIRST_FOLD, total, KIND == ROWS_NORM ? x * CALL(piece_size, i) : x);
	}
	return CALL(team_fold, FIRST_FOLD, total);
}

FUNCTION(float, second_pass, int row, int4 row_at, int from, int end, float first)
{
	float total = neutral(SECOND_FOLD);

	for (int i = from; PHASE != PHASE_JOIN && i < end; i += args.lanes) {
		float4 x = CALL(load_item, CALL(item_offsets, row_at, i).y);

		if (KIND == ROWS_FIND)
			x.x = rank_if_found(x.x, first, to_float(i) * args.factor);
		else
			x = KIND == ROWS_NORM ? (x - first) * (x - first) : exp(x - first);
		total = fold_item(SECOND_FOLD, total, x);
	}
	for (int i = from; PHASE == PHASE_JOIN && i < end; i += args.lanes) {
		float own = partial[2 * (i * args.rows + row)];
		float x = partial[2 * (i * args.rows + row) + 1];

		if (KIND == ROWS_FIND)
			x = rank_if_found(own, first, x);
		else if (KIND == ROWS_NORM)
			x += CALL(piece_size, i) * (own - first) * (own - first);
		else
			x *= exp(own - first);
		total = fold(SECOND_FOLD, total, x);
	}
	return CALL(team_fold, SECOND_FOLD, total);
}

/* The elements of a scale or bias for one item. */
#define LOAD_TERMS(terms, at, stride)                                                              \
	(IN_QUADS != 0 ?                                                                           \
		 make_float4(load(terms, at), load(terms, (at) + (stride)),                        \
			     load(terms, (at) + 2 * (stride)), load(terms, (at) + 3 * (stride))) : \
		 make_float4(load(terms, at)))

FUNCTION(void, write_items, int4 row_at, int from, int end, float first, float second)
{
	float size = to_float(ITEM_SIZE * args.items);
	float factor = 1.0f / (KIND == ROWS_NORM ? sqrt(second / size + args.epsilon) : second);
	float shift = logarithm(second);
	int4 strides = args.strides[0] >> 2;

	for (int i = from; i < end; i += args.lanes) {
		int4 at = CALL(item_offsets, row_at, i);
		float4 x = CALL(load_item, at.y) - first;

		if (KIND == ROWS_SOFTMAX)
			x = args.variant != 0 ? x - shift : exp(x) * factor;
		else
			x *= factor;
		if (KIND == ROWS_NORM && args.offsets.z >= 0)
			x *= LOAD_TERMS(scale, at.z, strides.z);
		if (KIND == ROWS_NORM && args.offsets.w >= 0)
			x += LOAD_TERMS(bias, at.w, strides.w);
		if (IN_QUADS != 0)
			store4(result_quads, at.x >> 2, x);
		else
			store(result, at.x, x.x);
	}
}

KERNEL
{
	int lane = CALL(team_lane);
	int number = CALL(team_number);
	/* A team that is too many passes the barriers with no items. */
	bool works = number < args.teams;
	int piece = works ? number / args.rows : 0;
	int row = works ? number - piece * args.rows : 0;
	int4 row_at = args.offsets + CALL(offsets_of, row, args.row_rank, args.rank);
	int start = piece * args.piece_items;
	int stop = works ? min(start + args.piece_items, args.items) : 0;
	int from = PHASE == PHASE_JOIN ? lane : start + lane;
	int end = PHASE == PHASE_JOIN && works ? args.pieces : stop;
	bool about_zero = KIND == ROWS_NORM && args.variant != 0;
	float first = CALL(first_pass, row, row_at, from, about_zero ? 0 : end);
	float second = 0.0f;

	if (KIND == ROWS_NORM)
		first /= PHASE == PHASE_PIECES ? CALL(piece_size, piece) :
						 to_float(ITEM_SIZE * args.items);
	if (KIND >= ROWS_FIND)
		second = CALL(second_pass, row, row_at, from, end, first);
	if (PHASE != PHASE_PIECES && KIND >= ROWS_SOFTMAX) {
		CALL(write_items, row_at, start + lane, stop, first, second);
		return;
	}
	if (!works || lane != 0)
		return;
	if (PHASE == PHASE_PIECES) {
		result_words[2 * number] = as_uint(first);
		result_words[2 * number + 1] = as_uint(second);
	} else if (KIND == ROWS_FIND) {
		result_words[2 * row_at.x] = to_uint(fabs(second));
		result_words[2 * row_at.x + 1] = 0u;
	} else {
		store(result, row_at.x, first * args.factor);
	}
}
