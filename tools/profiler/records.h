/* SPDX-License-Identifier: MIT */
/* Making a trace's events of the kernel's records. */
#ifndef PROFILER_RECORDS_H
#define PROFILER_RECORDS_H

#include "bpf/record.h"
#include "events.h"

struct records {
	struct trace *trace;
	void *claims; /* a search tree of those that have not ended */
	size_t claim_count;
};

void records_add(struct records *records, const struct record *record);

/* Add the claims that have not ended, as if they did at @end_ns, with -EINPROGRESS. */
void records_finish(struct records *records, int64_t end_ns);

#endif
