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
	uint32_t *partition_of; /* for each node */
	size_t *device_of; /* for each partition */
	size_t partition_count;
};

/* Expand the composites that no listed device takes: their primitives may need no fallback. */
int place_lower(const struct candidates *candidates, struct triga_graph **graph);

/* Give each node to the first device that takes it. */
int place_graph(const struct candidates *candidates, const struct triga_graph *graph,
		struct arena *arena, struct placement *placement);

/* Say why @node is on @device. */
int place_explain(const struct candidates *candidates, const struct triga_node *node, size_t device,
		  struct text *reason);

#endif
