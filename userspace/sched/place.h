/* SPDX-License-Identifier: MIT */
/* Choosing a device for each node of a static graph. */
#ifndef TRIGA_SCHED_PLACE_H
#define TRIGA_SCHED_PLACE_H

#include "base/text.h"
#include "passes/passes.h"

/* @accepts declines with -EOPNOTSUPP and the reason; any other failure ends the planning. */
struct candidate {
	const char *name;
	accepts_fn accepts;
	void *user;
};

/* The @listed devices that the user named, the preferred one first; then the fallback, if any. */
struct candidates {
	struct candidate *devices;
	size_t count;
	size_t listed;
	bool strict; /* the fallback is not to be used */
};

/* Partitions are runs of nodes, in the graph's order, that go to one device. */
struct placement {
	uint32_t *device_of; /* these three are for each node */
	uint32_t *partition_of;
	bool *split_before;
	size_t node_count;
	size_t partition_count;
	struct refusal *refusals; /* of compiles of single nodes */
};

/* Expand the composites that no listed device takes: their primitives may need no fallback. */
int place_lower(const struct candidates *candidates, struct triga_graph **graph);

/* Give each node to the first device that takes it, and order them for few partitions. */
int place_graph(const struct candidates *candidates, struct triga_graph *graph, struct arena *arena,
		struct placement *placement);

/* Let a new partition start at node @index. */
void place_split(struct placement *placement, size_t index);

/*
 * Move @node, which its device has just refused to compile with the thread's message, to the
 * next that takes it. This undoes the splits in the old device's run of nodes round it, and
 * sets @first to the start of that run.
 */
int place_move(const struct candidates *candidates, const struct triga_node *node,
	       struct arena *arena, struct placement *placement, size_t *first);

/* Say why @node, of any graph that is made from the placed one, is on @device. */
int place_explain(const struct candidates *candidates, const struct placement *placement,
		  const struct triga_node *node, size_t device, struct text *reason);

#endif
