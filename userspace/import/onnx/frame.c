// SPDX-License-Identifier: MIT
/* Frames: entering and leaving them, and their names. */
#include <stdlib.h>

#include "onnx/frame.h"

#define MAX_DEPTH 100

/* What a node costs beside its bytes. */
#define NODE_COST 128

struct onnx_binding {
	struct wire_span name;
	struct onnx_object object;
	bool bound;
};

void onnx_spend(struct onnx_import *import, uint64_t bytes)
{
	if (bytes <= import->allowance)
		import->allowance -= bytes;
	else
		triga_graph_fail(
			import->graph, -E2BIG,
			"functions, subgraphs and sequences expand past the limit for a file of this size");
}

void onnx_enter(struct onnx_import *import, struct onnx_frame *frame)
{
	size_t nodes = wire_count(frame->body, frame_node_field(frame));

	frame->pool.graph = import->graph;
	frame->suspended = import->frame;
	frame->scratch = import->scratch;
	import->scratch.blocks = NULL;
	import->frame = frame;
	if (import->depth++ > MAX_DEPTH)
		triga_graph_fail(import->graph, -E2BIG,
				 "functions and subgraphs nest past the limit of %d", MAX_DEPTH);
	if (frame->suspended)
		onnx_spend(import, frame->body.bytes + NODE_COST * (nodes + UINT64_C(1)));
}

void onnx_leave(struct onnx_import *import)
{
	struct onnx_frame *frame = import->frame;

	onnx_pool_empty(&import->scratch);
	onnx_pool_empty(&frame->pool);
	import->scratch = frame->scratch;
	import->frame = frame->suspended;
	import->depth--;
}

struct name_list {
	char *items;
	size_t stride;
	size_t count;
};

/* @inner: the field of the name, if it is in a message; else 0. */
static void list_field(struct name_list *list, struct wire_span message, uint32_t number,
		       uint32_t inner)
{
	struct wire_field field;

	for (; wire_next(&message, number, &field); list->count++) {
		if (list->items)
			*(struct wire_span *)(list->items + list->count * list->stride) =
				inner ? wire_bytes(field.span, inner) : field.span;
	}
}

int onnx_compare_names(const void *a, const void *b)
{
	return wire_compare(*(const struct wire_span *)a, *(const struct wire_span *)b);
}

size_t onnx_list_names(struct wire_span body, bool is_function, void *names, size_t stride)
{
	struct name_list list = { names, stride };
	struct wire_field field;

	if (is_function) {
		list_field(&list, body, FUNCTION_INPUT, 0);
	} else {
		list_field(&list, body, GRAPH_INPUT, INFO_NAME);
		list_field(&list, body, GRAPH_INITIALIZER, TENSOR_NAME);
		for (struct wire_span rest = body;
		     wire_next(&rest, GRAPH_SPARSE_INITIALIZER, &field);)
			list_field(&list, field.span, SPARSE_VALUES, TENSOR_NAME);
	}
	while (wire_next(&body, is_function ? FUNCTION_NODE : GRAPH_NODE, &field))
		list_field(&list, field.span, NODE_OUTPUT, 0);
	if (names)
		qsort(names, list.count, stride, onnx_compare_names);
	return list.count;
}

static struct onnx_binding *find_binding(const struct onnx_frame *frame, struct wire_span name)
{
	if (!frame->bindings)
		return NULL;
	return bsearch(&name, frame->bindings, frame->binding_count, sizeof(*frame->bindings),
		       onnx_compare_names);
}

static bool look_in(struct onnx_import *import, const struct onnx_frame *frame,
		    struct wire_span name, struct onnx_object *object)
{
	const struct onnx_binding *binding = find_binding(frame, name);

	*object = (struct onnx_object){ 0 };
	if (binding && binding->bound) {
		*object = binding->object;
		return true;
	}
	if (!frame->suspended)
		object->tensor = triga_graph_find(import->graph, onnx_text(&import->scratch, name));
	return object->tensor;
}

bool onnx_look_up(struct onnx_import *import, struct wire_span name, struct onnx_object *object)
{
	for (const struct onnx_frame *frame = import->frame; frame; frame = frame->outer) {
		if (look_in(import, frame, name, object))
			return true;
	}
	return false;
}

bool onnx_is_bound_here(struct onnx_import *import, struct wire_span name)
{
	return look_in(import, import->frame, name, &(struct onnx_object){ 0 });
}

static void make_bindings(struct onnx_frame *frame)
{
	size_t count = onnx_list_names(frame->body, frame->is_function, NULL, 0);

	frame->bindings = onnx_alloc(&frame->pool, count, sizeof(*frame->bindings));
	if (frame->bindings)
		frame->binding_count = onnx_list_names(frame->body, frame->is_function,
						       frame->bindings, sizeof(*frame->bindings));
}

void onnx_bind(struct onnx_import *import, struct wire_span name, struct onnx_object object)
{
	struct onnx_frame *frame = import->frame;
	struct onnx_binding *binding = find_binding(frame, name);

	if (!frame->suspended && object_is_tensor(object) && !(binding && binding->bound)) {
		triga_graph_name(import->graph, object.tensor, onnx_text(&import->scratch, name));
		return;
	}
	if (!frame->bindings)
		make_bindings(frame);
	binding = find_binding(frame, name);
	if (onnx_is_bound_here(import, name))
		triga_graph_fail(import->graph, -EEXIST, "two tensors are called \"%.*s\"",
				 NAME_ARGS(name));
	else if (binding)
		*binding = (struct onnx_binding){ name, object, true };
}
