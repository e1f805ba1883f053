// SPDX-License-Identifier: MIT
/* The records of jobs, and the library's side of &struct triga_tracer. */
#include <unistd.h>

#include "base/clock.h"
#include "runtime/outlet.h"
#include "runtime/plan.h"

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

/* The last to end of the jobs that the plan puts before this one; NULL if there is none. */
static const struct job_trace *find_cause(const struct execution *execution)
{
	const struct plan *plan = run_of(execution)->plan;
	const uint32_t *after = plan->jobs.jobs[execution - plan->executions].after;
	const struct job_trace *latest = NULL;

	for (size_t i = 0; i < plan->jobs.device_count; i++) {
		const struct job_trace *other = after[i] ? &plan->executions[after[i] - 1].trace :
							   NULL;

		if (other && (!latest || other->end_ns > latest->end_ns))
			latest = other;
	}
	return latest;
}

static void end_job(struct fence_watch *watch, int err)
{
	struct execution *execution = container_of(watch, struct execution, trace.watch);
	struct job_trace *trace = &execution->trace;
	struct record record = record_of(execution, RECORD_JOB, trace->start_ns, clock_now());
	/* A job that has failed may not have waited for them. */
	const struct job_trace *cause = err ? NULL : find_cause(execution);
	int64_t ready_ns = cause ? cause->end_ns : run_of(execution)->stage_ns;

	trace->end_ns = record.end_ns;
	if (err)
		ready_ns = trace->submit_ns;
	if (record.start_ns > record.end_ns)
		record.start_ns = max64(ready_ns, trace->submit_ns);
	record.error = err;
	record.numbers[1] = ready_ns;
	record.numbers[2] = trace->submit_ns;
	record.numbers[3] = cause ? cause->job : 0;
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
