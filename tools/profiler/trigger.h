/* SPDX-License-Identifier: MIT */
/* Keeping only the seconds round slow runs. */
#ifndef PROFILER_TRIGGER_H
#define PROFILER_TRIGGER_H

#include "events.h"

#define MAX_WINDOWS 1024

struct window {
	int64_t start_ns;
	int64_t end_ns;
};

/* All zeros at first. A trace's first @kept events stay, and the rest are the ring. */
struct trigger {
	size_t kept;
	size_t examined;
	size_t window_count;
	struct window windows[MAX_WINDOWS]; /* by rising end */
};

/* Look for runs longer than @trace->slow_ns, and bound the ring; if @last, empty it. */
void trigger_update(struct trigger *trigger, struct trace *trace, bool last);

#endif
