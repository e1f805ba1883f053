/* SPDX-License-Identifier: MIT */
/*
 * The way to a chip. link_drm.c goes through the kernel, and link_sim.c to a simulator in this
 * process; each plug-in has one of them. A link may be used by any threads, and a queue by one.
 */
#ifndef NPU_LINK_H
#define NPU_LINK_H

#include <triga/device.h>

#include "refnpu_commands.h"

struct link;
struct link_queue;

/* Memory that the chip can reach. All zeros is no buffer. */
struct link_buffer {
	void *host; /* may be NULL for an import */
	uint64_t bytes;
	uint32_t handle; /* the kernel's */
	uint64_t *tables; /* the simulator's page lists */
	int dmabuf; /* the simulator's: one more than an import's fd */
	bool borrowed;
};

/* From @offset to the buffer's end. */
struct link_binding {
	const struct link_buffer *buffer;
	uint64_t offset;
	bool written;
};

/**
 * struct link_run - Some programs, to run in order on one set of bindings.
 * @attach: if set, gets a sync_file for the last program, where there is one.
 * @tag: of the first program, for the kernel's tracepoints; the others count on from it.
 * @note: with a @tracer, hears of program @index when it has run since @start_ns.
 *	A link that cannot tell calls it with 0 before it submits.
 * @failed: receives the index of the program that failed...
 * @failed_command: ...and of its command, or -1 if none is to blame.
 */
struct link_run {
	const struct link_buffer *programs;
	size_t program_count;
	const struct link_binding *bindings;
	size_t binding_count;
	const struct triga_fence *attach;
	uint64_t tag;
	struct triga_tracer *tracer;
	void (*note)(const struct link_run *run, size_t index, int64_t start_ns);
	size_t failed;
	int64_t failed_command;
};

extern const char *const link_name;
/* NULL if the link has no dma-bufs of its own. */
extern int (*const link_allocate)(struct link *link, uint64_t bytes);

/* Fills in all but the version of the compiler. */
int link_probe(unsigned int index, struct triga_device_info *info);
int link_open(unsigned int index, unsigned int threads, struct link **link);
void link_close(struct link *link);

int link_buffer_create(struct link *link, uint64_t bytes, struct link_buffer *buffer);
int link_buffer_import(struct link *link, int dmabuf, struct link_buffer *buffer);
/* Lets the chip read @data in place; false if it needs a copy. */
bool link_buffer_borrow(struct link *link, const void *data, uint64_t bytes,
			struct link_buffer *buffer);
int link_program_create(struct link *link, const struct refnpu_command *commands, size_t count,
			struct link_buffer *program);
/* For all these kinds. It leaves zeros. */
void link_buffer_destroy(struct link *link, struct link_buffer *buffer);
/* After the CPU has written a created buffer, or before it reads one. */
int link_buffer_sync(struct link *link, const struct link_buffer *buffer, bool to_device);

int link_queue_create(struct link *link, int priority, struct link_queue **queue);
void link_queue_destroy(struct link_queue *queue);
/* Returns once the chip is done with all of it. After a failure the queue still works. */
int link_run(struct link_queue *queue, struct link_run *run);

#endif
