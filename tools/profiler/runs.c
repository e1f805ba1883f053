// SPDX-License-Identifier: MIT
/* Which events belong to which job and run, and which jobs decided a run's length. */
#include <stdlib.h>

#include "runs.h"

static int compare_runs(const struct event *a, const struct event *b)
{
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->run, b->run);
}

static int compare_jobs(const struct event *a, const struct event *b)
{
	return compare_runs(a, b) ?: COMPARE(a->job, b->job);
}

static int compare_sessions(const struct event *a, const struct event *b)
{
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->session, b->session);
}

static int by_job(const void *left, const void *right)
{
	const struct event *a = *(const struct event *const *)left;
	const struct event *b = *(const struct event *const *)right;

	return compare_jobs(a, b) ?: COMPARE(a, b);
}

static int by_session_then_length(const void *left, const void *right)
{
	const struct event *a = ((const struct run *)left)->own.head;
	const struct event *b = ((const struct run *)right)->own.head;

	return compare_sessions(a, b) ?: COMPARE(length_of(a), length_of(b)) ?: COMPARE(a, b);
}

const struct event *group_find(const struct group *group, enum event_kind kind)
{
	for (size_t i = 0; i < group->count; i++) {
		if (group->events[i]->kind == kind)
			return group->events[i];
	}
	return NULL;
}

static void hold_back(struct group *job, const struct group *run)
{
	for (size_t i = 0; i < run->count; i++) {
		const struct event *event = run->events[i];

		if ((event->kind == EVENT_PLANNING || event->kind == EVENT_WAIT) &&
		    event->end_ns > job->ready_ns && event->end_ns <= job_start_ns(job))
			job->ready_ns = event->end_ns;
	}
}

/* A run's own events come just before its jobs. A ring may have dropped the head of either. */
static void add_group(struct runs *runs, struct group group)
{
	struct run *last = &runs->runs[runs->count ? runs->count - 1 : 0];
	bool is_job = group.events[0]->job;

	group.head = group_find(&group, is_job ? EVENT_JOB : EVENT_RUN);
	if (!group.head)
		return;
	if (!is_job) {
		runs->runs[runs->count++] = (struct run){ group, runs->jobs + runs->job_count };
		return;
	}
	group.ready_ns = group.head->order.ready_ns;
	if (last->own.head && !compare_runs(last->own.head, group.head)) {
		hold_back(&group, &last->own);
		last->job_count++;
	}
	runs->jobs[runs->job_count++] = group;
}

static void find_medians(struct run *runs, size_t count)
{
	qsort(runs, count, sizeof(*runs), by_session_then_length);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_sessions(runs[first].own.head, runs[end].own.head))
			end++;
		for (size_t i = first; i < end; i++)
			runs[i].median = &runs[(first + end - 1) / 2];
	}
}

int runs_gather(const struct trace *trace, struct runs *runs)
{
	size_t count = 0, run_count = 0, job_count = 0;

	*runs = (struct runs){ trace, calloc(trace->count + 1, sizeof(void *)) };
	for (size_t i = 0; runs->events && i < trace->count; i++) {
		const struct event *event = &trace->events[i];

		run_count += event->kind == EVENT_RUN;
		job_count += event->kind == EVENT_JOB;
		if (event->run || event->job)
			runs->events[count++] = event;
	}
	runs->jobs = calloc(job_count + 1, sizeof(*runs->jobs));
	runs->runs = calloc(run_count + 1, sizeof(*runs->runs));
	if (!runs->events || !runs->jobs || !runs->runs)
		return fail_no_memory();
	qsort(runs->events, count, sizeof(void *), by_job);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_jobs(runs->events[first], runs->events[end]))
			end++;
		add_group(runs, (struct group){ NULL, runs->events + first, end - first });
	}
	find_medians(runs->runs, runs->count);
	return 0;
}

void runs_release(struct runs *runs)
{
	free(runs->events);
	free(runs->jobs);
	free(runs->runs);
}

/*
 * The first job of a later stage names none before it: it follows the last to have ended.
 * Each step goes to an earlier event, so that a path ends whatever a process has reported.
 */
const struct group *run_path_before(const struct run *run, const struct group *job)
{
	const struct group *latest = NULL;

	for (const struct group *other = run->jobs; other < run->jobs + run->job_count; other++) {
		if (job && other->head >= job->head)
			continue;
		if (job && other->head->job == job->head->order.after)
			return other;
		if ((!job || other->head->end_ns <= job->ready_ns) &&
		    (!latest || other->head->end_ns > latest->head->end_ns))
			latest = other;
	}
	return latest;
}
