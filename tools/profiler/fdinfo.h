/* SPDX-License-Identifier: MIT */
/* The open files of Triga's device nodes, in all processes that we may look into. */
#ifndef PROFILER_FDINFO_H
#define PROFILER_FDINFO_H

#include <stdint.h>
#include <sys/types.h>

/* Times and jobs are sums over the device's engines, since the file was opened. */
struct client {
	uint64_t id;
	uint64_t busy_ns;
	uint64_t jobs;
	uint64_t unfinished;
	uint64_t bytes;
	uint32_t device; /* N of /dev/accel/accelN or /dev/dri/renderDN */
	uint32_t engines;
	pid_t pid; /* the lowest, if several processes share the file */
};

/* By rising id. */
struct clients {
	struct client *items;
	size_t count;
	double at_ms;
};

/* This process shows as an idle client of each device. The caller frees the items. */
int clients_sample(struct clients *clients);

const struct client *clients_find(const struct clients *clients, uint64_t id);

#endif
