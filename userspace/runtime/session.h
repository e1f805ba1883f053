/* SPDX-License-Identifier: MIT */
/* A session: session.c makes it, run.c runs it, and memory.c accounts for it. */
#ifndef TRIGA_RUNTIME_SESSION_H
#define TRIGA_RUNTIME_SESSION_H

#include "runtime/cache.h"
#include "runtime/model.h"

struct triga_session {
	struct arena arena;
	struct triga_runtime *runtime;
	struct workspace workspace;
	struct triga_tensor *inputs; /* these two lie at the start of the workspace's tensors */
	struct triga_tensor *outputs;
	size_t input_count;
	size_t output_count;

	struct plan_cache *caches; /* one for each stage */
	size_t cache_limit;
	size_t planned; /* the leading stages whose newest plan is current */
	bool succeeded; /* the outputs are those of the last run */
};

#endif
