// SPDX-License-Identifier: MIT
/* Short forms of the nodes that lowerings are made of. */
#include "common/emit.h"

int64_t dim_of(const struct triga_value *x, int axis)
{
	int rank = rank_of(x);

	if (axis < -rank || axis >= rank)
		return TRIGA_UNKNOWN;
	return triga_value_shape(x)->dims[axis < 0 ? axis + rank : axis];
}

int channel_perm(enum triga_layout layout, int rank, int axis)
{
	if (!axis)
		return 0;
	if (layout == TRIGA_NHWC)
		return axis == rank - 1 ? 1 : axis + 1;
	return axis == 1 ? rank - 1 : axis - 1;
}

const struct triga_value *emit_axes(struct triga_graph *graph, int first, int end)
{
	int64_t axes[TRIGA_MAX_RANK];
	int count = 0;

	for (; first + count < end && count < TRIGA_MAX_RANK; count++)
		axes[count] = first + count;
	return triga_graph_add_ints(graph, axes, count);
}

const struct triga_value *emit_like(struct triga_graph *graph, const struct triga_value *x,
				    double number)
{
	return triga_graph_add_scalar(graph, triga_value_type(x), number);
}

const struct triga_value *emit_with(struct triga_graph *graph, enum triga_binary kind,
				    const struct triga_value *x, double number)
{
	return emit_binary(graph, kind, x, emit_like(graph, x, number));
}

const struct triga_value *emit_select(struct triga_graph *graph,
				      const struct triga_value *condition,
				      const struct triga_value *yes, const struct triga_value *no)
{
	return triga_graph_add_node(graph, TRIGA_OP_SELECT, NULL, 0,
				    TRIGA_INPUTS(condition, yes, no), NULL);
}

const struct triga_value *emit_cast(struct triga_graph *graph, const struct triga_value *x,
				    enum triga_type type)
{
	return triga_value_type(x) == type ? x : triga_graph_add_cast(graph, x, type);
}

const struct triga_value *emit_cast_like(struct triga_graph *graph, const struct triga_value *x,
					 const struct triga_value *like)
{
	return emit_cast(graph, x, triga_value_type(like));
}

const struct triga_value *emit_real(struct triga_graph *graph, const struct triga_value *x)
{
	enum triga_type type = triga_value_type(x);

	if (triga_type_is_float(type) && type != TRIGA_FLOAT64)
		return emit_cast(graph, x, TRIGA_FLOAT32);
	return emit_cast(graph, x, TRIGA_FLOAT64);
}

const struct triga_value *emit_shape(struct triga_graph *graph, const struct triga_value *x)
{
	return triga_graph_add_node(graph, TRIGA_OP_SHAPE, NULL, 0, TRIGA_INPUTS(x), NULL);
}

static int64_t clamp_position(int64_t position, int rank)
{
	if (position < 0)
		return position < -rank ? 0 : position + rank;
	return position < rank ? position : rank;
}

const struct triga_value *emit_dims(struct triga_graph *graph, const struct triga_value *x,
				    int64_t start, int64_t end)
{
	const struct triga_shape *shape = triga_value_shape(x);

	if (shape->rank != TRIGA_UNKNOWN) {
		int64_t first = clamp_position(start, shape->rank);
		int64_t limit = clamp_position(end, shape->rank);
		int64_t axis = first;

		while (axis < limit && shape->dims[axis] != TRIGA_UNKNOWN)
			axis++;
		if (axis >= limit)
			return triga_graph_add_ints(graph, shape->dims + first, axis - first);
	}
	if (!start && end == TO_END)
		return emit_shape(graph, x);
	return emit_slice(graph, emit_shape(graph, x), 0, EMIT_INTS(graph, start),
			  EMIT_INTS(graph, end));
}

const struct triga_value *emit_dim(struct triga_graph *graph, const struct triga_value *x, int axis)
{
	return emit_dims(graph, x, axis, axis == -1 ? TO_END : axis + INT64_C(1));
}

const struct triga_value *emit_extent(struct triga_graph *graph, const struct triga_value *x,
				      int64_t start, int64_t end)
{
	return emit_reduce(graph, TRIGA_REDUCE_PRODUCT, emit_dims(graph, x, start, end), NULL,
			   true);
}

const struct triga_value *emit_reshape(struct triga_graph *graph, enum triga_reshape_mode mode,
				       const struct triga_value *x,
				       const struct triga_value *operand)
{
	struct triga_reshape_attrs attrs = { .mode = mode };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESHAPE, &attrs, x, operand);
}

const struct triga_value *emit_scalar(struct triga_graph *graph, const struct triga_value *x)
{
	if (!x || !rank_of(x))
		return x;
	return triga_graph_add_reshape(graph, x, &(struct triga_shape){ 0 });
}

const struct triga_value *emit_column(struct triga_graph *graph, const struct triga_value *x,
				      int count)
{
	if (count <= 0)
		return x;
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, emit_axes(graph, 1, count + 1));
}

const struct triga_value *emit_layout(struct triga_graph *graph, enum triga_layout layout,
				      const struct triga_value *x, int rank)
{
	int32_t perm[TRIGA_MAX_RANK];

	for (int axis = 0; axis < rank; axis++)
		perm[axis] = channel_perm(layout, rank, axis);
	return triga_graph_add_transpose(graph, x, perm, rank);
}

const struct triga_value *emit_slice(struct triga_graph *graph, const struct triga_value *x,
				     int axis, const struct triga_value *start,
				     const struct triga_value *end)
{
	const struct triga_value *axes = EMIT_INTS(graph, axis);

	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, start, end, axes), NULL);
}

const struct triga_value *emit_gather(struct triga_graph *graph, const struct triga_value *x,
				      int axis, const struct triga_value *indices)
{
	struct triga_gather_attrs attrs = { .mode = TRIGA_INDEX_AXIS, .axis = axis };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, x, indices);
}

const struct triga_value *emit_element(struct triga_graph *graph, const struct triga_value *vector,
				       int64_t index)
{
	return emit_gather(graph, vector, 0, EMIT_INTS(graph, index));
}

const struct triga_value *emit_broadcast(struct triga_graph *graph, const struct triga_value *x,
					 const struct triga_value *shape)
{
	return triga_graph_add_node(graph, TRIGA_OP_BROADCAST, NULL, 0, TRIGA_INPUTS(x, shape),
				    NULL);
}

const struct triga_value *emit_positions(struct triga_graph *graph,
					 const struct triga_value *length, int count)
{
	const struct triga_value *start = emit_like(graph, length, 0);
	const struct triga_value *limit = emit_scalar(graph, length);
	const struct triga_value *step = emit_like(graph, length, 1);
	const struct triga_value *positions = triga_graph_add_node(
		graph, TRIGA_OP_IOTA, NULL, 0, TRIGA_INPUTS(start, limit, step), NULL);

	return emit_column(graph, positions, count);
}

const struct triga_value *emit_reduce(struct triga_graph *graph, enum triga_reduce kind,
				      const struct triga_value *x, const struct triga_value *axes,
				      bool keep_axes)
{
	struct triga_reduce_attrs attrs = { .kind = kind, .keep_axes = keep_axes };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &attrs, x, axes);
}
