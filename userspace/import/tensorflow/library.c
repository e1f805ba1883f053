// SPDX-License-Identifier: MIT
/* The functions of a GraphDef, by name. */
#include <stdlib.h>

#include "tensorflow/import.h"

static int compare_bodies(const void *a, const void *b)
{
	return wire_compare(((const struct body *)a)->name, ((const struct body *)b)->name);
}

void library_read(struct import *import, struct wire_span library)
{
	size_t count = wire_count(library, LIBRARY_FUNCTION);
	struct body *functions = import_spend(import, count) ?
					 import_alloc(import, count, sizeof(*functions)) :
					 NULL;
	struct wire_field field;

	if (!functions)
		return;
	for (size_t i = 0; wire_next(&library, LIBRARY_FUNCTION, &field); i++) {
		functions[i].message = field.span;
		functions[i].name =
			wire_bytes(wire_bytes(field.span, FUNCTION_SIGNATURE), SIGNATURE_NAME);
	}
	qsort(functions, count, sizeof(*functions), compare_bodies);
	import->functions = functions;
	import->function_count = count;
	for (size_t i = 1; i < count; i++) {
		if (!compare_bodies(&functions[i - 1], &functions[i]) &&
		    wire_compare(functions[i - 1].message, functions[i].message))
			triga_graph_fail(import->graph, -EINVAL,
					 "two functions are called \"%.*s\"",
					 NAME_ARGS(functions[i].name));
	}
}

struct body *library_find(const struct import *import, struct wire_span name)
{
	struct body key = { .name = name };

	if (!import->function_count || !name.bytes)
		return NULL;
	return bsearch(&key, import->functions, import->function_count, sizeof(key),
		       compare_bodies);
}

void library_release(struct import *import)
{
	for (size_t i = 0; i < import->function_count; i++)
		body_release(&import->functions[i]);
	free(import->functions);
}
