/* SPDX-License-Identifier: MIT */
/* Gathering a file's unsupported ops, to name them all in one message. */
#ifndef TRIGA_IMPORT_UNSUPPORTED_H
#define TRIGA_IMPORT_UNSUPPORTED_H

#include <triga/builder.h>

#include "common/wire.h"

#define UNSUPPORTED_MAX_KINDS 96

/* All zeros is empty. unlisted: nodes of kinds that found no room. */
struct unsupported {
	struct unsupported_kind {
		char type[128];
		char first[72];
		size_t count;
	} kinds[UNSUPPORTED_MAX_KINDS];
	size_t kind_count;
	size_t unlisted;
};

/* Count a node, which goes by @index if @name is empty. Its op's name is a format. */
void unsupported_add(struct unsupported *list, struct wire_span name, size_t index,
		     const char *type, ...) TRIGA_PRINTF(4, 5);

/* Make @graph fail if @list is not empty. Returns its status. */
int unsupported_report(const struct unsupported *list, struct triga_graph *graph);

/* The same, if a file has, or says that it has, more nodes than the limit. */
int unsupported_size(struct triga_graph *graph, uint64_t nodes);

#endif
