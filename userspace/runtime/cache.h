/* SPDX-License-Identifier: MIT */
/* The plans of one stage, in the order of their last use. */
#ifndef TRIGA_RUNTIME_CACHE_H
#define TRIGA_RUNTIME_CACHE_H

#include "runtime/plan.h"

/* All zeros is an empty cache. */
struct plan_cache {
	struct plan *newest;
	struct plan *oldest;
	size_t count;
};

/* Make the newest plan one that fits the inputs of @stage, and keep no more than @limit. */
int cache_select(struct plan_cache *cache, struct workspace *workspace,
		 const struct subgraph *stage, size_t limit);

/* Destroy the oldest plans until no more than @count are left. */
void cache_shrink(struct plan_cache *cache, size_t count);

#endif
