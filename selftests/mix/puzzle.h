/* SPDX-License-Identifier: MIT */
/* Problems small enough to solve exactly, and a simulator that owes the library nothing. */
#ifndef SELFTESTS_PUZZLE_H
#define SELFTESTS_PUZZLE_H

#include "play.h"

#define PUZZLES 200
#define PUZZLE_NODES 9
#define PUZZLE_VALUES (PUZZLE_NODES + 2)

/* Sets are bit masks. Value i is the output of node i, and the two inputs come last. */
struct puzzle {
	char text[3 * PUZZLE_NODES + 1]; /* its sketch */
	unsigned int node_count;
	unsigned int device_count;
	unsigned int reads[PUZZLE_NODES];
	double bytes[PUZZLE_VALUES];
	double seconds[PUZZLE_NODES][PUPPETS]; /* negative where the device declines the node */
	struct puppet_device devices[PUPPETS];
};

struct puzzle_job {
	unsigned int device;
	unsigned int nodes;
	double start;
	double seconds;
};

struct puzzle_plan {
	size_t job_count;
	struct puzzle_job jobs[PUZZLE_NODES];
	double makespan;
	double predicted; /* by the library */
};

void puzzle_make(struct puzzle *puzzle, unsigned int seed);

/* The least makespan over all placements, all orders and all ways to join nodes into jobs. */
double puzzle_solve(const struct puzzle *puzzle);

/* A prepared session, without trials, on puppets that state the costs in @puzzle. */
struct play puzzle_open(const struct puzzle *puzzle);

/* Take only the jobs' devices, nodes and order from @session, and work out their times. */
void puzzle_simulate(const struct puzzle *puzzle, struct triga_session *session,
		     struct puzzle_plan *plan);

#endif
