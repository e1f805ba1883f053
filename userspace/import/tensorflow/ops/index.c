// SPDX-License-Identifier: MIT
/* Ops that read, write or find elements by their indices. */
#include "tensorflow/node.h"

static void read_policy(struct node *node)
{
	static const struct choice_row policies[] = { { "" }, { "DEFAULT" }, { "ERROR" }, { 0 } };

	node_choice(node, "bad_indices_policy", policies);
}

/* The kind says whether the axis is an input. */
static const struct triga_value *lower_gather(struct node *node)
{
	node_skip(node, "validate_indices");
	return tf_gather(node->graph, node_input(node, 0), node_input(node, 1),
			 node->kind ? node_constant(node, 2, "the axis") : 0,
			 node_int(node, "batch_dims", 0));
}

static const struct triga_value *lower_gather_nd(struct node *node)
{
	read_policy(node);
	return tf_gather_nd(node->graph, node_input(node, 0), node_input(node, 1));
}

static const struct triga_value *lower_scatter_nd(struct node *node)
{
	read_policy(node);
	return tf_scatter_nd(node->graph, node_input(node, 0), node_input(node, 1),
			     node_input(node, 2));
}

static const struct triga_value *lower_scatter_into(struct node *node)
{
	const struct triga_value *updates = node_input(node, 2);

	read_policy(node);
	if (node->kind == TRIGA_SUB)
		updates = emit_unary(node->graph, TRIGA_NEG, updates);
	return tf_scatter_into(node->graph, node_input(node, 0), node_input(node, 1), updates,
			       node->kind == TRIGA_SUB ? TRIGA_ADD : node->kind);
}

static const struct triga_value *lower_sparse_to_dense(struct node *node)
{
	node_skip(node, "validate_indices");
	return tf_sparse_to_dense(node->graph, node_input(node, 0), node_input(node, 1),
				  node_input(node, 2), node_input(node, 3));
}

static const struct triga_value *lower_where(struct node *node)
{
	return tf_where(node->graph, node_input(node, 0));
}

static const struct triga_value *lower_invert_permutation(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 1);
	const struct triga_value *places = emit_positions(graph, emit_dim(graph, x, 0), 0);

	return tf_scatter_into(graph, x, emit_column(graph, x, 1), emit_cast_like(graph, places, x),
			       TRIGA_BINARY_NONE);
}

static const struct triga_value *give_with_places(struct node *node,
						  const struct triga_value *values,
						  const struct triga_value *places)
{
	const struct triga_value *outputs[] = {
		values, emit_cast(node->graph, places, node_type(node, "out_idx", DT_INT32))
	};

	return node_give(node, outputs, ARRAY_SIZE(outputs));
}

static const struct triga_value *lower_unique(struct node *node)
{
	const struct triga_value *places = NULL;
	const struct triga_value *values = tf_unique(node->graph, node_input(node, 0), &places);

	return give_with_places(node, values, places);
}

static const struct triga_value *lower_difference(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 1);
	const struct triga_value *others = tf_with_rank(graph, node_input(node, 1), 1);
	const struct triga_value *found =
		emit_binary(graph, TRIGA_EQUAL, emit_column(graph, x, 1), others);
	const struct triga_value *places;

	found = emit_reduce(graph, TRIGA_REDUCE_MAX, found, EMIT_INTS(graph, 1), false);
	places = tf_list(graph, tf_where(graph, emit_unary(graph, TRIGA_NOT, found)), "the index");
	return give_with_places(node, emit_gather(graph, x, 0, places), places);
}

static const struct triga_value *lower_roll(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *axes = node_list(node, 2);
	int count = tf_length(graph, axes, TRIGA_MAX_RANK, "the list of axes");
	const struct triga_value *shifts =
		tf_with_length(graph, node_list(node, 1), 0, EMIT_INTS(graph, count));

	for (int i = 0; i < count; i++) {
		int axis = tf_constant_int(graph, emit_element(graph, axes, i), "the axis");
		struct triga_concat_attrs attrs = { .axis = axis };
		const struct triga_value *length = emit_dim(graph, x, axis);
		const struct triga_value *cut = emit_binary(graph, TRIGA_MOD,
							    emit_element(graph, shifts, i),
							    emit_with(graph, TRIGA_MAX, length, 1));
		const struct triga_value *tail;

		cut = emit_binary(graph, TRIGA_SUB, length, cut);
		tail = emit_slice(graph, x, axis, cut, length);
		x = emit_slice(graph, x, axis, EMIT_INTS(graph, 0), cut);
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &attrs, tail, x);
	}
	return x;
}

