// SPDX-License-Identifier: MIT
/* Open addressing, at most half full. A free slot has a name of NULL. */
#include <errno.h>
#include <stdlib.h>

#include <triga/device.h>

#include "common/catalogue.h"

#define FIRST_SLOTS 64

static struct catalogue_entry *find_slot(const struct catalogue *catalogue, struct wire_span name)
{
	for (size_t slot = name.bytes ? triga_hash(0, name.data, name.bytes) : 0;; slot++) {
		struct catalogue_entry *entry = &catalogue->entries[slot & (catalogue->slots - 1)];

		if (!entry->name.data || !wire_compare(entry->name, name))
			return entry;
	}
}

struct catalogue_entry *catalogue_find(const struct catalogue *catalogue, struct wire_span name)
{
	struct catalogue_entry *entry = catalogue->slots ? find_slot(catalogue, name) : NULL;

	return entry && entry->name.data ? entry : NULL;
}

static bool grow(struct catalogue *catalogue)
{
	struct catalogue larger = { .count = catalogue->count,
				    .slots = catalogue->slots ? 2 * catalogue->slots :
								FIRST_SLOTS };

	larger.entries = calloc(larger.slots, sizeof(*larger.entries));
	if (!larger.entries)
		return false;
	for (size_t i = 0; i < catalogue->slots; i++) {
		if (catalogue->entries[i].name.data)
			*find_slot(&larger, catalogue->entries[i].name) = catalogue->entries[i];
	}
	free(catalogue->entries);
	*catalogue = larger;
	return true;
}

struct catalogue_entry *catalogue_add(struct catalogue *catalogue, struct triga_graph *graph,
				      struct wire_span name)
{
	struct catalogue_entry *entry;

	if (triga_graph_status(graph))
		return NULL;
	if (2 * catalogue->count >= catalogue->slots && !grow(catalogue)) {
		triga_graph_fail(graph, -ENOMEM, "out of memory");
		return NULL;
	}
	entry = find_slot(catalogue, name);
	if (!entry->name.data) {
		entry->name = name.data ? name : (struct wire_span){ (const uint8_t *)"", 0 };
		catalogue->count++;
	}
	return entry;
}

void catalogue_release(struct catalogue *catalogue)
{
	free(catalogue->entries);
	*catalogue = (struct catalogue){ 0 };
}
