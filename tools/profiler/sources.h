/* SPDX-License-Identifier: MIT */
/* The kernel as a source of events, and the summary of a trace. */
#ifndef PROFILER_SOURCES_H
#define PROFILER_SOURCES_H

#include <stdio.h>

#include "events.h"

struct kernel_source;

/*
 * Start to record the jobs, turns, resumes and buffers of all processes for @trace. Whatever
 * cannot be had, for want of the module, the privilege or libbpf, is told in @trace->missing.
 * Returns NULL if that is everything; the other functions accept NULL.
 */
struct kernel_source *kernel_source_open(struct trace *trace);

/* Also record when the threads of @pid wait for a core. */
void kernel_source_watch(struct kernel_source *source, int32_t pid);

/* Add what has ended since the last call, without blocking, and update the count of lost events. */
void kernel_source_poll(struct kernel_source *source);

/* Poll once more, add the jobs that are unfinished, and stop. */
void kernel_source_close(struct kernel_source *source);

/* Print the summary of a finished trace to standard output, with what is lost and missing. */
int summary_print(const struct trace *trace);

#endif
