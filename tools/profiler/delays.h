/* SPDX-License-Identifier: MIT */
/* Where the time of one run went. */
#ifndef PROFILER_DELAYS_H
#define PROFILER_DELAYS_H

#include "runs.h"

enum delay {
	DELAY_DEPENDENCY,
	DELAY_QUEUE,
	DELAY_RESUME,
	DELAY_DEVICE,
	DELAY_WAKE_UP,
	DELAY_REPLANNING,
	DELAY_OTHER,
	DELAY_KINDS,
};

/* The process that had the device or the core for longest; @pid is 0 if none is known. */
struct rival {
	int32_t pid;
	const char *name;
	int64_t ns;
};

/* @ns adds up to the run's length. */
struct delays {
	int64_t ns[DELAY_KINDS];
	struct rival rivals[DELAY_KINDS];
};

int delays_find(const struct trace *trace, const struct run *run, struct delays *delays);

#endif
