// SPDX-License-Identifier: MIT
/* TensorFlow's ways to pad and rearrange a tensor. */
#include <errno.h>
#include <inttypes.h>

#include "common/tf.h"

const struct triga_value *tf_transpose(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *perm)
{
	int32_t axes[TRIGA_MAX_RANK];
	int rank;

	perm = tf_list(graph, perm, "the permutation");
	rank = tf_length(graph, perm, TRIGA_MAX_RANK, "the permutation");
	for (int axis = 0; axis < rank; axis++)
		axes[axis] =
			tf_constant_int(graph, emit_element(graph, perm, axis), "the permutation");
	if (!rank)
		return tf_with_rank(graph, x, 0);
	return triga_graph_add_transpose(graph, x, axes, rank);
}

/* A matrix with a row (before, after) for each of *@count axes, as a list. */
static const struct triga_value *
read_pairs(struct triga_graph *graph, const struct triga_value *pairs, const char *what, int *count)
{
	const struct triga_value *list = tf_list(graph, pairs, what);

	*count = tf_length(graph, list, 2 * TRIGA_MAX_RANK, what);
	if (*count % 2 || (*count && rank_of(pairs) == 2 && dim_of(pairs, 1) != 2))
		triga_graph_fail(graph, -EINVAL, "%s needs two numbers for each axis", what);
	*count /= 2;
	return tf_not_negative(graph, list, what);
}

/* From pairs to Triga's order: all that go before, then all that go after. */
static const struct triga_value *unzip(struct triga_graph *graph, const struct triga_value *list,
				       int count)
{
	int64_t order[2 * TRIGA_MAX_RANK];

	for (int axis = 0; axis < count; axis++) {
		order[axis] = 2 * (int64_t)axis;
		order[count + axis] = order[axis] + 1;
	}
	return emit_gather(graph, list, 0, triga_graph_add_ints(graph, order, 2 * (size_t)count));
}

static bool is_zero(const struct triga_value *x)
{
	double number;

	return triga_value_scalar(x, &number) && number == 0;
}

/* The @length elements from @start on, backwards. */
static const struct triga_value *mirror_image(struct triga_graph *graph,
					      const struct triga_value *x, int axis,
					      const struct triga_value *start,
					      const struct triga_value *length)
{
	x = emit_slice(graph, x, axis, start, emit_binary(graph, TRIGA_ADD, start, length));
	return tf_reverse(graph, tf_with_length(graph, x, axis, length), EMIT_INTS(graph, axis));
}

static const struct triga_value *pad_symmetric(struct triga_graph *graph,
					       const struct triga_value *x,
					       const struct triga_value *list, int axis)
{
	const struct triga_value *before = emit_element(graph, list, 2 * (int64_t)axis);
	const struct triga_value *after = emit_element(graph, list, 2 * (int64_t)axis + 1);
	struct triga_concat_attrs attrs = { .axis = axis };
	const struct triga_value *parts[3];
	size_t count = 0;

	if (!is_zero(before))
		parts[count++] = mirror_image(graph, x, axis, EMIT_INTS(graph, 0), before);
	parts[count++] = x;
	if (!is_zero(after))
		parts[count++] = mirror_image(
			graph, x, axis,
			emit_binary(graph, TRIGA_SUB, emit_dim(graph, x, axis), after), after);
	if (count == 1)
		return x;
	return triga_graph_add_node(graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs), parts, count,
				    NULL);
}

const struct triga_value *tf_pad(struct triga_graph *graph, const struct triga_value *x,
				 const struct triga_value *paddings, enum tf_pad_mode mode,
				 const struct triga_value *value)
{
	struct triga_pad_attrs attrs = {
		.mode = mode == TF_PAD_REFLECT ? TRIGA_PAD_REFLECT : TRIGA_PAD_CONSTANT,
	};
	int rank;
	const struct triga_value *list = read_pairs(graph, paddings, "the padding", &rank);

	if (mode != TF_PAD_SYMMETRIC) {
		list = unzip(graph, list, rank);
		return TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &attrs, x, list,
				      emit_scalar(graph, value));
	}
	x = tf_with_rank(graph, x, rank);
	for (int axis = 0; axis < rank; axis++)
		x = pad_symmetric(graph, x, list, axis);
	return x;
}