static const struct triga_value *lower_partition(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int32_t count = node_count(node, "num_partitions");
	struct item *items = result_items(node->import, node->result, count);
	/* Looking each number up fails on one that is out of range. */
	const struct triga_value *numbers =
		tf_gather(graph, emit_positions(graph, EMIT_INTS(graph, count), 0),
			  node_input(node, 1), 0, 0);

	for (int32_t i = 0; items && i < count; i++) {
		const struct triga_value *places =
			tf_where(graph, emit_with(graph, TRIGA_EQUAL, numbers, i));

		items[i] = (struct item){ ITEM_TENSOR, .value = tf_gather_nd(graph, x, places) };
	}
	return NULL;
}

/* The first half of the inputs says where the slices of the second go. */
static const struct triga_value *lower_stitch(struct node *node)
{
	struct triga_graph *graph = node->graph;
	size_t count = node->input_count / 2;
	const struct triga_value *length = EMIT_INTS(graph, -1);
	const struct triga_value *first = node_input(node, count), *y;

	for (size_t i = 0; i < count; i++)
		length = emit_binary(graph, TRIGA_MAX, length,
				     emit_reduce(graph, TRIGA_REDUCE_MAX, node_list(node, i), NULL,
						 true));
	y = emit_dims(graph, first, tf_rank(graph, node_input(node, 0), 0), TO_END);
	y = EMIT_JOIN(graph, emit_with(graph, TRIGA_ADD, length, 1), y);
	y = emit_broadcast(graph, emit_like(graph, first, 0), y);
	for (size_t i = 0; i < count; i++) {
		const struct triga_value *places = emit_reshape(
			graph, TRIGA_RESHAPE_UNSQUEEZE, node_input(node, i), EMIT_INTS(graph, -1));

		y = tf_scatter_into(graph, y, places, node_input(node, count + i),
				    TRIGA_BINARY_NONE);
	}
	return y;
}

static const struct triga_value *lower_unique_with_counts(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct unique unique =
		emit_unique(graph, tf_with_rank(graph, node_input(node, 0), 1), 0, false);
	enum triga_type type = node_type(node, "out_idx", DT_INT32);
	const struct triga_value *outputs[] = { unique.values,
						emit_cast(graph, unique.inverse, type),
						emit_cast(graph, unique.counts, type) };

	return node_give(node, outputs, ARRAY_SIZE(outputs));
}

const struct op index_ops[] = {
	{ "DynamicPartition", lower_partition },
	{ "DynamicStitch", lower_stitch },
	{ "Gather", lower_gather, false },
	{ "GatherNd", lower_gather_nd },
	{ "GatherV2", lower_gather, true },
	{ "InvertPermutation", lower_invert_permutation },
	{ "ListDiff", lower_difference, .outputs = "out idx" },
	{ "ParallelDynamicStitch", lower_stitch },
	{ "Roll", lower_roll },
	{ "ScatterNd", lower_scatter_nd },
	{ "SparseToDense", lower_sparse_to_dense },
	{ "TensorScatterAdd", lower_scatter_into, TRIGA_ADD },
	{ "TensorScatterMax", lower_scatter_into, TRIGA_MAX },
	{ "TensorScatterMin", lower_scatter_into, TRIGA_MIN },
	{ "TensorScatterSub", lower_scatter_into, TRIGA_SUB },
	{ "TensorScatterUpdate", lower_scatter_into, TRIGA_BINARY_NONE },
	{ "Unique", lower_unique, .outputs = "y idx" },
	{ "UniqueWithCounts", lower_unique_with_counts, .outputs = "y idx count" },
	{ "Where", lower_where },
	{ 0 },
};
