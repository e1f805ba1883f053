/* SPDX-License-Identifier: MIT */
/* Scheduling as a problem of numbers: tasks, what they take on each device, and what they read. */
#ifndef TRIGA_SCHED_PROBLEM_H
#define TRIGA_SCHED_PROBLEM_H

#include <math.h>

#include "sched/cost.h"

struct edge {
	uint32_t from; /* an earlier task */
	double bytes;
};

/* Nodes that stay together, since they fuse or are views. */
struct task {
	struct edge *edges;
	uint32_t edge_count;
	uint32_t allowed; /* a bit for each device; never 0 */
	double host_bytes; /* of the graph's inputs and outputs */
	double *seconds; /* by device */
};

struct problem {
	struct task *tasks;
	size_t task_count;
	size_t edge_count;
	size_t device_count;
	size_t listed; /* a device after so many has only the tasks that no other allows */
	double job_seconds[MAX_MIXED];
	double byte_seconds[MAX_MIXED];
};

static inline bool task_allows(const struct task *task, size_t device)
{
	return task->allowed >> device & 1;
}

/* Each device does its tasks in this one @order, which has every task after those that it reads. */
struct solution {
	uint32_t *order;
	uint32_t *device_of; /* by task, as are the next */
	bool *starts_job;
	double *ends;
	double *sent_bytes; /* to other devices; negative if nothing is */
};

/* In timetable.c */

int solution_init(struct solution *solution, size_t task_count, struct arena *arena);

/* Work out all but the order and the devices. Returns the score to lower: about the last end. */
double solution_time(struct solution *solution, const struct problem *problem);

/* Each of these fills in the order and the devices. */

/* In search.c: for the earliest end. */
int solve_for_latency(const struct problem *problem, struct arena *arena,
		      struct solution *solution);

/* At random, or for @seed 0 in turns. */
void solve_blindly(const struct problem *problem, uint32_t seed, struct solution *solution);

/* In relay.c: a run of tasks for each device, so that the busiest has the least to do. */
int solve_for_throughput(const struct problem *problem, struct arena *arena,
			 struct solution *solution);

#endif
