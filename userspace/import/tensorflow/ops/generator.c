// SPDX-License-Identifier: MIT
/* Ops that make tensors out of shapes and a few numbers. */
#include "tensorflow/node.h"

static const struct triga_value *as_out_type(struct node *node, const struct triga_value *x)
{
	return emit_cast(node->graph, x, node_type(node, "out_type", DT_INT32));
}

static const struct triga_value *lower_shapes(struct node *node)
{
	struct item *items = result_items(node->import, node->result, node->input_count);

	for (size_t i = 0; items && i < node->input_count; i++) {
		struct item item = node_item(node, i);
		const struct triga_value *x = item.kind == ITEM_COMPLEX ? item.value :
									  node_input(node, i);

		items[i].kind = ITEM_TENSOR;
		items[i].value = as_out_type(node, emit_shape(node->graph, x));
	}
	return NULL;
}

static const struct triga_value *lower_size(struct node *node)
{
	const struct triga_value *shape = emit_shape(node->graph, node_input(node, 0));

	return as_out_type(node,
			   emit_reduce(node->graph, TRIGA_REDUCE_PRODUCT, shape, NULL, false));
}

static const struct triga_value *lower_rank(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *rank = emit_shape(graph, emit_shape(graph, node_input(node, 0)));

	return emit_cast(graph, emit_scalar(graph, rank), TRIGA_INT32);
}

static const struct triga_value *lower_broadcast_args(struct node *node)
{
	return tf_broadcast_args(node->graph, node_input(node, 0), node_input(node, 1));
}

static const struct triga_value *lower_fill(struct node *node)
{
	const struct triga_value *value = emit_scalar(node->graph, node_input(node, 1));

	node_skip(node, "index_type");
	return emit_broadcast(node->graph, value, node_list(node, 0));
}

static const struct triga_value *lower_empty(struct node *node)
{
	const struct triga_value *zero =
		triga_graph_add_scalar(node->graph, node_type(node, "dtype", 0), 0);

	node_skip(node, "init");
	return emit_broadcast(node->graph, zero, node_list(node, 0));
}

/* The kind is the number. */
static const struct triga_value *lower_fill_like(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *number = emit_like(node->graph, x, node->kind);

	return emit_broadcast(node->graph, number, emit_shape(node->graph, x));
}

static const struct triga_value *lower_range(struct node *node)
{
	const struct triga_value *start = node_input(node, 0);
	const struct triga_value *limit = node_input(node, 1);

	return tf_range(node->graph, start, limit, node_input(node, 2));
}

static const struct triga_value *lower_linspace(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *start = node_input(node, 0), *stop = node_input(node, 1);
	const struct triga_value *count = node_list(node, 2);
	const struct triga_value *places = emit_positions(graph, count, 0);
	const struct triga_value *gaps =
		emit_with(graph, TRIGA_MAX, emit_with(graph, TRIGA_SUB, count, 1), 1);
	const struct triga_value *y = emit_binary(graph, TRIGA_SUB, stop, start);

	y = emit_binary(graph, TRIGA_DIV, y, emit_cast_like(graph, gaps, start));
	y = emit_binary(graph, TRIGA_MUL, y, emit_cast_like(graph, places, start));
	y = emit_binary(graph, TRIGA_ADD, y, start);
	return emit_select(graph, emit_binary(graph, TRIGA_EQUAL, places, gaps), stop, y);
}

static const struct triga_value *lower_one_hot(struct node *node)
{
	return emit_one_hot(node->graph, node_input(node, 0), node_int(node, "axis", -1),
			    node_input(node, 1), node_input(node, 2), node_input(node, 3));
}

/* TensorFlow's numbers differ from run to run, whatever the seeds are. */
static const struct triga_value *lower_random(struct node *node)
{
	struct triga_random_attrs attrs = { node_type(node, "dtype", 0), node->kind };

	node_skip(node, "seed seed2");
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_RANDOM, &attrs, node_list(node, 0));
}

static const struct triga_value *lower_band(struct node *node)
{
	return tf_band_part(node->graph, node_input(node, 0), node_input(node, 1),
			    node_input(node, 2));
}

/* Input @index, if the op's version has it, must be @only. */
static void only_main_diagonal(struct node *node, size_t index, double only)
{
	double number;

	node_skip(node, "align");
	if (node->kind && (!triga_value_scalar(node_input(node, index), &number) || number != only))
		triga_graph_fail(
			node->graph, -EOPNOTSUPP,
			"input %zu must be the constant %g: only the main diagonal is supported",
			index, only);
}

static const struct triga_value *lower_diagonal(struct node *node)
{
	static const double defaults[] = { 0, -1, -1, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		only_main_diagonal(node, 1 + i, defaults[i]);
	return tf_set_diagonal(node->graph, NULL, node_input(node, 0));
}

static const struct triga_value *lower_set_diagonal(struct node *node)
{
	only_main_diagonal(node, 2, 0);
	return tf_set_diagonal(node->graph, node_input(node, 0), node_input(node, 1));
}

static const struct triga_value *lower_diagonal_part(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *columns = emit_dim(graph, x, -1);
	const struct triga_value *places = emit_positions(
		graph, emit_binary(graph, TRIGA_MIN, emit_dim(graph, x, -2), columns), 0);
	const struct triga_value *batch = emit_dims(graph, x, 0, -2);

	only_main_diagonal(node, 1, 0);
	/* What pads the shorter diagonals. */
	if (node->kind)
		node_input(node, 2);
	x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			 EMIT_JOIN(graph, batch, emit_extent(graph, x, -2, TO_END)));
	return emit_gather(graph, x, -1,
			   emit_binary(graph, TRIGA_MUL, places,
				       emit_with(graph, TRIGA_ADD, columns, 1)));
}

const struct op generator_ops[] = {
	{ "BroadcastArgs", lower_broadcast_args },
	{ "Empty", lower_empty },
	{ "Fill", lower_fill },
	{ "LinSpace", lower_linspace },
	{ "MatrixBandPart", lower_band },
	{ "MatrixDiag", lower_diagonal, false },
	{ "MatrixDiagPart", lower_diagonal_part, false },
	{ "MatrixDiagPartV2", lower_diagonal_part, true },
	{ "MatrixDiagPartV3", lower_diagonal_part, true },
	{ "MatrixDiagV2", lower_diagonal, true },
	{ "MatrixDiagV3", lower_diagonal, true },
	{ "MatrixSetDiag", lower_set_diagonal, false },
	{ "MatrixSetDiagV2", lower_set_diagonal, true },
	{ "MatrixSetDiagV3", lower_set_diagonal, true },
	{ "OneHot", lower_one_hot },
	{ "OnesLike", lower_fill_like, 1 },
	{ "RandomStandardNormal", lower_random, true },
	{ "RandomUniform", lower_random, false },
	{ "Range", lower_range },
	{ "Rank", lower_rank },
	{ "Shape", lower_shapes },
	{ "ShapeN", lower_shapes },
	{ "Size", lower_size },
	{ "ZerosLike", lower_fill_like, 0 },
	{ 0 },
};
