// SPDX-License-Identifier: MIT
/*
 * A list schedule, by critical path and earliest end, is blind to what jobs and transfers will
 * cost later. So it is only the start of a search that tries small changes, and at first also keeps
 * those that do a little harm. The search is seeded, and bounded by work and not by time, so the
 * same problem always has the same solution.
 */
#include <stdlib.h>
#include <string.h>

#include "sched/problem.h"

#define CHANGES_PER_TASK 500
#define MOST_WORK 4000000 /* tasks and edges that are timed */
#define FIRST_TOLERANCE 0.08
#define LONGEST_RUN 8

struct ranked {
	double path; /* the longest from its start to the graph's end */
	uint32_t task;
};

struct search {
	const struct problem *problem;
	struct solution now;
	struct solution next;
	struct solution *best;
	double best_score;
	uint64_t random;
};

static uint32_t pick(uint64_t *random, size_t count)
{
	*random = *random * UINT64_C(6364136223846793005) + 1442695040888963407;
	return (*random >> 32) * count >> 32;
}

/* The first that the task allows, from @device on and round. */
static uint32_t allowed_from(const struct problem *problem, size_t task, size_t device)
{
	while (!task_allows(&problem->tasks[task], device))
		device = (device + 1) % problem->device_count;
	return device;
}

static int by_longest_path(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->path != b->path)
		return a->path < b->path ? 1 : -1;
	return a->task < b->task ? -1 : 1;
}

static double least_seconds(const struct problem *problem, const struct task *task)
{
	double least = INFINITY;

	for (size_t device = 0; device < problem->device_count; device++) {
		if (task_allows(task, device))
			least = fmin(least, task->seconds[device]);
	}
	return least;
}

static int order_by_path(const struct problem *problem, struct arena *arena, uint32_t *order)
{
	struct ranked *ranks = arena_alloc(arena, problem->task_count, sizeof(*ranks));

	if (!ranks)
		return -ENOMEM;
	for (size_t t = problem->task_count; t--;) {
		const struct task *task = &problem->tasks[t];

		ranks[t] = (struct ranked){ ranks[t].path + least_seconds(problem, task), t };
		for (size_t i = 0; i < task->edge_count; i++) {
			struct ranked *source = &ranks[task->edges[i].from];

			source->path = fmax(source->path, ranks[t].path);
		}
	}
	qsort(ranks, problem->task_count, sizeof(*ranks), by_longest_path);
	for (size_t i = 0; i < problem->task_count; i++)
		order[i] = ranks[i].task;
	return 0;
}

static double end_on(const struct problem *problem, const struct solution *solution,
		     const struct task *task, size_t device, double free_at)
{
	double start = free_at, bytes = task->host_bytes;
	bool new_job = free_at == 0;

	for (size_t i = 0; i < task->edge_count; i++) {
		const struct edge *edge = &task->edges[i];
		uint32_t source = solution->device_of[edge->from];

		if (source == device)
			continue;
		start = fmax(start, solution->ends[edge->from] + HANDOVER_SECONDS +
					    edge->bytes * problem->byte_seconds[source]);
		bytes += edge->bytes;
		new_job = true;
	}
	return start + (new_job ? problem->job_seconds[device] : 0) + task->seconds[device] +
	       bytes * problem->byte_seconds[device];
}

static void assign_by_earliest_end(const struct problem *problem, struct solution *solution)
{
	double free_at[MAX_MIXED] = { 0 };

	for (size_t i = 0; i < problem->task_count; i++) {
		uint32_t t = solution->order[i], best = allowed_from(problem, t, 0);

		solution->ends[t] = INFINITY;
		for (uint32_t device = 0; device < problem->device_count; device++) {
			const struct task *task = &problem->tasks[t];
			double end = end_on(problem, solution, task, device, free_at[device]);

			if (task_allows(task, device) && end < solution->ends[t]) {
				solution->ends[t] = end;
				best = device;
			}
		}
		solution->device_of[t] = best;
		free_at[best] = solution->ends[t];
	}
}

