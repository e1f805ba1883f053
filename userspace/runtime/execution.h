/* SPDX-License-Identifier: MIT */
/* An execution: one partition, compiled by its device, with the tensors that it runs on. */
#ifndef TRIGA_RUNTIME_EXECUTION_H
#define TRIGA_RUNTIME_EXECUTION_H

#include "runtime/backend.h"
#include "runtime/saved.h"
#include "runtime/step.h"

struct execution {
	struct backend *backend;
	struct triga_graph *graph; /* owned */
	struct triga_tensor **inputs;
	struct triga_tensor **outputs;
	/* Only of a program: the partition, which may lack outputs of @graph, and their tensors. */
	struct triga_graph *part; /* owned */
	struct triga_tensor *unwanted;

	bool compiled;
	void *handle;
	struct triga_compile answer;
	struct triga_step *steps;
	/* What it was loaded from, which the driver may still use. */
	struct {
		void *file;
		size_t file_bytes;
		struct pages copy; /* of a caller's buffer that was not aligned */
	} loaded;

	/* The latest job. The driver may use all of this until it signals job.done. */
	struct triga_job job;
	struct triga_fence wait;
	struct triga_gate *gate; /* for the next job */
	struct triga_observer observer;
	struct job_trace trace;
	const struct step_callbacks *callbacks;
	int64_t step_began_ns;
	int64_t nanoseconds; /* only if a crew ran it */
};

static inline bool execution_runs_as_one(const struct execution *execution)
{
	return execution->answer.flags & TRIGA_COMPILE_AS_ONE;
}

/* Whether the device gets the tensors, as they are bound now, where they lie. */
bool execution_takes_dmabufs(const struct execution *execution);

/* Fuse the graph for the backend, and load or compile it. A message does not name the device. */
int execution_compile(struct execution *execution, struct triga_model *model,
		      const struct saved *saved);

/* Also for one that is zeroed, or failed to compile. */
void execution_destroy(struct execution *execution);

/* Take answer.step_count @steps, and fill in their nodes, kernels, devices and spans. */
int execution_describe(struct execution *execution, struct triga_step *steps);

/* Whether its outputs are complete as soon as the device has written them. */
bool execution_writes_in_place(const struct execution *execution);

/*
 * Start a job after @wait, which may be NULL. On success job.done is its fence. If the library
 * must prepare dma-bufs for the job, this waits for both fences.
 */
int execution_submit(struct execution *execution, const struct triga_fence *wait,
		     const struct step_callbacks *callbacks);

#endif
