// SPDX-License-Identifier: MIT
/* Lowerings that move elements, or find them. */
#include <errno.h>
#include <inttypes.h>

#include "common/formulas.h"

#define BLOCK_AXES 6

int checked_rank(struct triga_graph *graph, const struct triga_value *x, int least)
{
	int rank = rank_of(x);

	if (rank == TRIGA_UNKNOWN)
		triga_graph_fail(
			graph, -EOPNOTSUPP,
			"the rank of \"%.600s\" must follow from the model's declared inputs",
			triga_value_name(x));
	else if (rank < least)
		triga_graph_fail(graph, -EINVAL, "\"%.600s\" has rank %d, but needs at least %d",
				 triga_value_name(x), rank, least);
	return rank < least ? least : rank;
}

int checked_axis(struct triga_graph *graph, int64_t axis, int rank)
{
	if (axis >= -rank && axis < rank)
		return (int)(axis < 0 ? axis + rank : axis);
	triga_graph_fail(graph, -EINVAL, "axis %" PRId64 " is out of range for rank %d", axis,
			 rank);
	return 0;
}

const struct triga_value *emit_shape_with(struct triga_graph *graph, const struct triga_value *x,
					  int axis, const struct triga_value *lengths)
{
	const struct triga_value *before = emit_dims(graph, x, 0, axis);
	const struct triga_value *after = emit_dims(graph, x, axis + 1, TO_END);

	return EMIT_JOIN(graph, before, lengths, after);
}

const struct triga_value *emit_move_axis(struct triga_graph *graph, const struct triga_value *x,
					 int from, int to)
{
	int rank = checked_rank(graph, x, 1);
	int32_t perm[TRIGA_MAX_RANK];

	from = checked_axis(graph, from, rank);
	to = checked_axis(graph, to, rank);
	for (int axis = 0, next = 0; axis < rank; axis++) {
		if (axis != to && next == from)
			next++;
		perm[axis] = axis == to ? from : next++;
	}
	return from == to ? x : triga_graph_add_transpose(graph, x, perm, rank);
}

static const struct triga_value *repeat_axis(struct triga_graph *graph, const struct triga_value *x,
					     int axis, int rank, const struct triga_value *count)
{
	static const int64_t ones[TRIGA_MAX_RANK] = { 1, 1, 1, 1, 1, 1, 1, 1 };
	const struct triga_value *inner = triga_graph_add_ints(graph, ones, rank - axis);
	const struct triga_value *length =
		emit_binary(graph, TRIGA_MUL, emit_dim(graph, x, axis), count);
	const struct triga_value *copies =
		emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, axis));

	copies = emit_broadcast(graph, copies, EMIT_JOIN(graph, count, inner));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, copies,
			    emit_shape_with(graph, x, axis, length));
}

const struct triga_value *emit_tile(struct triga_graph *graph, const struct triga_value *x,
				    const struct triga_value *repeats)
{
	int rank = checked_rank(graph, x, 0);

	if (elements_of(repeats) != rank)
		triga_graph_fail(graph, -EINVAL,
				 "\"repeats\" must have a count for each of the %d axes", rank);
	repeats = emit_cast(graph, repeats, TRIGA_INT64);
	for (int axis = 0; axis < rank; axis++) {
		const struct triga_value *count = emit_element(graph, repeats, axis);
		double number;

		if (!triga_value_scalar(count, &number) || number != 1)
			x = repeat_axis(graph, x, axis, rank, count);
	}
	return x;
}

/*
 * An image's axes are cut into six and transposed. The letters are the batch,
 * the channels, rows and columns of the image of blocks, and the side of a block.
 */
enum {
	N,
	C,
	H,
	W,
	B
};

struct block_form {
	int parts[BLOCK_AXES];
	int32_t perm[BLOCK_AXES];
	bool to_depth;
};

