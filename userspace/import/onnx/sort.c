// SPDX-License-Identifier: MIT
/*
 * Putting nodes in an order in which they can run. ONNX asks that of a file,
 * but tools that edit graphs often append. A depth-first search leaves a sorted
 * file as it is.
 */
#include <stdlib.h>

#include "onnx/import.h"

enum progress {
	UNSEEN,
	WAITING,
	PLACED
};

/* caller: the node that waits for this one. unread: holds the inputs still to follow. */
struct entry {
	struct wire_span message;
	struct wire_span unread;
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
};

static int compare_writers(const void *a, const void *b)
{
	return wire_compare(((const struct writer *)a)->name, ((const struct writer *)b)->name);
}

static bool list_nodes(struct sorter *sorter, struct onnx_pool *pool, struct wire_span graph)
{
	struct wire_field field;
	size_t output_count = 0;

	sorter->entry_count = wire_count(graph, GRAPH_NODE);
	if (sorter->entry_count > TRIGA_MAX_NODES)
		triga_graph_fail(sorter->graph, -E2BIG, "the graph is past the limit of %d nodes",
				 TRIGA_MAX_NODES);
	sorter->order = onnx_alloc(pool, sorter->entry_count, sizeof(*sorter->order));
	sorter->entries = onnx_alloc(pool, sorter->entry_count, sizeof(*sorter->entries));
	if (!sorter->order || !sorter->entries)
		return false;
	for (size_t i = 0; wire_next(&graph, GRAPH_NODE, &field); i++) {
		sorter->entries[i] = (struct entry){ .message = field.span, .unread = field.span };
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
	qsort(sorter->writers, sorter->writer_count, sizeof(*sorter->writers), compare_writers);
}

/* The next writer of an input of @entry that has no place yet, or NULL. */
static const struct writer *next_dependency(const struct sorter *sorter, struct entry *entry)
{
	struct wire_field input;

	while (wire_next(&entry->unread, NODE_INPUT, &input)) {
		struct writer key = { input.span };
		const struct writer *writer = bsearch(&key, sorter->writers, sorter->writer_count,
						      sizeof(key), compare_writers);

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

const struct wire_span *onnx_sort_nodes(struct onnx_import *import, struct wire_span graph,
					size_t *count)
{
	struct sorter sorter = { .graph = import->graph };

	*count = 0;
	if (!list_nodes(&sorter, &import->lasting, graph))
		return NULL;
	list_writers(&sorter);
	for (size_t i = 0; i < sorter.entry_count; i++) {
		if (sorter.entries[i].progress == UNSEEN && !place(&sorter, &sorter.entries[i]))
			return NULL;
	}
	*count = sorter.placed;
	return sorter.order;
}
