// SPDX-License-Identifier: MIT
/* Ops that read, write or find elements by their indices. */
#include "onnx/ops/terms.h"

static const struct triga_value *lower_gather(struct onnx_node *node)
{
	struct triga_gather_attrs attrs = { .mode = node->op->kind };
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *indices = node_input(node, 1);

	if (attrs.mode == TRIGA_INDEX_ND)
		attrs.batch_axes = node_int(node, "batch_dims", 0);
	else
		attrs.axis = node_int(node, "axis", 0);
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_GATHER, &attrs, x, indices);
}

/* What is there counts as one of the numbers. Integers round down. */
static const struct triga_value *scatter_mean(struct triga_graph *graph,
					      struct triga_scatter_attrs attrs,
					      const struct triga_value *x,
					      const struct triga_value *indices,
					      const struct triga_value *updates)
{
	enum triga_type type = triga_value_type(x);
	const struct triga_value *sum, *one, *count;

	if (!triga_type_is_float(type))
		type = triga_type_is_signed(type) ? TRIGA_INT64 : TRIGA_UINT64;
	else if (type != TRIGA_FLOAT64)
		type = TRIGA_FLOAT32;
	attrs.combine = TRIGA_ADD;
	sum = TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, emit_cast(graph, x, type), indices,
			     emit_cast(graph, updates, type));
	one = emit_like(graph, sum, 1);
	count = TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs,
			       emit_broadcast(graph, one, emit_shape(graph, x)), indices,
			       emit_broadcast(graph, one, emit_shape(graph, updates)));
	if (!triga_type_is_float(type))
		sum = minus(graph, sum, emit_binary(graph, TRIGA_MOD, sum, count));
	return emit_cast_like(graph, over(graph, sum, count), x);
}

static const struct triga_value *lower_scatter(struct onnx_node *node)
{
	static const struct onnx_choice reductions[] = {
		{ "none", TRIGA_BINARY_NONE },
		{ "add", TRIGA_ADD },
		{ "mul", TRIGA_MUL },
		{ "max", TRIGA_MAX },
		{ "min", TRIGA_MIN },
		{ "mean", TRIGA_DIV },
		{ 0 },
	};
	struct triga_scatter_attrs attrs = {
		.mode = node->op->kind,
		.combine = node_choice(node, "reduction", reductions),
	};
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *indices = node_input(node, 1);
	const struct triga_value *updates = node_input(node, 2);

	if (triga_value_type(x) == TRIGA_BOOL && attrs.combine == TRIGA_ADD)
		attrs.combine = TRIGA_OR;
	if (triga_value_type(x) == TRIGA_BOOL && attrs.combine == TRIGA_MUL)
		attrs.combine = TRIGA_AND;
	if (attrs.mode == TRIGA_INDEX_ELEMENTS)
		attrs.axis = node_int(node, "axis", 0);
	if (attrs.combine != TRIGA_DIV)
		return TRIGA_ADD_NODE(node->graph, TRIGA_OP_SCATTER, &attrs, x, indices, updates);
	if (node->opset < 29 || triga_value_type(x) == TRIGA_BOOL)
		return node_invalid(node, "reduction = \"mean\" needs numbers, and opset 29");
	return scatter_mean(node->graph, attrs, x, indices, updates);
}

static const struct triga_value *lower_nonzero(struct onnx_node *node)
{
	return emit_nonzero(node->graph, node_input(node, 0));
}

static const struct triga_value *lower_compress(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *indices = emit_nonzero(graph, node_input_of_rank(node, 1, 1));

	indices = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, indices, EMIT_INTS(graph, 0));
	if (!node_has(node, "axis"))
		x = triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1));
	return emit_gather(graph, x, node_int(node, "axis", 0), indices);
}

static const struct triga_value *lower_unique(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	struct unique unique;

	if (!node_has(node, "axis"))
		x = triga_graph_add_reshape(node->graph, x, TRIGA_SHAPE(-1));
	unique = emit_unique(node->graph, x, node_int(node, "axis", 0),
			     node_flag(node, "sorted", true));
	node_give(node, 1, unique.first_places);
	node_give(node, 2, unique.inverse);
	node_give(node, 3, unique.counts);
	return unique.values;
}

static const struct triga_value *lower_tensor_scatter(struct onnx_node *node)
{
	static const struct onnx_choice wraps[] = { { "linear", false },
						    { "circular", true },
						    { 0 } };
	struct triga_graph *graph = node->graph;
	const struct triga_value *cache = node_input(node, 0);
	const struct triga_value *update = node_input(node, 1);
	const struct triga_value *starts = node_optional(node, 2);
	int rank = node_rank(node, cache, 2);
	struct triga_scatter_attrs attrs = {
		.mode = TRIGA_INDEX_ELEMENTS,
		.axis = node_axis(node, node_int(node, "axis", -2), rank),
	};
	const struct triga_value *length = emit_dim(graph, update, attrs.axis);
	const struct triga_value *places = emit_positions(graph, length, rank - 1 - attrs.axis);

	if (!attrs.axis)
		return node_invalid(node, "its axis is that of the batch");
	if (starts)
		places =
			emit_binary(graph, TRIGA_ADD, places, emit_column(graph, starts, rank - 1));
	if (node_choice(node, "mode", wraps))
		places = emit_binary(graph, TRIGA_MOD, places, emit_dim(graph, cache, attrs.axis));
	places = emit_broadcast(graph, places, emit_shape_with(graph, cache, attrs.axis, length));
	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, cache, places, update);
}

const struct onnx_op onnx_index_ops[] = {
	{ "Compress", lower_compress },
	{ "Gather", lower_gather, TRIGA_INDEX_AXIS },
	{ "GatherElements", lower_gather, TRIGA_INDEX_ELEMENTS },
	{ "GatherND", lower_gather, TRIGA_INDEX_ND },
	{ "NonZero", lower_nonzero },
	{ "Scatter", lower_scatter, TRIGA_INDEX_ELEMENTS },
	{ "ScatterElements", lower_scatter, TRIGA_INDEX_ELEMENTS },
	{ "ScatterND", lower_scatter, TRIGA_INDEX_ND },
	{ "TensorScatter", lower_tensor_scatter },
	{ "Unique", lower_unique },
	{ 0 },
};
