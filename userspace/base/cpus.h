/* SPDX-License-Identifier: MIT */
/* Which CPUs this process may use, and how much of them. */
#ifndef TRIGA_BASE_CPUS_H
#define TRIGA_BASE_CPUS_H

#include <sched.h>

#include <triga/runtime.h>

/**
 * struct cpu_choice - What a runtime's options come to.
 * @narrowed: @set is less than the affinity mask, so threads must be tied to it.
 * @cores: threads that pay: one per physical core, within the quota.
 * @room: threads that can run at once: one per logical CPU, within the quota.
 */
struct cpu_choice {
	cpu_set_t set;
	bool narrowed;
	unsigned int cores;
	unsigned int room;
};

/* The kernel's list format: "0-3,6". */
bool cpus_parse(const char *text, cpu_set_t *set);

/* Whether the calling thread may use both big and little cores. */
bool cpus_differ(void);

/* @root stands before /proc and /sys: "" but in tests. */
int cpus_choose(const char *root, const cpu_set_t *allowed,
		const struct triga_runtime_options *options, struct cpu_choice *choice);

#endif