/*
 * The operands of SpaceToBatchND and BatchToSpaceND. Both see a tensor as
 * [batch, rows, side, columns, side, ..., rest] and move the sides to or from the front.
 */
struct blocks {
	int count;
	const struct triga_value *sides[TRIGA_MAX_SPATIAL];
	const struct triga_value *area;
	const struct triga_value *margins;
	const struct triga_value *axes;
	int32_t to_batch[TRIGA_MAX_RANK];
	int32_t to_space[TRIGA_MAX_RANK];
};

static bool read_blocks(struct triga_graph *graph, const struct triga_value *block,
			const struct triga_value *margins, struct blocks *blocks)
{
	int count, pairs;

	block = tf_not_negative(graph, tf_list(graph, block, "the block"), "the block");
	count = tf_length(graph, block, TRIGA_MAX_SPATIAL, "the block");
	margins = read_pairs(graph, margins, "the margin", &pairs);
	if (!count || pairs != count)
		triga_graph_fail(graph, -EINVAL, "the block has %d axes, and the margin %d", count,
				 pairs);
	blocks->count = count;
	blocks->area = emit_reduce(graph, TRIGA_REDUCE_PRODUCT, block, NULL, true);
	blocks->margins = unzip(graph, margins, pairs);
	blocks->axes = emit_axes(graph, 1, count + 1);
	for (int i = 0; i < count; i++) {
		blocks->sides[i] = emit_element(graph, block, i);
		blocks->to_batch[i] = 2 * i + 2;
		blocks->to_batch[count + 1 + i] = 2 * i + 1;
	}
	blocks->to_batch[count] = 0;
	blocks->to_batch[2 * count + 1] = 2 * count + 1;
	for (int axis = 0; axis < 2 * count + 2; axis++)
		blocks->to_space[blocks->to_batch[axis]] = axis;
	return !triga_graph_status(graph);
}

static const struct triga_value *reshape_to(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *const *dims, int count)
{
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    triga_graph_add_node(graph, TRIGA_OP_CONCAT, NULL, 0, dims, count,
						 NULL));
}

const struct triga_value *tf_space_to_batch(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *block,
					    const struct triga_value *paddings)
{
	const struct triga_value *cut[TRIGA_MAX_RANK], *result[TRIGA_MAX_SPATIAL + 2];
	struct blocks blocks;
	int rank;

	if (!read_blocks(graph, block, paddings, &blocks))
		return NULL;
	rank = 2 * blocks.count + 2;
	x = triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				 TRIGA_INPUTS(x, blocks.margins, NULL, blocks.axes), NULL);
	cut[0] = emit_dim(graph, x, 0);
	result[0] = emit_binary(graph, TRIGA_MUL, cut[0], blocks.area);
	for (int i = 0; i < blocks.count; i++) {
		result[1 + i] =
			emit_binary(graph, TRIGA_DIV, emit_dim(graph, x, 1 + i), blocks.sides[i]);
		cut[2 * i + 1] = result[1 + i];
		cut[2 * i + 2] = blocks.sides[i];
	}
	cut[rank - 1] = emit_extent(graph, x, blocks.count + 1, TO_END);
	result[blocks.count + 1] = emit_dims(graph, x, blocks.count + 1, TO_END);
	x = triga_graph_add_transpose(graph, reshape_to(graph, x, cut, rank), blocks.to_batch,
				      rank);
	return reshape_to(graph, x, result, blocks.count + 2);
}

