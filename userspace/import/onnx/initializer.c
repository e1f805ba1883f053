// SPDX-License-Identifier: MIT
/*
 * Which of a graph's dense initializers count. The last of a name replaces the others,
 * and one of strings does no harm while nothing reads it.
 */
#include <stdlib.h>

#include "onnx/frame.h"

#define DATA_TYPE_STRING 8

struct onnx_initializer {
	struct wire_span name;
	struct wire_span tensor;
	bool counts;
};

static int by_name_and_place(const void *a, const void *b)
{
	const struct onnx_initializer *first = a, *second = b;

	return onnx_compare_names(a, b) ?:
					  (first->tensor.data > second->tensor.data) -
			       (first->tensor.data < second->tensor.data);
}

static struct onnx_initializer *find(const struct onnx_frame *frame, struct wire_span name)
{
	if (!frame->initializer_count)
		return NULL;
	return bsearch(&name, frame->initializers, frame->initializer_count,
		       sizeof(*frame->initializers), onnx_compare_names);
}

static void mark(struct onnx_frame *frame, struct wire_span name)
{
	struct onnx_initializer *initializer = find(frame, name);

	if (initializer)
		initializer->counts = true;
}

/* Mark all that @graph and its subgraphs read. wire_check() has bounded the depth. */
static void mark_read(struct onnx_frame *frame, struct wire_span graph)
{
	struct wire_field node, field;

	for (struct wire_span rest = graph; wire_next(&rest, GRAPH_OUTPUT, &field);)
		mark(frame, wire_bytes(field.span, INFO_NAME));
	while (wire_next(&graph, GRAPH_NODE, &node)) {
		for (struct wire_span rest = node.span; wire_next(&rest, NODE_INPUT, &field);)
			mark(frame, field.span);
		while (wire_next(&node.span, NODE_ATTRIBUTE, &field))
			mark_read(frame, wire_bytes(field.span, ATTRIBUTE_GRAPH));
	}
}

void onnx_list_initializers(struct onnx_frame *frame)
{
	struct wire_span rest = frame->body;
	size_t count = wire_count(rest, GRAPH_INITIALIZER);
	struct onnx_initializer *list = count ? onnx_alloc(&frame->pool, count, sizeof(*list)) :
						NULL;
	bool has_strings = false;
	struct wire_field field;

	if (!list)
		return;
	for (size_t i = 0; wire_next(&rest, GRAPH_INITIALIZER, &field); i++) {
		list[i].name = wire_bytes(field.span, TENSOR_NAME);
		list[i].tensor = field.span;
		list[i].counts = wire_int(field.span, TENSOR_DATA_TYPE, 0) != DATA_TYPE_STRING;
		has_strings |= !list[i].counts;
	}
	qsort(list, count, sizeof(*list), by_name_and_place);
	frame->initializers = list;
	for (size_t i = 0; i < count; i++) {
		if (i + 1 == count || onnx_compare_names(&list[i], &list[i + 1]))
			list[frame->initializer_count++] = list[i];
	}
	if (has_strings)
		mark_read(frame, frame->body);
}

bool onnx_has_initializer(const struct onnx_frame *frame, struct wire_span name)
{
	return find(frame, name);
}

bool onnx_initializer_counts(const struct onnx_frame *frame, struct wire_span tensor)
{
	const struct onnx_initializer *last = find(frame, wire_bytes(tensor, TENSOR_NAME));

	return last && last->counts && last->tensor.data == tensor.data;
}
