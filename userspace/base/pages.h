/* SPDX-License-Identifier: MIT */
/* Memory for weights, scratch and tensors. */
#ifndef TRIGA_BASE_PAGES_H
#define TRIGA_BASE_PAGES_H

#include <stddef.h>
#include <stdint.h>

/* @data is aligned to TRIGA_ALIGNMENT. All zeros is an empty buffer. */
struct pages {
	void *data;
	size_t bytes;
};

/*
 * See to it that there is room for @bytes, and an address even for none. If the
 * buffer must grow, its content is lost; if that fails, it is empty.
 */
int pages_reserve(struct pages *pages, uint64_t bytes);
void pages_release(struct pages *pages);

#endif
