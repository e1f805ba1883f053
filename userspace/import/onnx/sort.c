// SPDX-License-Identifier: MIT
/*
 * Putting nodes in an order in which they can run. ONNX asks that of a file,
 * but tools that edit graphs often append. A depth-first search leaves a sorted
 * file as it is.
 */
#include <stdlib.h>

#include "onnx/frame.h"

enum progress {
	UNSEEN,
	WAITING,
	PLACED
};

/*
 * caller: the node that waits for this one. unread: holds the inputs still to follow.
 * captured, captured_end: the names still to follow that its subgraphs take from outside.
 */
struct entry {
	struct wire_span message;
	struct wire_span unread;
	size_t captured;
	size_t captured_end;
	struct entry *caller;
	enum progress progress;
};

struct writer {
	struct wire_span name;
	struct entry *entry;
};

struct sorter {
	struct triga_graph *graph;
	struct entry *entries;
	size_t entry_count;
	struct writer *writers; /* by name */
	size_t writer_count;
	struct wire_span *order;
	size_t placed;
	struct wire_span *captures;
	size_t capture_count;
	size_t capture_room;
};

static void add_capture(struct sorter *sorter, struct wire_span name)
{
	if (sorter->capture_count == sorter->capture_room) {
		size_t room = 2 * sorter->capture_room + 16;
		struct wire_span *larger = reallocarray(sorter->captures, room, sizeof(name));

		if (!larger) {
			triga_graph_fail(sorter->graph, -ENOMEM, "out of memory");
			return;
		}
		sorter->captures = larger;
		sorter->capture_room = room;
	}
	sorter->captures[sorter->capture_count++] = name;
}

/* Of the captures from @first on, drop those that @graph defines itself. */
static void drop_own_names(struct sorter *sorter, struct wire_span graph, size_t first)
{
	struct onnx_pool pool = { sorter->graph };
	size_t count = onnx_list_names(graph, false, NULL, 0), end = sorter->capture_count;
	struct wire_span *own = onnx_alloc(&pool, count, sizeof(*own));

	onnx_list_names(graph, false, own, sizeof(*own));
	sorter->capture_count = first;
	for (size_t i = first; own && i < end; i++) {
		if (!bsearch(&sorter->captures[i], own, count, sizeof(*own), onnx_compare_names))
			sorter->captures[sorter->capture_count++] = sorter->captures[i];
	}
	onnx_pool_empty(&pool);
}

/* What the subgraphs of a NodeProto read from outside. wire_check() has bounded the depth. */
static void list_captures(struct sorter *sorter, struct wire_span node)
{
	struct wire_field attribute, field, input;

	while (wire_next(&node, NODE_ATTRIBUTE, &attribute)) {
		struct wire_span graph = wire_bytes(attribute.span, ATTRIBUTE_GRAPH);
		struct wire_span nodes = graph, outputs = graph;
		size_t first = sorter->capture_count;

		while (wire_next(&nodes, GRAPH_NODE, &field)) {
			list_captures(sorter, field.span);
			while (wire_next(&field.span, NODE_INPUT, &input))
				add_capture(sorter, input.span);
		}
		while (wire_next(&outputs, GRAPH_OUTPUT, &field))
			add_capture(sorter, wire_bytes(field.span, INFO_NAME));
		if (graph.bytes)
			drop_own_names(sorter, graph, first);
	}
}

static bool list_nodes(struct sorter *sorter, struct onnx_frame *frame)
{
	struct onnx_pool *pool = &frame->pool;
	struct wire_span graph = frame->body;
	struct wire_field field;
	size_t output_count = 0;

	sorter->entry_count = wire_count(graph, frame_node_field(frame));
	sorter->order = onnx_alloc(pool, sorter->entry_count, sizeof(*sorter->order));
	sorter->entries = onnx_alloc(pool, sorter->entry_count, sizeof(*sorter->entries));
	if (!sorter->order || !sorter->entries)
		return false;
	for (size_t i = 0; wire_next(&graph, frame_node_field(frame), &field); i++) {
		sorter->entries[i] =
			(struct entry){ field.span, field.span, sorter->capture_count };
		list_captures(sorter, field.span);
		sorter->entries[i].captured_end = sorter->capture_count;
		output_count += wire_count(field.span, NODE_OUTPUT);
	}
	sorter->writers = onnx_alloc(pool, output_count, sizeof(*sorter->writers));
	return sorter->writers;
}

static void list_writers(struct sorter *sorter)
{
	for (size_t i = 0; i < sorter->entry_count; i++) {
		struct wire_span rest = sorter->entries[i].message;
		struct wire_field output;

		while (wire_next(&rest, NODE_OUTPUT, &output)) {
			struct writer writer = { output.span, &sorter->entries[i] };

			if (output.span.bytes)
				sorter->writers[sorter->writer_count++] = writer;
		}
	}
	qsort(sorter->writers, sorter->writer_count, sizeof(*sorter->writers), onnx_compare_names);
}

static bool next_input(const struct sorter *sorter, struct entry *entry, struct wire_span *name)
{
	struct wire_field input;

	if (wire_next(&entry->unread, NODE_INPUT, &input))
		*name = input.span;
	else if (sorter->captures && entry->captured < entry->captured_end)
		*name = sorter->captures[entry->captured++];
	else
		return false;
	return true;
}

/* The next writer of an input of @entry that has no place yet, or NULL. */
static const struct writer *next_dependency(const struct sorter *sorter, struct entry *entry)
{
	struct wire_span name;

	while (next_input(sorter, entry, &name)) {
		const struct writer *writer = bsearch(&name, sorter->writers, sorter->writer_count,
						      sizeof(*writer), onnx_compare_names);

		if (writer && writer->entry->progress != PLACED)
			return writer;
	}
	return NULL;
}

static bool place(struct sorter *sorter, struct entry *entry)
{
	while (entry) {
		const struct writer *writer = next_dependency(sorter, entry);

		entry->progress = writer ? WAITING : PLACED;
		if (!writer) {
			sorter->order[sorter->placed++] = entry->message;
			entry = entry->caller;
		} else if (writer->entry->progress == UNSEEN) {
			writer->entry->caller = entry;
			entry = writer->entry;
		} else {
			triga_graph_fail(sorter->graph, -EINVAL,
					 "the graph has a cycle: \"%.*s\" depends on itself",
					 NAME_ARGS(writer->name));
			return false;
		}
	}
	return true;
}

const struct wire_span *onnx_sort_nodes(struct onnx_frame *frame, size_t *count)
{
	struct sorter sorter = { .graph = frame->pool.graph };
	bool sound = list_nodes(&sorter, frame);

	if (sound)
		list_writers(&sorter);
	for (size_t i = 0; sound && i < sorter.entry_count; i++)
		sound = sorter.entries[i].progress != UNSEEN || place(&sorter, &sorter.entries[i]);
	free(sorter.captures);
	*count = sorter.placed;
	return sound ? sorter.order : NULL;
}
