// SPDX-License-Identifier: MIT
/* Ops that rearrange a tensor's elements. */
#include "onnx/node.h"

static const struct triga_value *lower_reshape(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	bool literal = node_flag(node, "allowzero", false);

	return emit_reshape(node->graph, literal ? TRIGA_RESHAPE_TO : TRIGA_RESHAPE_KEEP_ZEROS, x,
			    node_input(node, 1));
}

static const struct triga_value *lower_flatten(struct onnx_node *node)
{
	const struct triga_value *axis = EMIT_INTS(node->graph, node_int(node, "axis", 1));

	return emit_reshape(node->graph, TRIGA_RESHAPE_FLATTEN, node_input(node, 0), axis);
}

static const struct triga_value *lower_squeeze(struct onnx_node *node)
{
	const struct triga_value *axes = node_operand(node, "axes", 1, 13);

	if (node->opset < 13 && !elements_of(axes))
		axes = NULL;
	return emit_reshape(node->graph, TRIGA_RESHAPE_SQUEEZE, node_input(node, 0), axes);
}

static const struct triga_value *required_operand(struct onnx_node *node, const char *name,
						  size_t index, int since)
{
	const struct triga_value *operand = node_operand(node, name, index, since);

	if (!operand)
		node_invalid(node, "%s \"%s\" is missing",
			     node->opset < since ? "attribute" : "input", name);
	return operand;
}

static const struct triga_value *lower_unsqueeze(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return emit_reshape(node->graph, TRIGA_RESHAPE_UNSQUEEZE, x,
			    required_operand(node, "axes", 1, 13));
}

static const struct triga_value *lower_transpose(struct onnx_node *node)
{
	int32_t perm[TRIGA_MAX_RANK];
	int rank = node_ints(node, "perm", 0, perm, TRIGA_MAX_RANK);

	return triga_graph_add_transpose(node->graph, node_input(node, 0), perm, rank);
}

static const struct triga_value *lower_concat(struct onnx_node *node)
{
	struct triga_concat_attrs attrs = { .axis = node_int(node, "axis", 0) };

	node_require(node, "axis");
	for (size_t i = 0; i < node->input_count; i++)
		node_input(node, i);
	return triga_graph_add_node(node->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs),
				    node->inputs, node->input_count, NULL);
}

static const struct triga_value *lower_slice(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *starts = required_operand(node, "starts", 1, 10);
	const struct triga_value *ends = required_operand(node, "ends", 2, 10);
	const struct triga_value *axes = node_operand(node, "axes", 3, 10);
	const struct triga_value *steps = node->opset < 10 ? NULL : node_optional(node, 4);

	return triga_graph_add_node(node->graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, starts, ends, axes, steps), NULL);
}

/* Slices would hide parts that miss the length of the axis. A reshape fails once it is known. */
static const struct triga_value *check_parts(struct onnx_node *node, const struct triga_value *x,
					     int axis, const struct triga_value *total)
{
	int64_t length = dim_of(x, axis);
	int64_t sum;

	if (length == TRIGA_UNKNOWN || triga_value_ints(total, &sum, 1) != 1)
		return emit_reshape(node->graph, TRIGA_RESHAPE_TO, x,
				    emit_shape_with(node->graph, x, axis, total));
	if (sum != length)
		return node_invalid(node,
				    "its parts add up to %" PRId64
				    ", but axis %d has length %" PRId64,
				    sum, axis, length);
	return x;
}

/* The length of each of the node's equal parts. Only from opset 18 may the last be shorter. */
static const struct triga_value *equal_part(struct onnx_node *node, const struct triga_value *x,
					    int axis)
{
	struct triga_graph *graph = node->graph;
	double count = (double)node->output_count;
	const struct triga_value *length = emit_dim(graph, x, axis);

	if (node->opset >= 18 && node_int64(node, "num_outputs", 0) != count)
		return node_invalid(node, "it needs the input \"split\", or num_outputs = %g",
				    count);
	return emit_with(graph, TRIGA_DIV, emit_with(graph, TRIGA_ADD, length, count - 1), count);
}

