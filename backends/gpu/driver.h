/* SPDX-License-Identifier: MIT */
/* The objects of <triga/device.h> on a GPU, and what a job needs besides its plan. */
#ifndef GPU_DRIVER_H
#define GPU_DRIVER_H

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "plan.h"
#include "turns.h"

/* The buffers that a camera rotates, times the ways to watch a run. */
#define GPU_SCRIPTS 8
/* What has gone unused for so many jobs is dropped, so that it holds nobody's memory. */
#define GPU_STALE_JOBS 32

/* The library's runtime. */
struct gpu_driver {
	struct gpu_runtime runtime;
	struct gpu_node node;
	atomic_bool lost;
	union {
		struct triga_context head;
		struct triga_vulkan_context vulkan;
		struct triga_opencl_context opencl;
		struct triga_gles_context gles;
	} context;
};

/* Somebody else's memory, as a buffer. It lives as long as a script holds it. */
struct gpu_loan {
	struct gpu_buffer *buffer; /* NULL if the device cannot take it */
	enum gpu_source source;
	uint64_t id; /* of the placement that it last served */
	/* Of a dma-buf. While @fd is open, no other file gets these numbers. */
	int fd;
	uint64_t device;
	uint64_t inode;
	uint64_t bytes;
	void *mapping;
	size_t holders;
	uint64_t last_job;
	struct gpu_loan *next;
};

struct gpu_backend {
	struct gpu_driver *driver;
	struct gpu_device *device;
	struct triga_backend_options options;
	struct gpu_queue queue;
	const struct triga_weight_store *model;
	struct gpu_execution *executions;
	struct gpu_buffer *arena; /* for all of them, since jobs run in order; or NULL */
	struct gpu_loan *loans;
	uint64_t jobs;
};

/* An input, an output or a check that tasks use. */
struct gpu_port {
	const struct gpu_storage *storage;
	const struct triga_value *value; /* NULL for a check */
	struct gpu_buffer *own;
	void *dense; /* host memory for the copy of a tensor with gaps, once one has come */
	const char *logged;
	/* For the current job: */
	struct triga_tensor *tensor;
	struct triga_placement placement; /* its id is 0 in host memory */
	struct gpu_loan *loan; /* if the tensor is used in place */
	bool accessed; /* the CPU's access to its dma-buf has begun */
};

enum gpu_watch {
	GPU_WATCH_NONE,
	GPU_WATCH_TIMES, /* pieces as without a watcher, but each task is timed */
	GPU_WATCH_STEPS, /* a piece for each step */
};

/* One submission. */
struct gpu_piece {
	size_t first_task;
	size_t task_count;
	struct gpu_recording *recording;
};

/* A plan as it is recorded for certain buffers. */
struct gpu_script {
	enum gpu_watch watch;
	bool timed;
	uint64_t last_job;
	struct gpu_binding *places; /* by storage */
	struct gpu_loan **loans; /* by port */
	struct gpu_piece *pieces;
	size_t piece_count;
};

struct gpu_execution {
	struct gpu_backend *backend;
	struct gpu_execution *next;
	struct gpu_plan *plan;
	struct gpu_port *ports;
	size_t port_count;
	struct gpu_script *scripts[GPU_SCRIPTS];
	uint64_t *task_ns;
	uint64_t jobs;
	uint64_t plain_jobs; /* those that succeeded with nobody watching */
	double piece_work; /* what takes about job_us */
};

/* Remember the loss of the device, if @err, of gpu_api, tells it. */
static inline int gpu_note_loss(struct gpu_driver *driver, int err)
{
	if (err == -ENODEV)
		atomic_store(&driver->lost, true);
	return err;
}

/* driver.c: refuse work on a lost device. */
int gpu_check_alive(struct gpu_driver *driver);

/* execution.c */
int gpu_compile(void *backend, struct triga_compile *request, void **result);
int gpu_load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
	     void **result);
void gpu_execution_destroy(void *handle);
uint64_t gpu_backend_memory(void *handle);

/* Make the arena large enough for each execution. If it has to grow, all scripts go. */
int gpu_arena_reserve(struct gpu_backend *backend);

/* loans.c: @loan is NULL if the device cannot use this memory in place. */
int gpu_loan_find(struct gpu_backend *backend, const struct triga_placement *placement,
		  struct gpu_loan **loan);

/* Drop the loans that no script holds; but unless @all, remember recent refusals. */
void gpu_loans_sweep(struct gpu_backend *backend, bool all);

/* ports.c: settle where the job's tensors are used; if @copied, none is in its dma-buf. */
int gpu_ports_bind(struct gpu_execution *execution, const struct triga_job *job, bool copied);

/* Before the first piece; and after the last, or after the failure @err, which it returns. */
int gpu_ports_send(struct gpu_execution *execution);
int gpu_ports_receive(struct gpu_execution *execution, int err);

/* Whether the host need not touch any tensor before the GPU starts. */
bool gpu_ports_start_alone(const struct gpu_execution *execution);

/* Whether the outputs are complete in their dma-bufs as soon as the GPU is done. */
bool gpu_ports_finish_alone(const struct gpu_execution *execution);

/* Fail if a check of @node has, or of any node if that is NULL. */
int gpu_ports_check(const struct gpu_execution *execution, const struct triga_node *node);

/* scripts.c: find or record the script for the ports as they are bound. */
int gpu_script_get(struct gpu_execution *execution, enum gpu_watch watch,
		   const struct gpu_script **script);
void gpu_scripts_drop(struct gpu_execution *execution);

/* show.c: report step @index to @observer, with those of its tensors that can be shown. */
int gpu_report_step(const struct gpu_execution *execution, const struct gpu_script *script,
		    struct triga_observer *observer, size_t index, bool after);

/* trace.c: tell @tracer of piece @index, which has run between these times, and of its steps. */
void gpu_trace_piece(const struct gpu_execution *execution, const struct gpu_script *script,
		     struct triga_tracer *tracer, size_t index, int64_t start_ns, int64_t end_ns);

/* job.c */
int gpu_submit(void *backend, void *handle, const struct triga_job *job);

/* render_nodes.c. It fails, with what to do, if there are such nodes and none can be opened. */
int gpu_check_render_nodes(void);

#endif
