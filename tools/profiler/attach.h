/* SPDX-License-Identifier: MIT */
/* Tracing processes that are already running. */
#ifndef PROFILER_ATTACH_H
#define PROFILER_ATTACH_H

#include <sys/stat.h>

#include "reader.h"

#define MAX_ATTACHED 256

struct attached {
	struct reader reader; /* without a ring if that was refused */
	ino_t inode;
	bool seen; /* in the latest search */
};

struct attachments {
	struct attached list[MAX_ATTACHED];
	size_t count;
	bool overflowed;
};

/*
 * Attach to the new rings of process @pid, and let go of those that are gone. If @pid is 0, of all
 * processes that we may look into; a ring that is refused is then only worth a warning.
 */
int attachments_search(struct attachments *set, struct recorder *recorder, int32_t pid);

void attachments_poll(struct attachments *set, struct recorder *recorder);

/* Let go of the rings that no search in progress has seen; so outside of one, of all. */
void attachments_sweep(struct attachments *set, struct recorder *recorder);

#endif
