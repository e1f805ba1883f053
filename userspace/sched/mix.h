/* SPDX-License-Identifier: MIT */
/* Placing one graph on several devices. */
#ifndef TRIGA_SCHED_MIX_H
#define TRIGA_SCHED_MIX_H

#include "sched/place.h"

/* The numbers are saved in the cache. */
enum method {
	METHOD_ORDER, /* each node on the first device that takes it */
	METHOD_BRANCHES,
	METHOD_SPLIT, /* large ops, and branches too */
	METHOD_RELAY, /* a run of the graph for each device */
	METHOD_FORCED,
	METHODS,
};

static inline bool method_overlaps(enum method method)
{
	return method != METHOD_ORDER && method != METHOD_RELAY;
}

/* Split the ops of a lowered graph, if @method does. @lane_of is for mix_place(), and in @arena. */
int mix_split(const struct candidates *candidates, enum method method, uint32_t seed,
	      struct triga_graph **graph, struct arena *arena, uint32_t **lane_of);

/* Like place_graph(), by any @method. */
int mix_place(const struct candidates *candidates, enum method method, uint32_t seed,
	      const uint32_t *lane_of, struct triga_graph *graph, struct arena *arena,
	      struct placement *placement);

#endif
