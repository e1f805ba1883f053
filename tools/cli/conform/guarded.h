/* SPDX-License-Identifier: MIT */
/* Memory for a tensor that shows whether anything outside it was touched. */
#ifndef CLI_CONFORM_GUARDED_H
#define CLI_CONFORM_GUARDED_H

#include "../util.h"

#define GUARDED_SENTINEL 0xff

/* Zero it before use. */
struct guarded {
	uint8_t *data;
	size_t bytes;
	uint8_t *mapping;
	size_t open_bytes; /* of the mapping; a protected page follows */
};

/*
 * Frees what it held. All bytes start as sentinels, which are NaN in every float type. The data
 * is aligned only to @element_bytes, and with @at_edge it ends where the protected page starts.
 */
int guarded_allocate(struct guarded *memory, size_t bytes, size_t element_bytes, bool at_edge);
void guarded_release(struct guarded *memory);

/* Fails if a sentinel has changed. */
int guarded_check(const struct guarded *memory);

#endif
