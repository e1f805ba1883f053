/* SPDX-License-Identifier: MIT */
/* Choosing a device for each node of a static graph. */
#ifndef TRIGA_SCHED_PLACE_H
#define TRIGA_SCHED_PLACE_H

#include "base/text.h"
#include "passes/passes.h"
#include "sched/cost.h"
#include "sched/pins.h"

/* @supports declines with -EOPNOTSUPP and the reason; any other failure ends the planning. */
struct candidate {
	const char *name;
	int (*supports)(void *user, const struct triga_node *node, struct triga_cost *cost);
	void *user;
	uint32_t number; /* by which pins know it */
	const struct device_model *model; /* only where times are asked for */
};

int candidate_accepts(const struct candidate *device, const struct triga_node *node);

/* The same, and how long it would take. */
int candidate_time(const struct candidate *device, const struct triga_node *node, double *seconds);

/* How long a job of @nodes would take. Those that the device declines count for nothing. */
double candidate_time_job(const struct candidate *device, const struct triga_node *const *nodes,
			  size_t count, uint64_t moved_bytes);

/* The @listed devices that the user named, the preferred one first; then the fallback, if any. */
struct candidates {
	struct candidate *devices;
	size_t count;
	size_t listed;
	size_t leaders; /* a composite that none of the first so many takes is expanded */
	bool strict; /* the fallback is not to be used */
	const struct pins *pins;
	const char *reason; /* for a node that is where it was wanted */
};

/* Partitions are runs of nodes, in the graph's order, that go to one device. */
struct placement {
	uint32_t *device_of; /* these three are for each node */
	uint32_t *partition_of;
	bool *split_before;
	size_t node_count;
	size_t partition_count;
	struct refusal *refusals; /* of compiles of single nodes */
	bool scheduled; /* by time, and not by preference */
};

/* Expand the composites that no leader takes: their primitives may need no fallback. */
int place_lower(const struct candidates *candidates, struct triga_graph **graph);

/* The device that @node is pinned to, or else the first that takes it; or a negative errno. */
int place_node(const struct candidates *candidates, const struct refusal *refusals,
	       const struct triga_node *node);

/* Between these two, set each node's device and where partitions are split. */
int place_begin(const struct triga_graph *graph, struct arena *arena, struct placement *placement);
void place_number(struct placement *placement);

/* Give each node to the first device that takes it, and order them for few partitions. */
int place_graph(const struct candidates *candidates, struct triga_graph *graph, struct arena *arena,
		struct placement *placement);

/* Let a new partition start at node @index. */
void place_split(struct placement *placement, size_t index);

/*
 * Move @node, which its device has just refused to compile with the thread's message, to the
 * next that takes it. In a placement by preference this undoes the splits in the old device's
 * run of nodes round it. @first is the first node whose partition has changed.
 */
int place_move(const struct candidates *candidates, const struct triga_node *node,
	       struct arena *arena, struct placement *placement, size_t *first);

/* Say why @node, of any graph that is made from the placed one, is on @device. */
int place_explain(const struct candidates *candidates, const struct placement *placement,
		  const struct triga_node *node, size_t device, struct text *reason);

#endif
