// SPDX-License-Identifier: MIT
/*
 * Frames in flight go from device to device, so each device gets one run of the tasks. The least
 * period is found by bisection: for a given one, each device in turn takes as much as it can.
 */
#include "sched/problem.h"

#define BISECTIONS 24

struct relay {
	const struct problem *problem;
	uint32_t *device_of;
	double *crossing; /* by task: the bytes that earlier tasks give to it and to later ones */
};

static int find_crossings(struct relay *relay, struct arena *arena)
{
	const struct problem *problem = relay->problem;
	bool *counted = arena_alloc(arena, problem->task_count, sizeof(*counted));

	relay->crossing = arena_alloc(arena, problem->task_count + 1, sizeof(double));
	if (!counted || !relay->crossing)
		return -ENOMEM;
	for (size_t t = problem->task_count; t--;) {
		for (size_t i = 0; i < problem->tasks[t].edge_count; i++) {
			const struct edge *edge = &problem->tasks[t].edges[i];

			if (counted[edge->from])
				continue;
			counted[edge->from] = true;
			relay->crossing[edge->from + 1] += edge->bytes;
			relay->crossing[t + 1] -= edge->bytes;
		}
	}
	for (size_t t = 0; t < problem->task_count; t++)
		relay->crossing[t + 1] += relay->crossing[t];
	return 0;
}

/* Returns the end of the longest run from @first that fits. Tasks that it declines go elsewhere. */
static size_t fill_device(const struct relay *relay, size_t device, size_t first, double period)
{
	const struct problem *problem = relay->problem;
	double per_byte = problem->byte_seconds[device];
	double load = problem->job_seconds[device] + relay->crossing[first] * per_byte;
	size_t end = first;

	for (size_t t = first; t < problem->task_count && load <= period; t++) {
		const struct task *task = &problem->tasks[t];
		size_t taker = task_allows(task, device) ? device :
							   (size_t)__builtin_ctz(task->allowed);

		relay->device_of[t] = taker;
		load += task->seconds[taker] + task->host_bytes * per_byte;
		if (taker != device)
			load += problem->job_seconds[taker] + problem->job_seconds[device];
		if (load + relay->crossing[t + 1] * per_byte <= period)
			end = t + 1;
	}
	return end;
}

static bool fill(const struct relay *relay, double period)
{
	const struct problem *problem = relay->problem;
	size_t end = 0;

	for (size_t i = 0; i < problem->listed; i++)
		end = fill_device(relay, i, end, period);
	return end == problem->task_count;
}

static double least_period(const struct relay *relay)
{
	double low = 0, high = 1e-6;

	while (!fill(relay, high)) {
		low = high;
		high *= 2;
	}
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		*(fill(relay, middle) ? &high : &low) = middle;
	}
	return high;
}

int solve_for_throughput(const struct problem *problem, struct arena *arena,
			 struct solution *solution)
{
	struct relay relay = { problem, solution->device_of };
	int err = find_crossings(&relay, arena);

	if (!err)
		fill(&relay, least_period(&relay));
	return err;
}
