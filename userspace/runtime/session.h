/* SPDX-License-Identifier: MIT */
/* A session: session.c makes it, run.c and feeder.c run it, and memory.c accounts for it. */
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
	size_t planned; /* the leading stages that are dealt with */
	struct plan *
		*current; /* the newest plan of each of those, but for loops that did not run */
	size_t current_count;
	bool succeeded; /* the outputs are those of the last run */
	struct feeder *feeder; /* NULL until an asynchronous run needs it */
};

/* Go on at @stage. Plans from there on are no longer current. */
void session_rewind(struct triga_session *session, size_t stage);

/* The two halves of a run. The first refuses one that cannot start, and reads no data. */
int session_begin_run(struct triga_session *session);

/* Compute, unless @err has cancelled the run. @listener, or NULL, hears of the last job. */
int session_finish_run(struct triga_session *session, int err, struct fence_listener *listener);

struct triga_memory_use session_count_memory(const struct triga_session *session);

/* Let a run that waits for sync_files see that it is cancelled. */
void feeder_wake(struct feeder *feeder);

/* Cancel a run that still waits for sync_files, and let any other end. */
void feeder_destroy(struct feeder *feeder);

#endif