static void copy_choices(struct solution *to, const struct solution *from, size_t count)
{
	memcpy(to->order, from->order, count * sizeof(*to->order));
	memcpy(to->device_of, from->device_of, count * sizeof(*to->device_of));
}

static double score_next(struct search *search)
{
	double score = solution_time(&search->next, search->problem);

	if (score < search->best_score) {
		search->best_score = score;
		copy_choices(search->best, &search->next, search->problem->task_count);
	}
	return score;
}

static bool reads(const struct problem *problem, uint32_t reader, uint32_t source)
{
	for (size_t i = 0; i < problem->tasks[reader].edge_count; i++) {
		if (problem->tasks[reader].edges[i].from == source)
			return true;
	}
	return false;
}

/* Move a task earlier or later, as far as its sources and readers let it. */
static void change_order(struct search *search)
{
	const struct problem *problem = search->problem;
	size_t at = pick(&search->random, problem->task_count);
	size_t steps = 1 + pick(&search->random, LONGEST_RUN);
	bool later = pick(&search->random, 2);
	uint32_t *order = search->next.order;

	for (at -= !later; steps-- && at < problem->task_count - 1; at += later ? 1 : -1) {
		uint32_t first = order[at];

		if (reads(problem, order[at + 1], first))
			break;
		order[at] = order[at + 1];
		order[at + 1] = first;
	}
}

/* Move a task, and perhaps a chain that leads to it, since one by one each would cost a job. */
static void change_devices(struct search *search)
{
	const struct problem *problem = search->problem;
	uint32_t t = pick(&search->random, problem->task_count);
	uint32_t device = pick(&search->random, problem->device_count);
	size_t length = pick(&search->random, 2) ? 1 : 1 + pick(&search->random, LONGEST_RUN);

	for (; length && task_allows(&problem->tasks[t], device); length--) {
		const struct task *task = &problem->tasks[t];

		search->next.device_of[t] = device;
		if (!task->edge_count)
			break;
		t = task->edges[pick(&search->random, task->edge_count)].from;
	}
}

static void improve(struct search *search)
{
	size_t count = search->problem->task_count;
	size_t changes = min64((int64_t)count * CHANGES_PER_TASK,
			       MOST_WORK / (int64_t)(count + search->problem->edge_count));
	double score = search->best_score;
	/* In a large graph one change does little good, and so may do little harm. */
	double tolerance = FIRST_TOLERANCE * score * fmin(1, 8.0 / (double)count);

	copy_choices(&search->now, search->best, count);
	for (size_t left = changes; left; left--) {
		double tried;

		copy_choices(&search->next, &search->now, count);
		do
			(pick(&search->random, 3) ? change_devices : change_order)(search);
		while (!pick(&search->random, 3));
		tried = score_next(search);
		if (tried > score + tolerance * pow((double)left / (double)changes, 3))
			continue;
		score = tried;
		copy_choices(&search->now, &search->next, count);
	}
}

int solve_for_latency(const struct problem *problem, struct arena *arena, struct solution *solution)
{
	struct search search = { problem, .best = solution, .best_score = INFINITY };

	if (solution_init(&search.now, problem->task_count, arena) ||
	    solution_init(&search.next, problem->task_count, arena) ||
	    order_by_path(problem, arena, search.next.order))
		return -ENOMEM;
	assign_by_earliest_end(problem, &search.next);
	copy_choices(solution, &search.next, problem->task_count);
	score_next(&search);
	for (size_t device = 0; device < problem->device_count; device++) {
		for (size_t t = 0; t < problem->task_count; t++)
			search.next.device_of[t] = allowed_from(problem, t, device);
		score_next(&search);
	}
	improve(&search);
	return 0;
}

void solve_blindly(const struct problem *problem, uint32_t seed, struct solution *solution)
{
	uint64_t random = triga_hash(0, &seed, sizeof(seed));
	uint32_t device = problem->device_count - 1;

	for (size_t t = 0; t < problem->task_count; t++) {
		device = seed ? pick(&random, problem->device_count) :
				(device + 1) % problem->device_count;
		device = allowed_from(problem, t, device);
		solution->device_of[t] = device;
	}
}
