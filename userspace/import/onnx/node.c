// SPDX-License-Identifier: MIT
/* A node's inputs and outputs, round the call of its lowering. */
#include <stdarg.h>
#include <stdio.h>

#include "onnx/node.h"

void *node_fail(struct onnx_node *node, int code, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	triga_graph_fail(node->graph, code, "%s", text);
	return NULL;
}

const struct triga_value *node_optional(struct onnx_node *node, size_t index)
{
	if (node->inputs_read <= index)
		node->inputs_read = index + 1;
	return index < node->input_count ? node->inputs[index] : NULL;
}

const struct triga_value *node_input(struct onnx_node *node, size_t index)
{
	const struct triga_value *input = node_optional(node, index);

	return input ? input : node_invalid(node, "input %zu is missing", index);
}

bool node_wants(const struct onnx_node *node, size_t output)
{
	return output < node->output_count && node->output_names[output].bytes;
}

void node_give(struct onnx_node *node, size_t output, const struct triga_value *value)
{
	if (node_wants(node, output))
		node->outputs[output] = value;
}

int node_rank(struct onnx_node *node, const struct triga_value *x, int least)
{
	return checked_rank(node->graph, x, least);
}

const struct triga_value *node_input_of_rank(struct onnx_node *node, size_t index, int rank)
{
	const struct triga_value *x = node_input(node, index);
	char text[TRIGA_SHAPE_TEXT];

	if (!dims_differ(rank_of(x), rank))
		return x;
	return node_invalid(node, "input \"%.600s\" has shape %s, but needs rank %d",
			    triga_value_name(x), triga_shape_text(triga_value_shape(x), text),
			    rank);
}

int node_axis(struct onnx_node *node, int64_t axis, int rank)
{
	return checked_axis(node->graph, axis, rank);
}

static void read_inputs(struct onnx_node *node, struct wire_span message)
{
	struct onnx_pool *scratch = &node->import->scratch;
	struct wire_field field;

	node->inputs = onnx_alloc(scratch, wire_count(message, NODE_INPUT), sizeof(void *));
	while (node->inputs && wire_next(&message, NODE_INPUT, &field)) {
		const char *name = onnx_text(scratch, field.span);
		const struct triga_value *input = triga_graph_find(node->graph, name);

		if (!input && name[0])
			node_invalid(node, "its input \"%.600s\" is not in the graph", name);
		node->inputs[node->input_count++] = input;
	}
}

static void read_outputs(struct onnx_node *node, struct wire_span message)
{
	struct onnx_pool *scratch = &node->import->scratch;
	size_t count = wire_count(message, NODE_OUTPUT);
	struct wire_field field;

	if (!count)
		node_invalid(node, "it has no outputs");
	node->outputs = onnx_alloc(scratch, count, sizeof(void *));
	node->output_names = onnx_alloc(scratch, count, sizeof(*node->output_names));
	while (node->output_names && wire_next(&message, NODE_OUTPUT, &field))
		node->output_names[node->output_count++] = field.span;
}

static void refuse_unread_inputs(struct onnx_node *node)
{
	for (size_t i = node->inputs_read; i < node->input_count; i++) {
		if (node->inputs[i])
			node_invalid(node, "in opset %d it has no input %zu", node->opset, i);
	}
}

static void name_outputs(struct onnx_node *node)
{
	for (size_t i = 0; i < node->output_count; i++) {
		const char *name = onnx_text(&node->import->scratch, node->output_names[i]);

		if (name[0] && !node->outputs[i])
			node_refuse(node, "output %zu, \"%.600s\", is not supported", i, name);
		else if (name[0])
			triga_graph_name(node->graph, node->outputs[i], name);
	}
}

void onnx_add_node(struct onnx_import *import, struct wire_span message)
{
	struct onnx_node node = {
		.import = import,
		.graph = import->graph,
		.op = onnx_find_op(message),
		.opset = import->opset,
	};

	if (node.op == &onnx_custom_op)
		node.custom = onnx_find_custom_op(message);
	triga_graph_set_origin(node.graph,
			       onnx_text(&import->scratch, wire_bytes(message, NODE_NAME)),
			       node.custom ? node.custom->name : node.op->name);
	read_inputs(&node, message);
	read_outputs(&node, message);
	node_read_attributes(&node, message);
	if (triga_graph_status(node.graph))
		return;
	node.outputs[0] = node.op->lower(&node);
	refuse_unread_inputs(&node);
	node_refuse_unread_attributes(&node);
	name_outputs(&node);
}
