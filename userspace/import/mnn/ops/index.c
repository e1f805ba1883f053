// SPDX-License-Identifier: MIT
/* Ops that take or give indices. */
#include "mnn/node.h"

static const struct triga_value *lower_gather(struct mnn_node *node)
{
	const struct triga_value *x = node_input(node, 0), *indices = node_input(node, 1);
	int32_t axis = node_constant_int(node, 2, 0);

	if (node->params_type == PARAMS_AXIS)
		axis = flat_int(node->params, 0, 0);
	return emit_gather(node->graph, x, axis, indices);
}

/* With batch axes, the converter has added each batch's offset to its first index. */
static const struct triga_value *lower_gather_nd(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_gather_attrs attrs = { TRIGA_INDEX_ND };
	const struct triga_value *x = node_input(node, 0);
	int64_t merged = flat_int(node->params, 0, 0) + INT64_C(1);

	if (merged > 1)
		x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
				 EMIT_JOIN(graph, emit_extent(graph, x, 0, merged),
					   emit_dims(graph, x, merged, TO_END)));
	return TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, x, node_input(node, 1));
}

static const struct triga_value *lower_gather_elements(struct mnn_node *node)
{
	struct triga_gather_attrs attrs = { TRIGA_INDEX_ELEMENTS, node_constant_int(node, 2, 0) };

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_GATHER, &attrs, node_input(node, 0),
			      node_input(node, 1));
}

/* One of BinaryOp's operations, or -1. */
static enum triga_binary read_combination(struct mnn_node *node)
{
	static const enum triga_binary kinds[] = { TRIGA_ADD, TRIGA_SUB, TRIGA_MUL, [8] = TRIGA_MIN,
						   TRIGA_MAX };
	int32_t operation = node->params_type ? flat_int(node->params, 0, 0) : -1;

	if (operation < 0)
		return TRIGA_BINARY_NONE;
	if ((size_t)operation < ARRAY_SIZE(kinds) && kinds[operation])
		return kinds[operation];
	node_refuse(node, "reduction %d is not supported", operation);
	return TRIGA_BINARY_NONE;
}

static const struct triga_value *lower_scatter_nd(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_scatter_attrs attrs = { TRIGA_INDEX_ND, .combine = read_combination(node) };
	const struct triga_value *updates = node_input(node, 1);
	const struct triga_value *x =
		node_optional(node, 3) ?:
			emit_broadcast(graph, emit_like(graph, updates, 0), node_list(node, 2));

	if (updates)
		node->format = node->input_formats[1];
	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, x, node_input(node, 0), updates);
}

static const struct triga_value *lower_scatter_elements(struct mnn_node *node)
{
	struct triga_scatter_attrs attrs = { TRIGA_INDEX_ELEMENTS, node_constant_int(node, 3, 0),
					     read_combination(node) };

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_SCATTER, &attrs, node_input(node, 0),
			      node_input(node, 1), node_input(node, 2));
}

static const struct triga_value *lower_one_hot(struct mnn_node *node)
{
	return emit_one_hot(node->graph, node_input(node, 0), flat_int(node->params, 1, -1),
			    node_list(node, 1), node_input(node, 2), node_input(node, 3));
}

/* Only what is above 0 counts. */
static const struct triga_value *lower_where(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);

	return emit_cast(graph,
			 tf_where(graph, emit_binary(graph, TRIGA_LESS, emit_like(graph, x, 0), x)),
			 TRIGA_INT32);
}

static const struct triga_value *lower_unique(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x =
		emit_reshape(graph, TRIGA_RESHAPE_TO, node_input(node, 0), EMIT_INTS(graph, -1));
	struct unique found = emit_unique(graph, x, 0, true);
	const struct triga_value *more[] = {
		node->output_count == 2 ? found.inverse : found.first_places,
		found.inverse,
		found.counts,
	};

	for (size_t i = 0; i < 3 && i + 1 < node->output_count; i++)
		node->outputs[i + 1] = emit_cast(graph, more[i], TRIGA_INT32);
	return found.values;
}

/* The elements of the first input that the second lacks. */
static const struct triga_value *lower_set_difference(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 1);
	const struct triga_value *matches =
		emit_binary(graph, TRIGA_EQUAL, emit_column(graph, x, 1),
			    tf_with_rank(graph, node_input(node, 1), 1));
	const struct triga_value *places;

	matches = emit_reduce(graph, TRIGA_REDUCE_SUM, emit_cast(graph, matches, TRIGA_INT32),
			      EMIT_INTS(graph, 1), false);
	places = emit_nonzero(graph, emit_with(graph, TRIGA_EQUAL, matches, 0));
	return emit_gather(graph, x, 0,
			   emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, places, EMIT_INTS(graph, 0)));
}

static const struct triga_value *lower_segment_mean(struct mnn_node *node)
{
	return tf_segments(node->graph, TRIGA_REDUCE_MEAN, node_input(node, 0), node_input(node, 1),
			   NULL);
}

static const struct triga_value *lower_unravel_index(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *rest = node_input(node, 0), *dims = node_input(node, 1);
	const struct triga_value *places[TRIGA_MAX_RANK] = { 0 };
	int rank = tf_length(graph, dims, TRIGA_MAX_RANK, "the shape");

	if (!rank)
		return node_invalid(node, "its shape is empty");
	for (int axis = rank; axis--;) {
		const struct triga_value *length =
			emit_scalar(graph, emit_element(graph, dims, axis));

		places[axis] = axis ? emit_binary(graph, TRIGA_MOD, rest, length) : rest;
		rest = emit_binary(graph, TRIGA_DIV, rest, length);
	}
	return tf_pack(graph, places, rank, 0);
}

const struct mnn_op mnn_index_ops[] = {
	{ "Gather", lower_gather },
	{ "GatherElements", lower_gather_elements },
	{ "GatherND", lower_gather_nd, PARAMS_AXIS },
	{ "GatherV2", lower_gather },
	{ "OneHot", lower_one_hot, PARAMS_ONE_HOT },
	{ "ScatterElements", lower_scatter_elements, PARAMS_BINARY },
	{ "ScatterNd", lower_scatter_nd, PARAMS_BINARY },
	{ "Segment", lower_segment_mean },
	{ "SetDiff1D", lower_set_difference },
	{ "Unique", lower_unique },
	{ "UnravelIndex", lower_unravel_index },
	{ "Where", lower_where },
	{ 0 },
};
