// SPDX-License-Identifier: MIT
/* TensorFlow's ops that read, write or find elements by their indices. */
#include <errno.h>
#include <math.h>

#include "common/tf.h"

/* A negative index is out of range. A constant one is refused at once. */
static const struct triga_value *read_indices(struct triga_graph *graph,
					      const struct triga_value *indices)
{
	if (!triga_type_is_signed(triga_value_type(indices)))
		return indices;
	return tf_not_negative(graph, tf_integers(graph, indices, "the index"), "the index");
}

static const struct triga_value *add_last_axis(struct triga_graph *graph,
					       const struct triga_value *x)
{
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, -1));
}

/* Swap the axes from @first up to @middle with those from there up to @end. */
static const struct triga_value *rotate_axes(struct triga_graph *graph, const struct triga_value *x,
					     int first, int middle, int end)
{
	int32_t perm[TRIGA_MAX_RANK];
	int rank;

	if (first == middle || middle == end)
		return x;
	rank = tf_rank(graph, x, 0);
	for (int axis = 0; axis < rank; axis++) {
		perm[axis] = axis;
		if (axis >= first && axis < end)
			perm[axis] = first + (axis - first + middle - first) % (end - first);
	}
	return triga_graph_add_transpose(graph, x, perm, rank);
}

const struct triga_value *tf_gather(struct triga_graph *graph, const struct triga_value *x,
				    const struct triga_value *indices, int axis, int batch_dims)
{
	struct triga_gather_attrs attrs = { TRIGA_INDEX_AXIS, axis, .no_negatives = true };
	int picked;

	if (!batch_dims)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, x,
				      read_indices(graph, indices));
	picked = tf_rank(graph, indices, 0);
	axis = tf_axis(graph, axis, tf_rank(graph, x, 1));
	if (batch_dims < 0)
		batch_dims += picked;
	if (batch_dims < 0 || batch_dims > picked || batch_dims > axis) {
		triga_graph_fail(graph, -EINVAL,
				 "%d batch axes do not fit axis %d and indices of rank %d",
				 batch_dims, axis, picked);
		return NULL;
	}
	attrs = (struct triga_gather_attrs){ TRIGA_INDEX_ND, .batch_axes = batch_dims,
					     .no_negatives = true };
	x = rotate_axes(graph, x, batch_dims, axis, axis + 1);
	indices = add_last_axis(graph, read_indices(graph, indices));
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, x, indices);
	return rotate_axes(graph, x, batch_dims, picked, picked + axis - batch_dims);
}

const struct triga_value *tf_gather_nd(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *indices)
{
	struct triga_gather_attrs attrs = { .mode = TRIGA_INDEX_ND, .no_negatives = true };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, x, read_indices(graph, indices));
}

const struct triga_value *tf_scatter_into(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *indices,
					  const struct triga_value *updates,
					  enum triga_binary combine)
{
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ND,
					     .combine = combine,
					     .no_negatives = true };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, x, read_indices(graph, indices),
			      updates);
}

const struct triga_value *tf_scatter_nd(struct triga_graph *graph,
					const struct triga_value *indices,
					const struct triga_value *updates,
					const struct triga_value *shape)
{
	bool truths = triga_value_type(updates) == TRIGA_BOOL;
	const struct triga_value *addends = truths ? emit_cast(graph, updates, TRIGA_INT32) :
						     updates;
	const struct triga_value *zeros = emit_broadcast(graph, emit_like(graph, addends, 0),
							 tf_list(graph, shape, "the shape"));

	return emit_cast_like(graph, tf_scatter_into(graph, zeros, indices, addends, TRIGA_ADD),
			      updates);
}

const struct triga_value *tf_sparse_to_dense(struct triga_graph *graph,
					     const struct triga_value *indices,
					     const struct triga_value *shape,
					     const struct triga_value *values,
					     const struct triga_value *otherwise)
{
	const struct triga_value *dense = emit_broadcast(graph, emit_scalar(graph, otherwise),
							 tf_list(graph, shape, "the shape"));

	if (tf_rank(graph, indices, 0) < 2)
		indices = add_last_axis(graph, tf_list(graph, indices, "the index"));
	values = emit_broadcast(graph, values, emit_dim(graph, indices, 0));
	return tf_scatter_into(graph, dense, indices, values, TRIGA_BINARY_NONE);
}

const struct triga_value *tf_where(struct triga_graph *graph, const struct triga_value *x)
{
	return triga_graph_add_transpose(graph, emit_nonzero(graph, x), (const int32_t[]){ 1, 0 },
					 2);
}

/* @x, with axes of length 1 after its own up to the rank of @like. */
static const struct triga_value *align_left(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *like)
{
	const struct triga_value *rank, *ones;

	if (rank_of(x) != TRIGA_UNKNOWN && rank_of(like) != TRIGA_UNKNOWN) {
		if (rank_of(x) >= rank_of(like))
			return x;
		return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x,
				    emit_axes(graph, rank_of(x), rank_of(like)));
	}
	rank = emit_shape(graph, emit_shape(graph, x));
	ones = emit_broadcast(graph, emit_like(graph, rank, 1),
			      emit_binary(graph, TRIGA_SUB,
					  emit_shape(graph, emit_shape(graph, like)), rank));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    EMIT_JOIN(graph, emit_shape(graph, x), ones));
}

