/* SPDX-License-Identifier: MIT */
/* The parts of a cut as jobs: which must have ended before which, and when each should run. */
#ifndef TRIGA_SCHED_JOBS_H
#define TRIGA_SCHED_JOBS_H

#include "sched/cost.h"
#include "sched/cut.h"

struct job {
	uint32_t device;
	/* By device: one more than its last job that ends before this starts; 0 if none does. */
	uint32_t *after;
	uint32_t last_beside; /* all later jobs start after this one has ended */
	uint64_t moved_bytes; /* to and from other devices and the host's tensors */
	double seconds;
	double start;
};

/* A value that passes from one device to another. */
struct job_read {
	uint32_t writer;
	uint32_t reader;
	size_t port; /* among the reader's inputs */
};

struct jobs {
	struct job *jobs;
	size_t count;
	size_t device_count;
	struct job_read *reads;
	size_t read_count;
	bool overlap; /* some two may run at once */
};

struct forecast {
	double seconds;
	double period; /* the time of the busiest device */
	double busy[MAX_MIXED];
	bool mixed; /* several devices have work */
};

/*
 * @end_count: how many of its links are sources and results.
 * @device_of: for each node of the cut graph.
 * @may_overlap: a job waits for its device and its inputs. Else it waits for all earlier ones.
 */
int jobs_make(const struct cut *cut, size_t end_count, const uint32_t *device_of,
	      size_t device_count, bool may_overlap, struct arena *arena, struct jobs *jobs);

/* Set the starts from the jobs' seconds. There are at most MAX_MIXED devices. */
void jobs_forecast(struct jobs *jobs, struct forecast *forecast);

#endif
