// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "onnx/function.h"

#define NAME_BYTES 256

/* attributes: all that the function declares, by name. One without a value has no message. */
struct onnx_call {
	const struct onnx_function *function;
	const struct onnx_call *caller;
	const char *name;
	struct onnx_attribute *attributes;
	size_t attribute_count;
};

static int compare_functions(const void *first, const void *second)
{
	const struct onnx_function *a = first, *b = second;

	return wire_compare(a->name, b->name)		  ?:
		       wire_compare(a->domain, b->domain) ?:
							    wire_compare(a->overload, b->overload);
}

static struct wire_span domain_in(struct wire_span message, uint32_t number)
{
	struct wire_span domain = wire_bytes(message, number);

	return onnx_is_default_domain(domain) ? (struct wire_span){ 0 } : domain;
}

void onnx_list_functions(struct onnx_import *import, struct wire_span model)
{
	struct onnx_function *functions =
		onnx_alloc(&import->lasting, wire_count(model, MODEL_FUNCTION), sizeof(*functions));
	struct wire_field field;
	size_t count = 0;

	if (!functions)
		return;
	while (wire_next(&model, MODEL_FUNCTION, &field))
		functions[count++] = (struct onnx_function){
			domain_in(field.span, FUNCTION_DOMAIN),
			wire_bytes(field.span, FUNCTION_NAME),
			wire_bytes(field.span, FUNCTION_OVERLOAD),
			field.span,
		};
	qsort(functions, count, sizeof(*functions), compare_functions);
	for (size_t i = 1; i < count; i++) {
		if (!compare_functions(&functions[i - 1], &functions[i]))
			triga_graph_fail(import->graph, -EINVAL,
					 "two functions are called \"%.*s\"",
					 NAME_ARGS(functions[i].name));
	}
	import->functions = functions;
	import->function_count = count;
}

struct onnx_function *onnx_find_function(const struct onnx_import *import, struct wire_span node)
{
	struct onnx_function key = { domain_in(node, NODE_DOMAIN), wire_bytes(node, NODE_OP_TYPE),
				     wire_bytes(node, NODE_OVERLOAD) };

	if (!import->function_count)
		return NULL;
	return bsearch(&key, import->functions, import->function_count, sizeof(key),
		       compare_functions);
}

int onnx_function_opset(struct onnx_import *import, const struct onnx_function *function)
{
	return onnx_read_opset(import->graph, function->message, FUNCTION_OPSET) ?: import->opset;
}

const char *onnx_node_name(struct onnx_import *import, struct wire_span node)
{
	const struct onnx_call *call = import->frame->call;
	struct wire_span own = wire_bytes(node, NODE_NAME);
	char *name;

	if (!call)
		return onnx_text(&import->scratch, own);
	name = onnx_alloc(&import->scratch, NAME_BYTES, 1);
	if (!name || !own.bytes)
		return call->name;
	snprintf(name, NAME_BYTES, "%.*s/%.*s", NAME_BYTES / 2, call->name, NAME_ARGS(own));
	return name;
}

static struct onnx_attribute *find_declared(const struct onnx_call *call, struct wire_span name)
{
	return bsearch(&name, call->attributes, call->attribute_count, sizeof(*call->attributes),
		       onnx_compare_names);
}

bool node_resolve_attribute(struct onnx_node *node, struct onnx_attribute *attribute)
{
	struct wire_span reference = wire_bytes(attribute->message, ATTRIBUTE_REFERENCE);
	const struct onnx_call *call = attribute->frame->call;
	const struct onnx_attribute *given;

	if (!reference.bytes)
		return true;
	given = call ? find_declared(call, reference) : NULL;
	if (!given) {
		node_invalid(
			node,
			"attribute \"%.*s\" refers to one of a function, \"%.*s\", which is not there",
			SPAN_ARGS(attribute->name, 200), SPAN_ARGS(reference, 200));
		return false;
	}
	onnx_spend(node->import, given->message.bytes);
	attribute->message = given->message;
	attribute->frame = given->frame;
	return given->message.data;
}

/* Those of the call that the function does not declare stay unread. */
static void take_attributes(struct onnx_node *node, struct onnx_call *call,
			    const struct onnx_frame *frame)
{
	struct wire_span plain = frame->body, defaults = frame->body;
	size_t count = wire_count(plain, FUNCTION_ATTRIBUTE) + wire_count(plain, FUNCTION_DEFAULT);
	struct wire_field field;

	call->attributes = onnx_alloc(&node->import->scratch, count, sizeof(*call->attributes));
	if (!call->attributes)
		return;
	while (wire_next(&plain, FUNCTION_ATTRIBUTE, &field))
		call->attributes[call->attribute_count++].name = field.span;
	while (wire_next(&defaults, FUNCTION_DEFAULT, &field))
		call->attributes[call->attribute_count++] =
			(struct onnx_attribute){ wire_bytes(field.span, ATTRIBUTE_NAME), field.span,
						 frame };
	qsort(call->attributes, count, sizeof(*call->attributes), onnx_compare_names);
	for (size_t i = 0; i < node->attribute_count; i++) {
		struct onnx_attribute *declared = find_declared(call, node->attributes[i].name);

		if (!declared)
			continue;
		if (declared->read)
			node_invalid(node, "attribute \"%.*s\" appears twice",
				     NAME_ARGS(declared->name));
		node->attributes[i].read = true;
		*declared = node->attributes[i];
	}
	node_refuse_unread_attributes(node);
}

static void check_call(struct onnx_node *node, const struct onnx_call *call)
{
	struct wire_span message = call->function->message;
	size_t inputs = wire_count(message, FUNCTION_INPUT);
	size_t outputs = wire_count(message, FUNCTION_OUTPUT);

	for (const struct onnx_call *outer = call->caller; outer; outer = outer->caller) {
		if (outer->function == call->function)
			node_refuse(node, "the function calls itself, which ONNX forbids");
	}
	if (node->input_count > inputs || node->output_count > outputs)
		node_invalid(node, "the function has only %zu inputs and %zu outputs", inputs,
			     outputs);
}

static void add_body(struct onnx_node *node, struct wire_span message)
{
	struct wire_span inputs = message, outputs = message;
	struct onnx_import *import = node->import;
	struct wire_field field;

	for (size_t i = 0; wire_next(&inputs, FUNCTION_INPUT, &field); i++)
		onnx_bind(import, field.span, node_optional_object(node, i));
	onnx_add_nodes(import);
	for (size_t i = 0; wire_next(&outputs, FUNCTION_OUTPUT, &field); i++) {
		if (!node_wants(node, i))
			continue;
		onnx_look_up(import, field.span, &node->results[i]);
		if (object_is_absent(node->results[i]))
			node_invalid(node, "no node of the function computes its output \"%.*s\"",
				     NAME_ARGS(field.span));
	}
}

static const struct triga_value *lower_call(struct onnx_node *node)
{
	struct onnx_import *import = node->import;
	struct onnx_call call = { node->function, import->frame->call, node->name };
	struct onnx_frame frame = {
		.body = call.function->message,
		.is_function = true,
		.call = &call,
		.opset = onnx_function_opset(import, call.function),
	};

	if (!call.name[0])
		call.name = onnx_text(&import->scratch, call.function->name);
	check_call(node, &call);
	take_attributes(node, &call, &frame);
	onnx_enter(import, &frame);
	if (!triga_graph_status(node->graph))
		add_body(node, frame.body);
	onnx_leave(import);
	return NULL;
}

const struct onnx_op onnx_call_op = { "function", lower_call, .takes_objects = true };