const struct triga_value *tf_select(struct triga_graph *graph, const struct triga_value *condition,
				    const struct triga_value *yes, const struct triga_value *no)
{
	if (rank_of(condition) == 1 || rank_of(condition) == TRIGA_UNKNOWN)
		condition = align_left(graph, condition, rank_of(yes) == TRIGA_UNKNOWN ? no : yes);
	return emit_select(graph, condition, yes, no);
}

const struct triga_value *tf_reverse_sequence(struct triga_graph *graph,
					      const struct triga_value *x,
					      const struct triga_value *lengths, int sequence_axis,
					      int batch_axis)
{
	return emit_reverse_sequences(graph, x, lengths, batch_axis, sequence_axis);
}

/* Integers saturate when they are made from it. */
static double largest_finite(enum triga_type type)
{
	if (type == TRIGA_FLOAT16)
		return 0x1.ffcp15;
	if (type == TRIGA_BFLOAT16)
		return 0x1.fep127;
	return type == TRIGA_FLOAT32 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
}

/* Combine the slices of @x into @count segments, each of which begins as @first. */
static const struct triga_value *fill_segments(struct triga_graph *graph, enum triga_binary combine,
					       double first, const struct triga_value *x,
					       const struct triga_value *ids,
					       const struct triga_value *count)
{
	const struct triga_value *slice = emit_dims(graph, x, tf_rank(graph, ids, 0), TO_END);
	const struct triga_value *segments =
		emit_broadcast(graph, emit_like(graph, x, first), EMIT_JOIN(graph, count, slice));

	return tf_scatter_into(graph, segments, add_last_axis(graph, ids), x, combine);
}

static const struct triga_value *sorted_segments(struct triga_graph *graph, enum triga_reduce kind,
						 enum triga_binary combine,
						 const struct triga_value *x,
						 const struct triga_value *ids)
{
	const struct triga_value *last = emit_reduce(graph, TRIGA_REDUCE_MAX, ids, NULL, true);
	const struct triga_value *count =
		emit_with(graph, TRIGA_ADD, emit_with(graph, TRIGA_MAX, last, -1), 1);
	const struct triga_value *members;

	if (kind == TRIGA_REDUCE_SUM || kind == TRIGA_REDUCE_PRODUCT)
		return fill_segments(graph, combine, kind == TRIGA_REDUCE_PRODUCT, x, ids, count);
	members = emit_broadcast(graph, emit_like(graph, ids, 1), emit_shape(graph, ids));
	members = align_left(graph, fill_segments(graph, TRIGA_ADD, 0, members, ids, count), x);
	if (kind == TRIGA_REDUCE_MEAN) {
		members = emit_cast_like(graph, emit_with(graph, TRIGA_MAX, members, 1), x);
		return emit_binary(graph, TRIGA_DIV,
				   fill_segments(graph, combine, 0, x, ids, count), members);
	}
	x = fill_segments(graph, combine, combine == TRIGA_MAX ? -INFINITY : INFINITY, x, ids,
			  count);
	return emit_select(graph, emit_with(graph, TRIGA_EQUAL, members, 0), emit_like(graph, x, 0),
			   x);
}

const struct triga_value *tf_segments(struct triga_graph *graph, enum triga_reduce kind,
				      const struct triga_value *x, const struct triga_value *ids,
				      const struct triga_value *count)
{
	static const enum triga_binary combiners[] = {
		[TRIGA_REDUCE_SUM] = TRIGA_ADD,	    [TRIGA_REDUCE_MEAN] = TRIGA_ADD,
		[TRIGA_REDUCE_MAX] = TRIGA_MAX,	    [TRIGA_REDUCE_MIN] = TRIGA_MIN,
		[TRIGA_REDUCE_PRODUCT] = TRIGA_MUL,
	};
	double first = kind == TRIGA_REDUCE_PRODUCT;

	if (kind > TRIGA_REDUCE_PRODUCT || (count && kind == TRIGA_REDUCE_MEAN)) {
		triga_graph_fail(graph, -EOPNOTSUPP, "segments have no such reduction");
		return NULL;
	}
	ids = tf_integers(graph, ids, "the list of segments");
	if (!count)
		return sorted_segments(graph, kind, combiners[kind], x,
				       tf_with_rank(graph, ids, 1));
	if (kind == TRIGA_REDUCE_MAX || kind == TRIGA_REDUCE_MIN)
		first = largest_finite(triga_value_type(x)) * (kind == TRIGA_REDUCE_MAX ? -1 : 1);
	/* An extra segment in front takes what is dropped. */
	ids = emit_with(graph, TRIGA_ADD, emit_with(graph, TRIGA_MAX, ids, -1), 1);
	count = emit_with(graph, TRIGA_ADD, tf_list(graph, count, "the number of segments"), 1);
	x = fill_segments(graph, combiners[kind], first, x, ids, count);
	return emit_slice(graph, x, 0, EMIT_INTS(graph, 1), EMIT_INTS(graph, TO_END));
}

const struct triga_value *tf_unique(struct triga_graph *graph, const struct triga_value *x,
				    const struct triga_value **places)
{
	struct unique unique = emit_unique(graph, tf_with_rank(graph, x, 1), 0, false);

	*places = unique.inverse;
	return unique.values;
}
