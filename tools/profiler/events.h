/* SPDX-License-Identifier: MIT */
/*
 * A trace in memory: what the library and the kernel have reported, as one list of events.
 * Times are nanoseconds of CLOCK_MONOTONIC. Text is untrusted, and belongs to the trace.
 */
#ifndef PROFILER_EVENTS_H
#define PROFILER_EVENTS_H

#include "../cli/util.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define MS_NS INT64_C(1000000)
#define SECOND_NS (1000 * MS_NS)

enum event_kind {
	/* From the library. */
	EVENT_RUN, /* named after the model */
	EVENT_PLANNING, /* within a run, it is re-planning */
	EVENT_WAIT, /* a started run waits for the app's sync_files, and for its thread */
	EVENT_JOB, /* one partition on one device, named after its ops */
	EVENT_PIECE, /* one submission of a job; empty if only the kernel knows its times */
	EVENT_STEP, /* one op of a job */
	EVENT_COPY, /* of a job's tensors, to or from its device */
	EVENT_MEMORY, /* what a session holds at the end of a run */
	/* From the kernel. */
	EVENT_KERNEL_JOB, /* from its start to done; empty if it never started */
	EVENT_TURN, /* on a GPU, likewise */
	EVENT_RESUME, /* a device is powered up */
	EVENT_BUFFER, /* named create, import, sync or free */
	EVENT_RUNNABLE, /* a thread waits for a core */
};

/**
 * struct job_facts - Of an EVENT_JOB, which lasts from the device's first work to its done fence.
 * @ready_ns: when the jobs that its plan puts before it had ended, or else when its stage began.
 * @submit_ns: when the library called the driver; this may be before or after @ready_ns.
 * @after: the job of the same run whose end made it ready; 0 if there is none.
 */
struct job_facts {
	int64_t ready_ns;
	int64_t submit_ns;
	uint64_t after;
};

/* Of an EVENT_STEP. */
struct step_facts {
	const char *type;
	const char *kernel;
};

/* In bytes; see &struct triga_memory_use. */
struct memory_facts {
	uint64_t weights, scratch, tensors, plans, device;
};

/**
 * struct claim_facts - Of an EVENT_KERNEL_JOB or EVENT_TURN, joined from its tracepoints.
 * @submit_ns: or the request of a turn. Each of these three is 0 if it was not seen.
 * @timeout_ns: when the watchdog gave it up, or 0. So for @reset_ns, the end of its engine's reset.
 * @number: the tracepoints' "job".
 */
struct claim_facts {
	int64_t submit_ns;
	int64_t ready_ns;
	int64_t interrupt_ns;
	int64_t timeout_ns;
	int64_t reset_ns;
	uint64_t client;
	uint64_t number;
	uint32_t engine;
	uint32_t queue;
};

struct buffer_facts {
	uint64_t client, id, bytes;
};

/* Of an EVENT_RUNNABLE. The event is named after the task that had the core meanwhile. */
struct runnable_facts {
	int32_t cpu;
	int32_t other_pid;
	bool preempted; /* else it was woken */
};

/**
 * struct event - A span of time, or a moment if @end_ns is @start_ns.
 * @tid: the thread that ran, submitted or waited; 0 if unknown. So for @pid.
 * @error: 0 or a negative errno.
 * @name: never NULL in a trace, like @device.
 * @device: the library's name, such as "vulkan", or the kernel's, such as "accel0".
 * @session: this, @run and @job count from 1 in each process; 0 is none.
 * @tag: of a piece, a kernel job or a turn. A kernel's source sets only this, and
 *	trace_finish() copies @name, @session, @run and @job from the process's piece of that tag.
 */
struct event {
	enum event_kind kind;
	int32_t pid;
	int32_t tid;
	int32_t error;
	int64_t start_ns;
	int64_t end_ns;
	const char *name;
	const char *device;
	uint64_t session;
	uint64_t run;
	uint64_t job;
	uint64_t tag;
	union {
		bool gated; /* of an EVENT_WAIT: the run has sync_files */
		struct job_facts order;
		struct step_facts step;
		struct memory_facts memory;
		struct claim_facts claim;
		struct buffer_facts buffer;
		struct runnable_facts runnable;
	};
};

static inline bool is_claim(const struct event *event)
{
	return event->kind == EVENT_KERNEL_JOB || event->kind == EVENT_TURN;
}

struct process {
	int32_t pid;
	const char *name;
};

/**
 * struct trace - All zeros is an empty one.
 * @events: after trace_finish(), by rising start, and the longer first.
 * @slow_ns: a run that takes longer is slow; 0 if the user has not said.
 * @missing: what the kernel's side lacks and why, as a sentence; NULL if nothing.
 * @lost: events that a full ring dropped, or for which the trace had no room.
 */
struct trace {
	struct event *events;
	size_t count;
	size_t room;
	struct process *processes;
	size_t process_count;
	struct texts *texts;
	int64_t slow_ns;
	const char *missing;
	struct {
		uint64_t library, kernel, no_room;
	} lost;
};

/* The trace's copy of @text. Equal texts give equal pointers. "?" if there is no room. */
const char *trace_text(struct trace *trace, const char *text);

/* Append a copy of @event and of its texts, which may be NULL, or count it as lost. */
void trace_add(struct trace *trace, const struct event *event);

/* Give process @pid a name, in place of any that it had. */
void trace_name_process(struct trace *trace, int32_t pid, const char *name);

/* "?" if it has none. */
const char *trace_process_name(const struct trace *trace, int32_t pid);

/* Sort the events, and give the kernel's jobs and turns the names of their ops. */
void trace_finish(struct trace *trace);

void trace_release(struct trace *trace);

#endif