static const struct triga_value *move_blocks(struct triga_graph *graph, const struct triga_value *x,
					     int64_t side, const struct block_form *form)
{
	const struct triga_value *depth = EMIT_INTS(graph, 1, side * side, 1, 1);
	const struct triga_value *space = EMIT_INTS(graph, 1, 1, side, side);
	const struct triga_value *dims[B + 1], *parts[BLOCK_AXES], *shape;

	if (side < 1 || dims_differ(rank_of(x), 4))
		triga_graph_fail(graph, -EINVAL,
				 "blocks need a positive size and an input of rank 4");
	shape = emit_binary(graph, TRIGA_DIV, emit_shape(graph, x), form->to_depth ? space : depth);
	for (int axis = N; axis <= W; axis++)
		dims[axis] = emit_element(graph, shape, axis);
	dims[B] = EMIT_INTS(graph, side);
	for (size_t i = 0; i < BLOCK_AXES; i++)
		parts[i] = dims[form->parts[i]];
	x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			 triga_graph_add_node(graph, TRIGA_OP_CONCAT, NULL, 0, parts, BLOCK_AXES,
					      NULL));
	x = triga_graph_add_transpose(graph, x, form->perm, BLOCK_AXES);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    emit_binary(graph, TRIGA_MUL, shape, form->to_depth ? depth : space));
}

const struct triga_value *emit_depth_to_space(struct triga_graph *graph,
					      const struct triga_value *x, int32_t side,
					      enum block_order order)
{
	static const struct block_form forms[] = {
		[BLOCKS_DEPTH_LAST] = { { N, B, B, C, H, W }, { 0, 3, 4, 1, 5, 2 } },
		[BLOCKS_DEPTH_FIRST] = { { N, C, B, B, H, W }, { 0, 1, 4, 2, 5, 3 } },
	};

	return move_blocks(graph, x, side, &forms[order]);
}

const struct triga_value *emit_space_to_depth(struct triga_graph *graph,
					      const struct triga_value *x, int32_t side,
					      enum block_order order)
{
	static const struct block_form forms[] = {
		[BLOCKS_DEPTH_LAST] = { { N, C, H, B, W, B }, { 0, 3, 5, 1, 2, 4 }, true },
		[BLOCKS_DEPTH_FIRST] = { { N, C, H, B, W, B }, { 0, 1, 3, 5, 2, 4 }, true },
	};

	return move_blocks(graph, x, side, &forms[order]);
}

const struct triga_value *emit_one_hot(struct triga_graph *graph, const struct triga_value *indices,
				       int axis, const struct triga_value *depth,
				       const struct triga_value *on, const struct triga_value *off)
{
	int rank = checked_rank(graph, indices, 0) + 1;
	const struct triga_value *classes, *hot;

	axis = checked_axis(graph, axis, rank);
	indices = emit_cast(graph, indices, TRIGA_INT64);
	indices = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, indices, EMIT_INTS(graph, axis));
	classes = emit_positions(graph, emit_cast(graph, depth, TRIGA_INT64), rank - 1 - axis);
	hot = emit_binary(graph, TRIGA_EQUAL, indices, classes);
	on = emit_scalar(graph, on);
	return emit_select(graph, hot, on, emit_scalar(graph, off));
}

const struct triga_value *emit_diagonals(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *rows = emit_positions(graph, emit_dim(graph, x, -2), 1);
	const struct triga_value *columns = emit_positions(graph, emit_dim(graph, x, -1), 0);

	return emit_binary(graph, TRIGA_SUB, columns, rows);
}

const struct triga_value *emit_nonzero(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *found[2];

	triga_graph_add_node(graph, TRIGA_OP_NONZERO, NULL, 0, TRIGA_INPUTS(x), found);
	return emit_slice(graph, found[0], 1, EMIT_INTS(graph, 0), found[1]);
}

