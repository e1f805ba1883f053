/* SPDX-License-Identifier: MIT */
/* The compile cache: executions that their drivers have saved. */
#ifndef TRIGA_RUNTIME_SAVED_H
#define TRIGA_RUNTIME_SAVED_H

#include "base/digest.h"
#include "runtime/folder.h"

struct execution;
struct triga_graph;

/* Where a session looks: in the caller's buffer, and then in the folder. */
struct saved {
	struct folder folder;
	const char *data;
	size_t bytes;
	const struct triga_graph *model; /* which has mapped the weights */
};

/*
 * These two take an execution whose driver can save. They cannot fail, since a
 * compile does without them; the log has the reasons.
 */
bool saved_load(const struct saved *saved, struct execution *execution);

/* Once the driver has destroyed the execution. */
void saved_release(struct execution *execution);
void saved_store(const struct saved *saved, const struct execution *execution);

/* Add an entry at offset @bytes of @data as far as there is @room, and its size to @bytes. */
int saved_append(const struct execution *execution, void *data, size_t room, size_t *bytes);

/* The same three for the scheduler's notes. @model is for the log. */
bool saved_load_note(const struct saved *saved, const char *model, struct digest key, void *note,
		     size_t note_bytes);
void saved_store_note(const struct saved *saved, const char *model, struct digest key,
		      const void *note, size_t note_bytes);
void saved_append_note(struct digest key, const void *note, size_t note_bytes, void *data,
		       size_t room, size_t *bytes);

#endif
