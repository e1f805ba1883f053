/* SPDX-License-Identifier: MIT */
/* From a graph and its devices to a problem of numbers. */
#ifndef TRIGA_SCHED_TASKS_H
#define TRIGA_SCHED_TASKS_H

#include "sched/place.h"
#include "sched/problem.h"

/*
 * @lane_of: NULL, or for each node the candidate that should have it, or NO_LANE.
 * @task_of: receives each node's task. All lives in @arena.
 */
int tasks_make(const struct candidates *candidates, const struct triga_graph *graph,
	       const uint32_t *lane_of, struct arena *arena, struct problem *problem,
	       uint32_t **task_of);

#endif
