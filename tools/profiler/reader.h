/* SPDX-License-Identifier: MIT */
/* The reading side of one of the library's rings. */
#ifndef PROFILER_READER_H
#define PROFILER_READER_H

#include "../../userspace/trace/ring.h"
#include "sources.h"

/* What all readers of a trace share. */
struct recorder {
	struct trace trace;
	struct kernel_source *kernel;
	uint32_t flags; /* TRIGA_TRACE_* */
};

struct reader {
	struct ring *ring;
	int fd;
	int32_t pid; /* of its only writer; 0 if the records tell */
	uint64_t tail;
	int64_t until_ns;
	int64_t stuck_ns; /* since when the record at @tail has been unfinished, or 0 */
};

/* Switch on the ring that is open in @reader; -EBUSY, without a message, if it has a reader. */
int reader_start(struct reader *reader, const struct recorder *recorder);

/* Add the new records to the trace. Without a call each few seconds, the ring goes off. */
void reader_poll(struct reader *reader, struct recorder *recorder);

/* Switch the ring off, take its last records, free its pages and close it. */
void reader_stop(struct reader *reader, struct recorder *recorder);

#endif
