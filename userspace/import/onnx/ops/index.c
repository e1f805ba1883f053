// SPDX-License-Identifier: MIT
/* Ops that read, write or find elements by their indices. */
#include "onnx/node.h"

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

static const struct triga_value *lower_scatter(struct onnx_node *node)
{
	static const struct onnx_choice reductions[] = {
		{ "none", TRIGA_BINARY_NONE }, { "add", TRIGA_ADD }, { "mul", TRIGA_MUL },
		{ "max", TRIGA_MAX },	       { "min", TRIGA_MIN }, { 0 },
	};
	struct triga_scatter_attrs attrs = {
		.mode = node->op->kind,
		.combine = node_choice(node, "reduction", reductions),
	};
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *indices = node_input(node, 1);
	const struct triga_value *updates = node_input(node, 2);

	if (attrs.mode == TRIGA_INDEX_ELEMENTS)
		attrs.axis = node_int(node, "axis", 0);
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_SCATTER, &attrs, x, indices, updates);
}

static const struct triga_value *nonzero(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *found[2];

	triga_graph_add_node(graph, TRIGA_OP_NONZERO, NULL, 0, TRIGA_INPUTS(x), found);
	return emit_slice(graph, found[0], 1, EMIT_INTS(graph, 0), found[1]);
}

static const struct triga_value *lower_nonzero(struct onnx_node *node)
{
	return nonzero(node->graph, node_input(node, 0));
}

static const struct triga_value *lower_compress(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *indices = nonzero(graph, node_input_of_rank(node, 1, 1));

	indices = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, indices, EMIT_INTS(graph, 0));
	if (!node_has(node, "axis"))
		x = triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1));
	return emit_gather(graph, x, node_int(node, "axis", 0), indices);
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
	{ 0 },
};
