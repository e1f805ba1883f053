/* SPDX-License-Identifier: MIT */
/* Two clients that compete for an engine. */
#ifndef TRIGA_TEST_SHARES_H
#define TRIGA_TEST_SHARES_H

#include <stdatomic.h>

#include "client.h"

/* A client that always has so many jobs, or requests for turns, of one length. */
struct load {
	struct client client;
	int length_ms, threads, depth;
	bool chained; /* each job waits for the timeline point of the one before */
	uint32_t program;
	atomic_bool stopping;
	atomic_int worked_us; /* by its own count */
};

/* Each thread runs @work on its load, until that is stopping. */
bool share_fairly(void *(*work)(void *load), struct load first, struct load second);

#endif
