// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/unsupported.h"

/* So that the list fits in a message, with the file's name before it. */
#define LIST_BYTES 3400
#define ENTRY_BYTES 256
#define NAME_BYTES 64

void unsupported_add(struct unsupported *list, struct wire_span name, size_t index,
		     const char *type, ...)
{
	struct unsupported_kind kind = { .count = 1 };
	va_list args;

	va_start(args, type);
	vsnprintf(kind.type, sizeof(kind.type), type, args);
	va_end(args);
	for (size_t i = 0; i < list->kind_count; i++) {
		if (!strcmp(list->kinds[i].type, kind.type)) {
			list->kinds[i].count++;
			return;
		}
	}
	if (name.bytes)
		snprintf(kind.first, sizeof(kind.first), "\"%.*s\"",
			 (int)(name.bytes < NAME_BYTES ? name.bytes : NAME_BYTES),
			 (const char *)name.data);
	else
		snprintf(kind.first, sizeof(kind.first), "%zu", index);
	if (list->kind_count < UNSUPPORTED_MAX_KINDS)
		list->kinds[list->kind_count++] = kind;
	else
		list->unlisted++;
}

static size_t describe(const struct unsupported_kind *kind, char text[ENTRY_BYTES])
{
	if (kind->count == 1)
		return snprintf(text, ENTRY_BYTES, "%s (node %s)", kind->type, kind->first);
	return snprintf(text, ENTRY_BYTES, "%s (%zu nodes, first %s)", kind->type, kind->count,
			kind->first);
}

int unsupported_report(const struct unsupported *list, struct triga_graph *graph)
{
	char text[LIST_BYTES + ENTRY_BYTES], entry[ENTRY_BYTES];
	size_t used = 0, unlisted = list->unlisted;

	if (!list->kind_count)
		return triga_graph_status(graph);
	for (size_t i = 0; i < list->kind_count; i++) {
		if (used + describe(&list->kinds[i], entry) < LIST_BYTES)
			used += sprintf(text + used, "%s%s", used ? ", " : "", entry);
		else
			unlisted += list->kinds[i].count;
	}
	if (unlisted)
		sprintf(text + used, ", and %zu more nodes", unlisted);
	return triga_graph_fail(graph, -EOPNOTSUPP, "unsupported op%s: %s",
				list->kind_count > 1 ? "s" : "", text);
}

int unsupported_size(struct triga_graph *graph, uint64_t nodes)
{
	if (nodes > TRIGA_MAX_FILE_NODES)
		triga_graph_fail(graph, -E2BIG, "the graph is past the limit of %d nodes",
				 TRIGA_MAX_FILE_NODES);
	return triga_graph_status(graph);
}
