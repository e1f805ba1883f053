/* SPDX-License-Identifier: MIT */
/*
 * Chains: steps on large images that run together, a band of rows at a time.
 *
 * Only the last step's output exists as a whole. Of the others each thread keeps a window of a
 * few rows, which stays in its cache and slides down the image. Threads do not meet within a
 * chain; where one starts on an image, it computes again the rows that its neighbour also needs.
 */
#ifndef TRIGA_CPU_CHAIN_H
#define TRIGA_CPU_CHAIN_H

#include <time.h>

#include "cpu.h"

#define MAX_LINKS 12
#define MAX_LINK_INPUTS 4

/**
 * struct link - One step of a chain.
 * @sources: for each input, the link that makes it; -1 if it comes from outside.
 * @window: where its rows lie in a thread's memory, unless it is the last.
 */
struct link {
	struct banding banding;
	int64_t height;
	size_t row_bytes;
	int sources[MAX_LINK_INPUTS];
	size_t window;
};

/**
 * struct chain - The @count steps from step @first on.
 * @band: the most rows of the last link at a time.
 * @workspace: where in a thread's memory the steps work, in turns.
 */
struct chain {
	size_t first;
	int count;
	const struct link *links;
	int64_t images;
	int64_t band;
	size_t tasks;
	size_t workspace;
	size_t thread_bytes;
};

/* The rows of one image from @first to @end. */
struct row_range {
	int64_t first;
	int64_t end;
};

/* A thread's memory starts with this. @held: the rows in each window. */
struct progress {
	size_t next_task;
	int64_t image;
	struct row_range held[MAX_LINKS];
	int64_t nanoseconds[MAX_LINKS];
};

/* The rows of each link that those of the last from @first to @end depend on. */
void chain_ranges(const struct chain *chain, int64_t first, int64_t end,
		  struct row_range ranges[MAX_LINKS]);

/* The cycles that the busiest thread saves with it; negative if it loses. */
double chain_saving(const struct chain *chain, const struct cpu_runtime *runtime);

/* Mark the @steps that gain from being in chains. Sets *@found to whether any do. */
int chains_plan(struct compiler *compiler, const struct triga_graph *graph, struct step *steps,
		size_t count, bool *found);

/* The addresses of the operands of each step that lie outside the chain, inputs first. */
struct chain_addresses {
	void *of[MAX_LINKS][MAX_LINK_INPUTS + 1];
};

/* @call is that of the first step. @shares, unless NULL, receives each step's share of the time. */
void chain_run(const struct call *call, const struct chain_addresses *addresses, double *shares);

static inline int64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

#endif
