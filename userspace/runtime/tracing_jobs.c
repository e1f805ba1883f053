// SPDX-License-Identifier: MIT
/*
 * The records of jobs, and the library's side of &struct triga_tracer. A job leaves its mark on
 * the tensors that it writes, so what it waited for is known however jobs are scheduled.
 */
#include <unistd.h>

#include "base/clock.h"
#include "runtime/execution.h"
#include "runtime/outlet.h"

/* The bits of a tag that count a job's pieces. */
#define PIECE_BITS 24

static _Atomic uint64_t jobs;

static const struct run_trace *run_of(const struct execution *execution)
{
	return &execution->backend->scratch.owner->trace;
}

static struct record record_of(const struct execution *execution, enum record_kind kind,
			       int64_t start_ns, int64_t end_ns)
{
	const struct run_trace *run = run_of(execution);

	return (struct record){ .kind = kind,
				.tid = execution->trace.tid,
				.start_ns = start_ns,
				.end_ns = end_ns,
				.session = run->session,
				.run = run->run,
				.job = execution->trace.job };
}

static void put_steps(const struct execution *execution, struct record *record, size_t first,
		      size_t count)
{
	const char *texts[RECORD_TEXTS] = { [2] = execution->backend->device->name };

	if (count) {
		texts[0] = triga_step_name(&execution->steps[first]);
		texts[1] = triga_step_name(&execution->steps[first + count - 1]);
	}
	if (count && record->kind == RECORD_STEP) {
		texts[1] = execution->steps[first].kernel;
		texts[3] = triga_step_type(&execution->steps[first]);
	}
	record->numbers[0] = count;
	outlet_put(record, texts);
}

static void take_span(struct triga_tracer *tracer, const struct triga_span *span)
{
	struct execution *execution = container_of(tracer, struct execution, trace.tracer);
	struct record record = record_of(execution, RECORD_STEP, span->start_ns, span->end_ns);
	struct job_trace *trace = &execution->trace;

	trace->start_ns = min64(trace->start_ns, max64(span->start_ns, trace->submit_ns));
	if (span->kind == TRIGA_SPAN_STEP && span->step < execution->answer.step_count) {
		put_steps(execution, &record, span->step, 1);
	} else if (span->kind == TRIGA_SPAN_PIECE && span->step <= span->last_step &&
		   span->last_step < execution->answer.step_count) {
		record.kind = RECORD_PIECE;
		record.numbers[1] = span->tag;
		put_steps(execution, &record, span->step, span->last_step - span->step + 1);
	} else if (span->kind == TRIGA_SPAN_SEND || span->kind == TRIGA_SPAN_RECEIVE) {
		record.kind = RECORD_COPY;
		outlet_put(&record, (const char *[RECORD_TEXTS]){
					    span->kind == TRIGA_SPAN_SEND ? "copy in" : "copy out",
					    NULL, execution->backend->device->name });
	}
}

/* Each job of a queue counts as writing its scratch. */
static struct job_mark find_latest_cause(const struct execution *execution)
{
	struct job_mark latest = { 0, run_of(execution)->start_ns };

	for (size_t i = 0; i <= execution->graph->input_count; i++) {
		const struct triga_tensor *tensor = i ? execution->inputs[i - 1] :
							&execution->backend->scratch;

		if (tensor->written.end_ns > latest.end_ns)
			latest = tensor->written;
	}
	return latest;
}

static void leave_marks(struct execution *execution, struct job_mark mark)
{
	execution->backend->scratch.written = mark;
	for (size_t i = 0; i < execution->graph->output_count; i++)
		execution->outputs[i]->written = mark;
}

static void end_job(struct fence_watch *watch, int err)
{
	struct execution *execution = container_of(watch, struct execution, trace.watch);
	const struct job_trace *trace = &execution->trace;
	struct record record = record_of(execution, RECORD_JOB, trace->start_ns, clock_now());
	struct job_mark cause = { 0, trace->submit_ns };

	/* A job that has failed may not have waited for the writers of its inputs. */
	if (!err) {
		cause = find_latest_cause(execution);
		leave_marks(execution, (struct job_mark){ trace->job, record.end_ns });
	}
	if (record.start_ns > record.end_ns)
		record.start_ns = max64(cause.end_ns, trace->submit_ns);
	record.error = err;
	record.numbers[1] = cause.end_ns;
	record.numbers[2] = trace->submit_ns;
	record.numbers[3] = cause.job;
	put_steps(execution, &record, 0, execution->answer.step_count);
}

struct triga_tracer *trace_job_begin(struct execution *execution)
{
	const struct run_trace *run = run_of(execution);
	struct backend *backend = execution->backend;
	struct job_trace *trace = &execution->trace;
	uint64_t job;

	if (!run->run || run->planning_ns)
		return NULL;
	job = ++jobs;
	*trace = (struct job_trace){
		.tracer = { sizeof(trace->tracer), run->flags, job << PIECE_BITS, clock_now,
			    take_span },
		.watch = { backend->submitted + 1, end_job },
		.job = job,
		.tid = gettid(),
		.submit_ns = clock_now(),
		.start_ns = INT64_MAX,
	};
	timeline_watch(&backend->timeline, &trace->watch);
	return &trace->tracer;
}

void trace_job_refused(struct execution *execution, int err)
{
	if (execution->job.tracer)
		timeline_end_watch(&execution->backend->timeline, &execution->trace.watch, err);
}