const struct triga_value *tf_batch_to_space(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *block,
					    const struct triga_value *crops)
{
	const struct triga_value *cut[TRIGA_MAX_RANK], *result[TRIGA_MAX_SPATIAL + 2];
	struct blocks blocks;
	int rank;

	if (!read_blocks(graph, block, crops, &blocks))
		return NULL;
	rank = 2 * blocks.count + 2;
	result[0] = emit_binary(graph, TRIGA_DIV, emit_dim(graph, x, 0), blocks.area);
	cut[blocks.count] = result[0];
	for (int i = 0; i < blocks.count; i++) {
		const struct triga_value *length = emit_dim(graph, x, 1 + i);

		cut[i] = blocks.sides[i];
		cut[blocks.count + 1 + i] = length;
		result[1 + i] = emit_binary(graph, TRIGA_MUL, length, blocks.sides[i]);
	}
	cut[rank - 1] = emit_extent(graph, x, blocks.count + 1, TO_END);
	result[blocks.count + 1] = emit_dims(graph, x, blocks.count + 1, TO_END);
	x = triga_graph_add_transpose(graph, reshape_to(graph, x, cut, rank), blocks.to_space,
				      rank);
	x = reshape_to(graph, x, result, blocks.count + 2);
	crops = emit_unary(graph, TRIGA_NEG, blocks.margins);
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(x, crops, NULL, blocks.axes), NULL);
}

/* Both ways, an image is cut into [batch, rows, a, b, rest], and a changes places with b. */
static const struct triga_value *move_depth(struct triga_graph *graph, const struct triga_value *x,
					    int32_t side, bool to_space)
{
	enum triga_binary space = to_space ? TRIGA_MUL : TRIGA_DIV;
	const struct triga_value *result[4], *cut[5];

	if (side < 1)
		triga_graph_fail(graph, -EINVAL, "the side of a block is %d", side);
	x = tf_with_rank(graph, x, 4);
	for (int axis = 0; axis < 4; axis++)
		result[axis] = emit_dim(graph, x, axis);
	cut[0] = result[0];
	cut[1] = result[1];
	cut[2] = result[2];
	result[1] = emit_with(graph, space, result[1], side);
	result[2] = emit_with(graph, space, result[2], side);
	cut[3] = EMIT_INTS(graph, side);
	cut[4] = emit_with(graph, to_space ? TRIGA_DIV : TRIGA_MUL, result[3], side);
	result[3] = emit_with(graph, to_space ? TRIGA_DIV : TRIGA_MUL, cut[4], side);
	if (!to_space) {
		cut[1] = result[1];
		cut[2] = cut[3];
		cut[3] = result[2];
	}
	x = triga_graph_add_transpose(graph, reshape_to(graph, x, cut, 5),
				      (const int32_t[]){ 0, 1, 3, 2, 4 }, 5);
	return reshape_to(graph, x, result, 4);
}

const struct triga_value *tf_depth_to_space(struct triga_graph *graph, const struct triga_value *x,
					    int32_t side)
{
	return move_depth(graph, x, side, true);
}

const struct triga_value *tf_space_to_depth(struct triga_graph *graph, const struct triga_value *x,
					    int32_t side)
{
	return move_depth(graph, x, side, false);
}

const struct triga_value *tf_broadcast_args(struct triga_graph *graph, const struct triga_value *a,
					    const struct triga_value *b)
{
	const struct triga_value *probe = triga_graph_add_scalar(graph, TRIGA_BOOL, 0);

	/* Only its shape is read, so it is never computed. */
	probe = emit_broadcast(graph, probe, tf_list(graph, a, "the first shape"));
	probe = emit_broadcast(graph, probe, tf_list(graph, b, "the second shape"));
	return emit_cast_like(graph, emit_shape(graph, probe), a);
}

const struct triga_value *tf_fit(struct triga_graph *graph, const struct triga_value *x, int axis,
				 const struct triga_value *length)
{
	const struct triga_value *missing =
		emit_binary(graph, TRIGA_SUB, length, emit_dim(graph, x, axis));
	const struct triga_value *pads = EMIT_JOIN(graph, EMIT_INTS(graph, 0), missing);

	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(x, pads, NULL, EMIT_INTS(graph, axis)), NULL);
}
