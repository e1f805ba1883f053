// SPDX-License-Identifier: MIT
/* The records of runs and of planning. */
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "runtime/outlet.h"
#include "runtime/session.h"

static _Atomic uint64_t sessions, runs;
static _Thread_local bool hidden;

void trace_hide_thread(bool hide)
{
	hidden = hide;
}

static bool is_traced(struct run_trace *trace)
{
	if (hidden || !outlet_is_read(&trace->flags))
		return false;
	if (!trace->session)
		trace->session = ++sessions;
	return true;
}

/* From @start_ns until now. */
static struct record record_of(const struct run_trace *trace, enum record_kind kind,
			       int64_t start_ns, int err)
{
	return (struct record){ kind,	  0,	       gettid(),       err,
				start_ns, clock_now(), trace->session, trace->run };
}

static void put_span(const struct run_trace *trace, enum record_kind kind, const char *name,
		     int64_t start_ns, int err)
{
	struct record record = record_of(trace, kind, start_ns, err);

	outlet_put(&record, (const char *[RECORD_TEXTS]){ name, program_invocation_short_name });
}

void trace_run_begin(struct workspace *workspace)
{
	struct run_trace *trace = &workspace->owner.trace;

	trace->start_ns = is_traced(trace) ? clock_now() : 0;
}

static int wait_at_gate(struct triga_gate *gate)
{
	const struct run_trace *trace = container_of(gate, struct run_trace, gate);
	int64_t start_ns = clock_now();
	int err = trace->true_gate->wait(trace->true_gate);

	put_span(trace, RECORD_WAIT, "wait for a sync_file", start_ns, err);
	return err;
}

void trace_run_compute(struct workspace *workspace, bool asynchronous)
{
	struct run_trace *trace = &workspace->owner.trace;

	if (!trace->start_ns)
		return;
	trace->run = ++runs;
	if (asynchronous)
		put_span(trace, trace->gated ? RECORD_WAIT : RECORD_HAND_OVER, "wait to start",
			 trace->start_ns, 0);
	if (workspace->gate) {
		trace->true_gate = workspace->gate;
		trace->gate = *workspace->gate;
		trace->gate.wait = wait_at_gate;
		workspace->gate = &trace->gate;
	}
}

void trace_run_stage(struct workspace *workspace, const struct plan *plan)
{
	struct run_trace *trace = &workspace->owner.trace;

	trace->plan = plan;
	if (trace->run)
		trace->stage_ns = clock_now();
}

static void put_memory(const struct triga_session *session)
{
	struct record record =
		record_of(&session->workspace.owner.trace, RECORD_MEMORY, clock_now(), 0);
	struct triga_memory_use use = session_count_memory(session);
	const uint64_t bytes[] = { use.weights, use.scratch, use.tensors, use.plans, use.device };

	record.end_ns = record.start_ns;
	memcpy(record.numbers, bytes, sizeof(bytes));
	outlet_put(&record, (const char *[RECORD_TEXTS]){ NULL });
}

void trace_run_end(struct triga_session *session, int err)
{
	struct workspace *workspace = &session->workspace;
	struct run_trace *trace = &workspace->owner.trace;

	if (!trace->run)
		return;
	put_memory(session);
	put_span(trace, RECORD_RUN, basename(workspace->model->name), trace->start_ns, err);
	trace->run = 0;
}

void trace_planning_begin(struct workspace *workspace)
{
	struct run_trace *trace = &workspace->owner.trace;

	if (!trace->run && !is_traced(trace))
		return;
	trace->planning_ns = clock_now();
}

void trace_planning_end(struct workspace *workspace, int err)
{
	struct run_trace *trace = &workspace->owner.trace;

	if (!trace->planning_ns)
		return;
	put_span(trace, RECORD_PLANNING, basename(workspace->model->name), trace->planning_ns, err);
	trace->planning_ns = 0;
}
