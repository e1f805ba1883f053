/* SPDX-License-Identifier: MIT */
/* A hash table of the names in a file. It keeps no copy of them. */
#ifndef TRIGA_IMPORT_CATALOGUE_H
#define TRIGA_IMPORT_CATALOGUE_H

#include <triga/builder.h>

#include "common/wire.h"

/* What follows the name is its user's, and starts as zeros. */
struct catalogue_entry {
	struct wire_span name;
	struct wire_span span;
	const void *item;
	size_t number;
	bool marked;
};

/* All zeros is empty. */
struct catalogue {
	struct catalogue_entry *entries;
	size_t count;
	size_t slots;
};

struct catalogue_entry *catalogue_find(const struct catalogue *catalogue, struct wire_span name);

/* Find or add @name, which may move all entries. NULL if @graph has failed, or does now. */
struct catalogue_entry *catalogue_add(struct catalogue *catalogue, struct triga_graph *graph,
				      struct wire_span name);
void catalogue_release(struct catalogue *catalogue);

#endif
