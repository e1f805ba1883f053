// SPDX-License-Identifier: MIT
/* A node's inputs and outputs, round the call of its lowering. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "onnx/function.h"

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

struct onnx_object node_optional_object(struct onnx_node *node, size_t index)
{
	if (node->inputs_read <= index)
		node->inputs_read = index + 1;
	return index < node->input_count ? node->objects[index] : (struct onnx_object){ 0 };
}

struct onnx_object node_object(struct onnx_node *node, size_t index)
{
	struct onnx_object object = node_optional_object(node, index);

	if (object_is_absent(object))
		node_invalid(node, "input %zu is missing", index);
	return object;
}

const struct triga_value *node_optional(struct onnx_node *node, size_t index)
{
	struct onnx_object object = node_optional_object(node, index);

	if (object.sequence || object.present)
		return node_invalid(node, "input %zu is %s, but must be a tensor", index,
				    object.present ? "an optional" : "a sequence");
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
	size_t count = wire_count(message, NODE_INPUT);
	struct wire_field field;

	node->objects = onnx_alloc(scratch, count, sizeof(*node->objects));
	node->inputs = onnx_alloc(scratch, count, sizeof(void *));
	while (node->objects && node->inputs && wire_next(&message, NODE_INPUT, &field)) {
		size_t index = node->input_count++;
		struct onnx_object *object = &node->objects[index];

		if (field.span.bytes && !onnx_look_up(node->import, field.span, object))
			node_invalid(node, "its input \"%.*s\" is not in the graph",
				     NAME_ARGS(field.span));
		if (!object->sequence && !object->present)
			node->inputs[index] = object->tensor;
		else if (!strcmp(node->op->name, onnx_object_identity_op.name))
			node->op = &onnx_object_identity_op;
		else if (!node->op->takes_objects)
			node_optional(node, index);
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
	node->results = onnx_alloc(scratch, count, sizeof(*node->results));
	node->output_names = onnx_alloc(scratch, count, sizeof(*node->output_names));
	while (node->output_names && wire_next(&message, NODE_OUTPUT, &field))
		node->output_names[node->output_count++] = field.span;
}

static void refuse_unread_inputs(struct onnx_node *node)
{
	for (size_t i = node->inputs_read; i < node->input_count; i++) {
		if (!object_is_absent(node->objects[i]))
			node_invalid(node, "in opset %d it has no input %zu", node->opset, i);
	}
}

static void name_outputs(struct onnx_node *node)
{
	for (size_t i = 0; i < node->output_count; i++) {
		struct wire_span name = node->output_names[i];
		struct onnx_object object = node->results[i];

		if (object_is_absent(object))
			object.tensor = node->outputs[i];
		if (name.bytes && object_is_absent(object))
			node_refuse(node, "output %zu, \"%.*s\", is not supported", i,
				    NAME_ARGS(name));
		else if (name.bytes)
			onnx_bind(node->import, name, object);
	}
}

/* Returns the op's name. onnx_check_ops() has seen to it that it is one of the three kinds. */
static const char *find_op(struct onnx_node *node, struct wire_span message)
{
	node->op = onnx_find_op(message);
	if (node->op == &onnx_custom_op)
		node->custom = onnx_find_custom_op(message);
	if (node->op)
		return node->custom ? node->custom->name : node->op->name;
	node->op = &onnx_call_op;
	node->function = onnx_find_function(node->import, message);
	return onnx_text(&node->import->scratch, node->function->name);
}

void onnx_add_node(struct onnx_import *import, struct wire_span message)
{
	struct onnx_node node = {
		.import = import,
		.graph = import->graph,
		.name = onnx_node_name(import, message),
		.opset = import->frame->opset,
	};

	triga_graph_set_origin(node.graph, node.name, find_op(&node, message));
	read_inputs(&node, message);
	read_outputs(&node, message);
	node_read_attributes(&node, message);
	if (triga_graph_status(node.graph))
		return;
	node_lower(&node);
	refuse_unread_inputs(&node);
	node_refuse_unread_attributes(&node);
	name_outputs(&node);
}
