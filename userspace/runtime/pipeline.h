/* SPDX-License-Identifier: MIT */
/* A pipeline: the executions of one plan that run, in order, on one backend. */
#ifndef TRIGA_RUNTIME_PIPELINE_H
#define TRIGA_RUNTIME_PIPELINE_H

#include "runtime/execution.h"

struct pipeline {
	struct backend *backend;
	uint64_t scratch_bytes; /* the most that one of its executions needs */
};

/* Take the compiled @execution as the pipeline's next. */
void pipeline_add(struct pipeline *pipeline, const struct execution *execution);

/* Get the memory that a run needs. */
int pipeline_reserve(struct pipeline *pipeline);

/*
 * Run @executions, which belong to @pipelines, and wait until no device touches
 * their memory any more. Returns the failure of the earliest one that failed.
 * @listener, or NULL, hears of the last job.
 */
int pipelines_run(struct pipeline *pipelines, size_t pipeline_count, struct execution *executions,
		  size_t execution_count, const struct step_callbacks *callbacks,
		  struct fence_listener *listener);

#endif
