// SPDX-License-Identifier: MIT
/*
 * From an order and devices to jobs and times. A job ends with a task that another device waits
 * for, and a new one begins with a task that needs more of another device than is known to be
 * there. So no task waits for more than its inputs and its device.
 */
#include "sched/problem.h"

/* Of two solutions that end together, the one that leaves the devices free earlier is better. */
#define BUSY_WEIGHT 0.01

struct device_queue {
	double free_at;
	/* By device: the end of its latest task that this has waited for. */
	double known[MAX_MIXED];
	bool open; /* its job can take another task */
};

int solution_init(struct solution *solution, size_t task_count, struct arena *arena)
{
	solution->order = arena_alloc(arena, task_count, sizeof(*solution->order));
	solution->device_of = arena_alloc(arena, task_count, sizeof(*solution->device_of));
	solution->starts_job = arena_alloc(arena, task_count, sizeof(*solution->starts_job));
	solution->ends = arena_alloc(arena, task_count, sizeof(*solution->ends));
	solution->sent_bytes = arena_alloc(arena, task_count, sizeof(*solution->sent_bytes));
	if (!solution->order || !solution->device_of || !solution->starts_job || !solution->ends ||
	    !solution->sent_bytes)
		return -ENOMEM;
	for (size_t i = 0; i < task_count; i++)
		solution->order[i] = i;
	return 0;
}

static void find_sent(struct solution *solution, const struct problem *problem)
{
	for (size_t t = 0; t < problem->task_count; t++) {
		const struct task *task = &problem->tasks[t];

		solution->sent_bytes[t] = -1;
		for (size_t i = 0; i < task->edge_count; i++) {
			const struct edge *edge = &task->edges[i];

			if (solution->device_of[edge->from] != solution->device_of[t] &&
			    edge->bytes > solution->sent_bytes[edge->from])
				solution->sent_bytes[edge->from] = edge->bytes;
		}
	}
}

static void time_task(struct solution *solution, const struct problem *problem, uint32_t t,
		      struct device_queue *queue)
{
	const struct task *task = &problem->tasks[t];
	uint32_t device = solution->device_of[t];
	double sent = solution->sent_bytes[t], bytes = task->host_bytes + (sent > 0 ? sent : 0);

	for (size_t i = 0; i < task->edge_count; i++) {
		uint32_t source = solution->device_of[task->edges[i].from];
		double arrival = solution->ends[task->edges[i].from] + HANDOVER_SECONDS;

		if (source == device)
			continue;
		bytes += task->edges[i].bytes;
		if (arrival <= queue->known[source])
			continue;
		queue->known[source] = arrival;
		queue->open = false;
		if (arrival > queue->free_at)
			queue->free_at = arrival;
	}
	solution->starts_job[t] = !queue->open;
	/* Each task takes some time, so that ends tell a device's tasks apart. */
	queue->free_at += (queue->open ? 0 : problem->job_seconds[device]) + task->seconds[device] +
			  bytes * problem->byte_seconds[device] + 1e-9;
	queue->open = sent < 0;
	solution->ends[t] = queue->free_at;
}

double solution_time(struct solution *solution, const struct problem *problem)
{
	struct device_queue queues[MAX_MIXED];
	double last = 0, sum = 0;

	for (size_t i = 0; i < problem->device_count; i++)
		queues[i] = (struct device_queue){ 0 };
	find_sent(solution, problem);
	for (size_t i = 0; i < problem->task_count; i++) {
		uint32_t t = solution->order[i];

		time_task(solution, problem, t, &queues[solution->device_of[t]]);
	}
	for (size_t i = 0; i < problem->device_count; i++) {
		last = fmax(last, queues[i].free_at);
		sum += queues[i].free_at;
	}
	return last + BUSY_WEIGHT * sum;
}
