/* SPDX-License-Identifier: MIT */
/* Telling a tracer of runs, planning and jobs. A run is traced as a whole or not at all. */
#ifndef TRIGA_RUNTIME_TRACING_H
#define TRIGA_RUNTIME_TRACING_H

#include "base/fence.h"

struct execution;
struct plan;
struct triga_session;
struct workspace;

/* In a session's tensor_owner. Jobs only read it. */
struct run_trace {
	uint64_t session;
	uint64_t run; /* 0 unless a traced run computes */
	uint32_t flags;
	bool gated; /* the latest started run has sync_files */
	int64_t start_ns; /* of the latest run; 0 if that is not traced */
	const struct plan *plan; /* of the stage that computes */
	int64_t stage_ns; /* when that began to */
	int64_t planning_ns; /* when the traced planning in progress began, or 0 */
	struct triga_gate gate; /* stands in for @true_gate, to time the wait */
	struct triga_gate *true_gate;
};

/* Of an execution's latest job. */
struct job_trace {
	struct triga_tracer tracer;
	struct fence_watch watch;
	uint64_t job;
	int32_t tid;
	int64_t submit_ns;
	int64_t start_ns;
	int64_t end_ns;
};

/* tracing.c: these are called in this order, but the last three only if the run computes. */
void trace_run_begin(struct workspace *workspace);
void trace_run_compute(struct workspace *workspace, bool asynchronous);
void trace_run_stage(struct workspace *workspace, const struct plan *plan);
void trace_run_end(struct triga_session *session, int err);

/* For the sessions that calibrate a device, which are no concern of the user's. */
void trace_hide_thread(bool hide);

/* Jobs between these two are not traced. */
void trace_planning_begin(struct workspace *workspace);
void trace_planning_end(struct workspace *workspace, int err);

/* tracing_jobs.c: the tracer for the job about to be submitted; NULL if it is not traced. */
struct triga_tracer *trace_job_begin(struct execution *execution);

/* The driver has not taken that job, and so will not signal its fence. */
void trace_job_refused(struct execution *execution, int err);

#endif
