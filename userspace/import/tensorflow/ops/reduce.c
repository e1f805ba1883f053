// SPDX-License-Identifier: MIT
/* Reductions, along axes or over segments. */
#include "tensorflow/node.h"

static const struct triga_value *reduce(struct node *node, const struct triga_value *x)
{
	return emit_reduce(node->graph, node->kind, x, node_list(node, 1),
			   node_flag(node, "keep_dims", false));
}

static const struct triga_value *lower_reduce(struct node *node)
{
	return reduce(node, node_input(node, 0));
}

static const struct triga_value *squares(struct node *node)
{
	return emit_unary(node->graph, TRIGA_SQUARE, node_input(node, 0));
}

static const struct triga_value *lower_norm(struct node *node)
{
	return emit_unary(node->graph, TRIGA_SQRT, reduce(node, squares(node)));
}

static const struct triga_value *lower_l2_loss(struct node *node)
{
	const struct triga_value *sum =
		emit_reduce(node->graph, TRIGA_REDUCE_SUM, squares(node), NULL, false);

	return emit_with(node->graph, TRIGA_DIV, sum, 2);
}

static const struct triga_value *lower_arg(struct node *node)
{
	const struct triga_value *places = emit_reduce(node->graph, node->kind, node_input(node, 0),
						       node_list(node, 1), false);

	return emit_cast(node->graph, places, node_type(node, "output_type", DT_INT64));
}

/* The kind says whether it multiplies. */
static const struct triga_value *lower_cumulate(struct node *node)
{
	struct triga_cumulate_attrs attrs = {
		.exclusive = node_flag(node, "exclusive", false),
		.reverse = node_flag(node, "reverse", false),
		.product = node->kind,
	};

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_CUMULATE, &attrs, node_input(node, 0),
			      node_input(node, 1));
}

/* The kind says whether k is an input. */
static const struct triga_value *lower_top_k(struct node *node)
{
	struct triga_topk_attrs attrs = { .axis = -1 };
	const struct triga_value *k = node->kind ? node_input(node, 1) :
						   EMIT_INTS(node->graph, node_int(node, "k", -1));
	const struct triga_value *outputs[2] = { 0 };

	node_skip(node, "sorted");
	triga_graph_add_node(node->graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs),
			     TRIGA_INPUTS(node_input(node, 0), k), outputs);
	outputs[1] = emit_cast(node->graph, outputs[1], node_type(node, "index_type", DT_INT32));
	return node_give(node, outputs, ARRAY_SIZE(outputs));
}

static const struct triga_value *lower_segments(struct node *node)
{
	return tf_segments(node->graph, node->kind, node_input(node, 0), node_input(node, 1), NULL);
}

static const struct triga_value *lower_unsorted_segments(struct node *node)
{
	return tf_segments(node->graph, node->kind, node_input(node, 0), node_input(node, 1),
			   node_input(node, 2));
}

static const struct triga_value *lower_sparse_segments(struct node *node)
{
	const struct triga_value *rows =
		tf_gather(node->graph, node_input(node, 0), node_input(node, 1), 0, 0);

	node_skip(node, "sparse_gradient");
	return tf_segments(node->graph, node->kind, rows, node_input(node, 2), NULL);
}

/* How many of @sorted, along its last axis, are to each of @x as @order says. */
static const struct triga_value *count_before(struct triga_graph *graph, enum triga_binary order,
					      const struct triga_value *sorted,
					      const struct triga_value *x)
{
	const struct triga_value *last = EMIT_INTS(graph, -1);

	x = emit_binary(graph, order, sorted,
			emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, last));
	return emit_reduce(graph, TRIGA_REDUCE_SUM, emit_cast(graph, x, TRIGA_INT32), last, false);
}

static const struct triga_value *lower_search(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *sorted = tf_with_rank(graph, node_input(node, 0), 2);
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 1), 2);

	sorted = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, sorted, EMIT_INTS(graph, 1));
	return emit_cast(graph, count_before(graph, node->kind, sorted, x),
			 node_type(node, "out_type", DT_INT32));
}

