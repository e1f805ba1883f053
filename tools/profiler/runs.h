/* SPDX-License-Identifier: MIT */
/* A finished trace's events, sorted into jobs and runs. */
#ifndef PROFILER_RUNS_H
#define PROFILER_RUNS_H

#include "events.h"

/*
 * The EVENT_JOB or EVENT_RUN that is its @head, among all the events of its own, by time.
 * A job's @ready_ns is also after its run's planning and its wait for sync_files.
 */
struct group {
	const struct event *head;
	const struct event **events;
	size_t count;
	int64_t ready_ns;
};

/* @median is the run of median length in the same session; of two, the shorter. */
struct run {
	struct group own;
	const struct group *jobs;
	size_t job_count;
	const struct run *median;
};

/* @runs are by session, and then by rising length. */
struct runs {
	const struct trace *trace;
	const struct event **events;
	struct group *jobs;
	size_t job_count;
	struct run *runs;
	size_t count;
};

/* Release @runs even after a failure. */
int runs_gather(const struct trace *trace, struct runs *runs);
void runs_release(struct runs *runs);

/* The job before @job on the critical path, or with NULL the last one. NULL at the path's start. */
const struct group *run_path_before(const struct run *run, const struct group *job);

/* The first of @kind; NULL if there is none. */
const struct event *group_find(const struct group *group, enum event_kind kind);

static inline int64_t length_of(const struct event *event)
{
	return event->end_ns - event->start_ns;
}

static inline const struct event *first_claim(const struct group *job)
{
	return group_find(job, EVENT_KERNEL_JOB) ?: group_find(job, EVENT_TURN);
}

/* When the device took it up, by the kernel's word if there is one. */
static inline int64_t job_start_ns(const struct group *job)
{
	return (first_claim(job) ?: job->head)->start_ns;
}

#endif
