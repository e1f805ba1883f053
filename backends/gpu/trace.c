// SPDX-License-Identifier: MIT
/*
 * Pieces and steps for a trace. The GPU's clock gives how long each task took, and the tasks are
 * laid end to end before the moment at which the host saw the piece end.
 */
#include <math.h>

#include "driver.h"

/* The step of @task, which is not before step @from. */
static size_t step_of(const struct gpu_plan *plan, size_t from, size_t task)
{
	while (task >= plan->steps[from].first_task + plan->steps[from].task_count)
		from++;
	return from;
}

static void trace_steps(const struct gpu_execution *execution, const struct gpu_piece *piece,
			struct triga_tracer *tracer, const struct triga_span *whole)
{
	struct triga_span span = { sizeof(span), TRIGA_SPAN_STEP, .step = whole->step };
	size_t end = piece->first_task + piece->task_count;
	uint64_t left = 0;
	double scale;

	for (size_t task = piece->first_task; task < end; task++)
		left += execution->task_ns[task];
	/* The two clocks may disagree. */
	scale = fmin(1, (double)(whole->end_ns - whole->start_ns) / ((double)left + 1));
	for (size_t task = piece->first_task; task < end; span.step++) {
		const struct gpu_step *step = &execution->plan->steps[span.step];

		span.start_ns = whole->end_ns - (int64_t)(scale * (double)left);
		for (; task < end && task < step->first_task + step->task_count; task++)
			left -= execution->task_ns[task];
		span.end_ns = whole->end_ns - (int64_t)(scale * (double)left);
		tracer->record(tracer, &span);
	}
}

void gpu_trace_piece(const struct gpu_execution *execution, const struct gpu_script *script,
		     struct triga_tracer *tracer, size_t index, int64_t start_ns, int64_t end_ns)
{
	const struct gpu_piece *piece = &script->pieces[index];
	struct triga_span span = { sizeof(span), TRIGA_SPAN_PIECE, 0, start_ns, end_ns };

	span.step = step_of(execution->plan, 0, piece->first_task);
	span.last_step =
		step_of(execution->plan, span.step, piece->first_task + piece->task_count - 1);
	span.tag = tracer->tag + index;
	tracer->record(tracer, &span);
	if (script->timed) {
		trace_steps(execution, piece, tracer, &span);
	} else if (script->watch == GPU_WATCH_STEPS) {
		span.kind = TRIGA_SPAN_STEP;
		tracer->record(tracer, &span);
	}
}
