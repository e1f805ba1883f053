/* SPDX-License-Identifier: MIT */
/* All that decides how a graph is placed. The same strategy always gives the same placement. */
#ifndef TRIGA_SCHED_STRATEGY_H
#define TRIGA_SCHED_STRATEGY_H

#include "sched/mix.h"

/* It is saved in the cache as it is. Its arrays go by the devices' places in the session. */
struct strategy {
	uint32_t method;
	uint32_t first; /* the listed device that is preferred to all others */
	uint32_t seed;
	uint32_t reserved;
	struct device_model models[MAX_MIXED];
	double corrections[MAX_MIXED]; /* a trial's time over the forecast's, or 0 */
	char choice[512];
};

/* The session's device that is at @place in the strategy's order of preference. */
static inline size_t strategy_device_at(const struct strategy *strategy, size_t place)
{
	return place ? place - (place <= strategy->first) : strategy->first;
}

#endif
