// SPDX-License-Identifier: MIT
#include "formula.h"

const struct triga_value *clipped(struct triga_graph *graph, const struct triga_value *x, float low,
				  float high)
{
	struct triga_unary_attrs attrs = { TRIGA_CLIP, low, high };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &attrs, x);
}

const struct triga_value *choose(struct triga_graph *graph, const struct triga_value *condition,
				 const struct triga_value *if_true,
				 const struct triga_value *if_false)
{
	return triga_graph_add_node(graph, TRIGA_OP_SELECT, NULL, 0,
				    TRIGA_INPUTS(condition, if_true, if_false), NULL);
}

static const struct triga_value *reduce(struct triga_graph *graph,
					const struct triga_reduce_attrs *attrs,
					const struct triga_value *x, uint32_t axes)
{
	int64_t list[TRIGA_MAX_RANK];
	size_t count = 0;

	for (int axis = 0; axis < TRIGA_MAX_RANK; axis++) {
		if (axes & AXIS_BIT(axis))
			list[count++] = axis;
	}
	if (!count)
		return x;
	return TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, attrs, x,
			      triga_graph_add_ints(graph, list, count));
}

const struct triga_value *reduced(struct triga_graph *graph, enum triga_reduce kind,
				  const struct triga_value *x, uint32_t axes)
{
	return reduce(graph, &(struct triga_reduce_attrs){ kind, true }, x, axes);
}

const struct triga_value *collapsed(struct triga_graph *graph, enum triga_reduce kind,
				    const struct triga_value *x, uint32_t axes)
{
	return reduce(graph, &(struct triga_reduce_attrs){ kind }, x, axes);
}

const struct triga_value *reshaped_by(struct triga_graph *graph, enum triga_reshape_mode mode,
				      const struct triga_value *x,
				      const struct triga_value *operand)
{
	struct triga_reshape_attrs attrs = { mode };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESHAPE, &attrs, x, operand);
}

static bool are_alike(const struct triga_value *x, const struct triga_value *like)
{
	return triga_shape_equal(triga_value_shape(x), triga_value_shape(like));
}

const struct triga_value *shaped_like(struct triga_graph *graph, const struct triga_value *x,
				      const struct triga_value *like)
{
	return are_alike(x, like) ? x : triga_graph_add_reshape(graph, x, triga_value_shape(like));
}

const struct triga_value *spread_like(struct triga_graph *graph, const struct triga_value *x,
				      const struct triga_value *like)
{
	const struct triga_shape *shape = triga_value_shape(like);

	if (are_alike(x, like) || shape->rank < 0)
		return x;
	return triga_graph_add_node(
		graph, TRIGA_OP_BROADCAST, NULL, 0,
		TRIGA_INPUTS(x, triga_graph_add_ints(graph, shape->dims, shape->rank)), NULL);
}

const struct triga_value *zeros_like(struct triga_graph *graph, const struct triga_value *like)
{
	return spread_like(graph, number_like(graph, like, 0), like);
}

const struct triga_value *summed_like(struct triga_graph *graph, const struct triga_value *x,
				      const struct triga_value *like)
{
	uint32_t axes = 0;

	for (int back = 1; back <= rank_of(x); back++) {
		if (dim_of(x, -back) != 1 && dim_of(x, -back) != dim_of(like, -back))
			axes |= AXIS_BIT(rank_of(x) - back);
	}
	return shaped_like(graph, reduced(graph, TRIGA_REDUCE_SUM, x, axes), like);
}

const struct triga_value *stepped(struct triga_graph *graph, const struct triga_value *x, int axis,
				  int64_t start, int64_t end, int64_t step)
{
	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, INTS(graph, start), INTS(graph, end),
						 INTS(graph, axis), INTS(graph, step)),
				    NULL);
}

const struct triga_value *sliced(struct triga_graph *graph, const struct triga_value *x, int axis,
				 int64_t start, int64_t end)
{
	return !start && end == dim_of(x, axis) ? x : stepped(graph, x, axis, start, end, 1);
}

const struct triga_value *reversed(struct triga_graph *graph, const struct triga_value *x, int axis)
{
	return dim_of(x, axis) == 1 ? x : stepped(graph, x, axis, -1, INT64_MIN, -1);
}

const struct triga_value *padded(struct triga_graph *graph, const struct triga_value *x,
				 const int64_t *before, const int64_t *after)
{
	int64_t amounts[2 * TRIGA_MAX_RANK];
	int rank = rank_of(x);
	bool changes = false;

	for (int axis = 0; axis < rank; axis++) {
		amounts[axis] = before[axis];
		amounts[rank + axis] = after[axis];
		changes |= before[axis] || after[axis];
	}
	if (!changes)
		return x;
	return triga_graph_add_node(
		graph, TRIGA_OP_PAD, NULL, 0,
		TRIGA_INPUTS(x, triga_graph_add_ints(graph, amounts, 2 * (size_t)rank)), NULL);
}

const struct triga_value *swapped(struct triga_graph *graph, const struct triga_value *x, int one,
				  int other)
{
	int32_t order[TRIGA_MAX_RANK];
	int rank = rank_of(x);

	one += one < 0 ? rank : 0;
	other += other < 0 ? rank : 0;
	if (one == other || rank < 0)
		return x;
	for (int axis = 0; axis < rank; axis++)
		order[axis] = axis == one ? other : axis == other ? one : axis;
	return triga_graph_add_transpose(graph, x, order, rank);
}

const struct triga_value *matmul(struct triga_graph *graph, const struct triga_value *a,
				 const struct triga_value *b, bool transpose_b)
{
	struct triga_matmul_attrs attrs = { transpose_b };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b);
}

const struct triga_value *softmax(struct triga_graph *graph, const struct triga_value *x, bool log)
{
	struct triga_softmax_attrs attrs = { -1, log };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &attrs, x);
}

const struct triga_value *counting(struct triga_graph *graph, const struct triga_value *count)
{
	return triga_graph_add_node(graph, TRIGA_OP_IOTA, NULL, 0,
				    TRIGA_INPUTS(number_like(graph, count, 0), count,
						 number_like(graph, count, 1)),
				    NULL);
}
