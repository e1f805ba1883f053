/* SPDX-License-Identifier: MIT */
/* What the scheduler has measured: kept for a runtime's other sessions, and in the cache. */
#ifndef TRIGA_RUNTIME_NOTES_H
#define TRIGA_RUNTIME_NOTES_H

#include "base/digest.h"

#define NOTE_BYTES 2048

struct backend;
struct saved;

/* Add what decides the speed of the backend's device. */
void notes_describe(struct digester *digester, const struct backend *backend);

/* These cannot fail, since one can measure again. Any backend of the session will do. */
bool notes_get(const struct backend *backend, const struct saved *saved, struct digest key,
	       void *data, size_t bytes);
void notes_put(const struct backend *backend, const struct saved *saved, struct digest key,
	       const void *data, size_t bytes);

#endif
