/* SPDX-License-Identifier: MIT */
/* The weights' file of a format that has two. */
#ifndef TRIGA_IMPORT_COMPANION_H
#define TRIGA_IMPORT_COMPANION_H

#include <triga/importer.h>

/* path: for messages. */
struct companion {
	const void *data;
	size_t bytes;
	char path[4096];
};

/*
 * Map the file that the user named, or else the one beside the model with @suffix in place of
 * the model's own. A failure makes @graph fail, with a message that says what to do. Call it at
 * the first weight, so that a net without any needs no second file.
 */
int companion_map(struct companion *companion, const struct triga_source *source,
		  struct triga_graph *graph, const char *suffix);

/* Refuse what a download leaves in place of large weights. Sets the thread's message. */
int companion_check(const void *data, size_t bytes);

#endif