static const struct triga_value *lower_split(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *parts = node_operand(node, "split", 1, 13);
	const struct triga_value *start = EMIT_INTS(graph, 0);
	int axis = node_axis(node, node_int(node, "axis", 0), node_rank(node, x, 1));
	const struct triga_value *part = parts ? NULL : equal_part(node, x, axis);
	int64_t length;

	if (parts && elements_of(parts) == TRIGA_UNKNOWN)
		parts = triga_graph_add_reshape(graph, parts,
						TRIGA_SHAPE((int64_t)node->output_count));
	if (parts && elements_of(parts) != (int64_t)node->output_count)
		return node_invalid(node,
				    "\"split\" must have a length for each of the %zu outputs",
				    node->output_count);
	if (parts)
		x = check_parts(node, x, axis,
				emit_reduce(graph, TRIGA_REDUCE_SUM, parts, NULL, true));
	else if (node->opset < 18)
		x = check_parts(node, x, axis,
				emit_with(graph, TRIGA_MUL, part, (double)node->output_count));
	for (size_t i = 0; i < node->output_count; i++) {
		const struct triga_value *end;

		if (parts)
			part = emit_element(graph, parts, (int64_t)i);
		if (triga_value_ints(part, &length, 1) == 1 && length < 0)
			return node_invalid(node, "part %zu has length %" PRId64, i, length);
		end = emit_binary(graph, TRIGA_ADD, start, part);
		node->outputs[i] = emit_slice(graph, x, axis, start, end);
		start = end;
	}
	return node->outputs[0];
}

static const struct triga_value *lower_expand(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return emit_broadcast(node->graph, x, node_input(node, 1));
}

static const struct triga_value *lower_tile(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *repeats = node_input(node, 1);

	if (elements_of(repeats) == TRIGA_UNKNOWN)
		repeats = triga_graph_add_reshape(node->graph, repeats,
						  TRIGA_SHAPE(node_rank(node, x, 0)));
	return emit_tile(node->graph, x, repeats);
}

static const struct triga_value *lower_pad(struct onnx_node *node)
{
	static const struct onnx_choice modes[] = {
		{ "constant", TRIGA_PAD_CONSTANT },
		{ "reflect", TRIGA_PAD_REFLECT },
		{ "edge", TRIGA_PAD_EDGE },
		{ "wrap", TRIGA_PAD_WRAP },
		{ 0 },
	};
	struct triga_pad_attrs attrs = { .mode = node_choice(node, "mode", modes) };
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *pads = required_operand(node, "pads", 1, 11);
	const struct triga_value *axes = node->opset < 18 ? NULL : node_optional(node, 3);
	const struct triga_value *value;

	if (node->opset < 11)
		value = emit_like(node->graph, x, node_float(node, "value", 0));
	else
		value = emit_scalar(node->graph, node_optional(node, 2));
	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_PAD, &attrs, x, pads, value, axes);
}

static const struct triga_value *lower_center_crop_pad(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *axes = node_int_vector(node, "axes");
	const struct triga_value *dims = emit_shape(graph, x);
	const struct triga_value *growth, *before, *after, *pads;

	if (axes)
		dims = emit_gather(graph, dims, 0, axes);
	growth = emit_cast(graph, node_input(node, 1), TRIGA_INT64);
	growth = emit_binary(graph, TRIGA_SUB, growth, dims);
	before = emit_with(graph, TRIGA_DIV, growth, 2);
	after = emit_binary(graph, TRIGA_SUB, growth, before);
	pads = EMIT_JOIN(graph, before, after);
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0, TRIGA_INPUTS(x, pads, NULL, axes),
				    NULL);
}

static const struct onnx_choice block_orders[] = {
	{ "DCR", BLOCKS_DEPTH_LAST },
	{ "CRD", BLOCKS_DEPTH_FIRST },
	{ 0 },
};

static const struct triga_value *lower_depth_to_space(struct onnx_node *node)
{
	const struct triga_value *x = node_input_of_rank(node, 0, 4);

	return emit_depth_to_space(node->graph, x, node_count(node, "blocksize"),
				   node_choice(node, "mode", block_orders));
}

static const struct triga_value *lower_space_to_depth(struct onnx_node *node)
{
	const struct triga_value *x = node_input_of_rank(node, 0, 4);

	return emit_space_to_depth(node->graph, x, node_count(node, "blocksize"),
				   node->opset < 28 ? BLOCKS_DEPTH_LAST :
						      node_choice(node, "mode", block_orders));
}

static const struct triga_value *lower_reverse_sequence(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *lengths = node_input_of_rank(node, 1, 1);

	return emit_reverse_sequences(node->graph, x, lengths, node_flag(node, "batch_axis", true),
				      node_flag(node, "time_axis", false));
}

const struct onnx_op onnx_movement_ops[] = {
	{ "CenterCropPad", lower_center_crop_pad },
	{ "Concat", lower_concat },
	{ "DepthToSpace", lower_depth_to_space },
	{ "Expand", lower_expand },
	{ "Flatten", lower_flatten },
	{ "Pad", lower_pad },
	{ "Reshape", lower_reshape },
	{ "ReverseSequence", lower_reverse_sequence },
	{ "Slice", lower_slice },
	{ "SpaceToDepth", lower_space_to_depth },
	{ "Split", lower_split },
	{ "Squeeze", lower_squeeze },
	{ "Tile", lower_tile },
	{ "Transpose", lower_transpose },
	{ "Unsqueeze", lower_unsqueeze },
	{ 0 },
};