const struct triga_value *emit_reverse_sequences(struct triga_graph *graph,
						 const struct triga_value *x,
						 const struct triga_value *lengths, int batch_axis,
						 int time_axis)
{
	struct triga_gather_attrs attrs = { .mode = TRIGA_INDEX_ELEMENTS };
	int rank = checked_rank(graph, x, 2);
	const struct triga_value *steps, *sources;

	batch_axis = checked_axis(graph, batch_axis, rank);
	attrs.axis = checked_axis(graph, time_axis, rank);
	if (batch_axis == attrs.axis)
		triga_graph_fail(graph, -EINVAL, "batch and time are both axis %d", batch_axis);
	lengths = emit_cast(graph, lengths, TRIGA_INT64);
	lengths = emit_reshape(graph, TRIGA_RESHAPE_TO, lengths, emit_dim(graph, x, batch_axis));
	lengths = emit_column(graph, lengths, rank - 1 - batch_axis);
	steps = emit_positions(graph, emit_dim(graph, x, attrs.axis), rank - 1 - attrs.axis);
	sources = emit_binary(graph, TRIGA_SUB, emit_with(graph, TRIGA_SUB, lengths, 1), steps);
	sources = emit_select(graph, emit_with(graph, TRIGA_LESS, sources, 0), steps, sources);
	sources = emit_broadcast(graph, sources, emit_shape(graph, x));
	return TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, x, sources);
}

static const struct triga_value *sort_rows(struct triga_graph *graph,
					   const struct triga_value *rows)
{
	struct triga_host_attrs attrs = { .function = "sort_rows" };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, rows);
}

/* The vector that has each of the @items at its place in the permutation @order. */
static const struct triga_value *unsort(struct triga_graph *graph, const struct triga_value *items,
					const struct triga_value *order)
{
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ELEMENTS };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, items, order, items);
}

/* For each of the sorted @rows, whether it is the first of its kind. */
static const struct triga_value *run_starts(struct triga_graph *graph,
					    const struct triga_value *rows)
{
	const struct triga_value *places = emit_positions(graph, emit_dim(graph, rows, 0), 0);
	const struct triga_value *same =
		emit_gather(graph, rows, 0, emit_with(graph, TRIGA_SUB, places, 1));

	same = emit_binary(graph, TRIGA_EQUAL, same, rows);
	same = emit_reduce(graph, TRIGA_REDUCE_MIN, same, EMIT_INTS(graph, 1), false);
	same = emit_unary(graph, TRIGA_NOT, same);
	return emit_binary(graph, TRIGA_OR, same, emit_with(graph, TRIGA_EQUAL, places, 0));
}

static void order_by_first_places(struct triga_graph *graph, struct unique *unique)
{
	const struct triga_value *order =
		sort_rows(graph, emit_column(graph, unique->first_places, 1));
	const struct triga_value *ranks = emit_positions(graph, emit_dim(graph, order, 0), 0);

	unique->first_places = emit_gather(graph, unique->first_places, 0, order);
	unique->counts = emit_gather(graph, unique->counts, 0, order);
	unique->inverse = emit_gather(graph, unsort(graph, ranks, order), 0, unique->inverse);
}

struct unique emit_unique(struct triga_graph *graph, const struct triga_value *x, int axis,
			  bool sorted)
{
	const struct triga_value *zero = EMIT_INTS(graph, 0), *one = EMIT_INTS(graph, 1);
	const struct triga_value *rows =
		emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, emit_move_axis(graph, x, axis, 0), one);
	const struct triga_value *order = sort_rows(graph, rows);
	const struct triga_value *is_start = run_starts(graph, emit_gather(graph, rows, 0, order));
	const struct triga_value *starts =
		emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, emit_nonzero(graph, is_start), zero);
	const struct triga_value *ends = EMIT_JOIN(graph, starts, emit_dim(graph, rows, 0));
	const struct triga_value *runs = emit_cast(graph, is_start, TRIGA_INT64);
	struct unique unique;

	runs = triga_graph_add_node(graph, TRIGA_OP_CUMULATE, NULL, 0, TRIGA_INPUTS(runs, zero),
				    NULL);
	ends = emit_slice(graph, ends, 0, one, EMIT_INTS(graph, TO_END));
	unique.first_places = emit_gather(graph, order, 0, starts);
	unique.inverse = unsort(graph, emit_with(graph, TRIGA_SUB, runs, 1), order);
	unique.counts = emit_binary(graph, TRIGA_SUB, ends, starts);
	if (!sorted)
		order_by_first_places(graph, &unique);
	unique.values = emit_gather(graph, x, axis, unique.first_places);
	return unique;
}