static const struct triga_value *lower_buckets(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *bounds = node_floats(node, "boundaries");

	if (triga_value_type(x) == TRIGA_FLOAT64)
		bounds = emit_cast_like(graph, bounds, x);
	return count_before(graph, TRIGA_LESS_EQUAL, bounds, emit_cast_like(graph, x, bounds));
}

/* Numbers from the size on are not counted. Empty weights are ones. */
static const struct triga_value *lower_bincount(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *numbers = node_list(node, 0);
	const struct triga_value *size = node_list(node, 1);
	const struct triga_value *weights = node_input(node, 2);
	const struct triga_value *counts;

	if (node->kind && tf_rank(graph, node_input(node, 0), 0) > 1)
		return node_refuse(node, "counting each row by itself is not supported");
	if (elements_of(weights))
		weights = triga_graph_add_reshape(graph, weights, TRIGA_SHAPE(-1));
	else
		weights = emit_broadcast(graph, emit_like(graph, weights, 1),
					 emit_shape(graph, numbers));
	counts = emit_broadcast(graph, emit_like(graph, weights, 0),
				emit_with(graph, TRIGA_ADD, size, 1));
	numbers = emit_column(graph, emit_binary(graph, TRIGA_MIN, numbers, size), 1);
	if (node_flag(node, "binary_output", false))
		counts = tf_scatter_into(graph, counts, numbers,
					 emit_broadcast(graph, emit_like(graph, weights, 1),
							emit_shape(graph, weights)),
					 TRIGA_MAX);
	else
		counts = tf_scatter_into(graph, counts, numbers, weights, TRIGA_ADD);
	return emit_slice(graph, counts, 0, EMIT_INTS(graph, 0), size);
}

const struct op reduce_ops[] = {
	{ "All", lower_reduce, TRIGA_REDUCE_MIN },
	{ "Any", lower_reduce, TRIGA_REDUCE_MAX },
	{ "ArgMax", lower_arg, TRIGA_REDUCE_ARGMAX },
	{ "ArgMin", lower_arg, TRIGA_REDUCE_ARGMIN },
	{ "Bincount", lower_bincount, false },
	{ "Bucketize", lower_buckets },
	{ "Cumprod", lower_cumulate, true },
	{ "Cumsum", lower_cumulate, false },
	{ "DenseBincount", lower_bincount, true },
	{ "EuclideanNorm", lower_norm, TRIGA_REDUCE_SUM },
	{ "L2Loss", lower_l2_loss },
	{ "LowerBound", lower_search, TRIGA_LESS },
	{ "Max", lower_reduce, TRIGA_REDUCE_MAX },
	{ "Mean", lower_reduce, TRIGA_REDUCE_MEAN },
	{ "Min", lower_reduce, TRIGA_REDUCE_MIN },
	{ "Prod", lower_reduce, TRIGA_REDUCE_PRODUCT },
	{ "SegmentMax", lower_segments, TRIGA_REDUCE_MAX },
	{ "SegmentMean", lower_segments, TRIGA_REDUCE_MEAN },
	{ "SegmentMin", lower_segments, TRIGA_REDUCE_MIN },
	{ "SegmentProd", lower_segments, TRIGA_REDUCE_PRODUCT },
	{ "SegmentSum", lower_segments, TRIGA_REDUCE_SUM },
	{ "SparseSegmentMean", lower_sparse_segments, TRIGA_REDUCE_MEAN },
	{ "SparseSegmentSum", lower_sparse_segments, TRIGA_REDUCE_SUM },
	{ "Sum", lower_reduce, TRIGA_REDUCE_SUM },
	{ "TopK", lower_top_k, false, .outputs = "values indices" },
	{ "TopKV2", lower_top_k, true, .outputs = "values indices" },
	{ "UnsortedSegmentMax", lower_unsorted_segments, TRIGA_REDUCE_MAX },
	{ "UnsortedSegmentMin", lower_unsorted_segments, TRIGA_REDUCE_MIN },
	{ "UnsortedSegmentProd", lower_unsorted_segments, TRIGA_REDUCE_PRODUCT },
	{ "UnsortedSegmentSum", lower_unsorted_segments, TRIGA_REDUCE_SUM },
	{ "UpperBound", lower_search, TRIGA_LESS_EQUAL },
	{ 0 },
};
