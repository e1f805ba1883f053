// SPDX-License-Identifier: MIT
/* Running the steps of a compiled graph. */
#include <stdlib.h>

#include "chain.h"
#include "execution.h"

/* An empty tensor may have no memory at all. */
static char *address_in(const struct triga_tensor *tensor, size_t offset)
{
	static max_align_t nowhere;
	char *data = tensor ? triga_tensor_data(tensor) : NULL;

	return data ? data + offset : (char *)&nowhere;
}

static void *address_of(const struct execution *execution, const struct operand *operand)
{
	const struct triga_job *job = execution->job;

	switch (operand->area) {
	case AREA_INPUT:
		return address_in(job->inputs[operand->index], operand->offset);
	case AREA_OUTPUT:
		return address_in(job->outputs[operand->index], operand->offset);
	case AREA_SCRATCH:
		return execution->scratch + operand->offset;
	case AREA_CONSTANT:
		return (void *)operand->constant;
	default:
		return NULL;
	}
}

static int report(const struct execution *execution, size_t index, bool after)
{
	struct triga_observer *observer = execution->job->observer;
	const struct step *step = &execution->running[index];
	size_t count = after ? step->output_count : step->input_count;
	size_t first = after ? step->input_count : 0;

	if (!observer)
		return 0;
	for (size_t i = 0; i < count; i++) {
		const struct operand *operand = &step->inputs[first + i];

		if (operand->area != AREA_NONE && operand->area != AREA_CONSTANT)
			observer->show(observer, index, after, i, execution->addresses[first + i],
				       &operand->view);
	}
	return observer->report(observer, index, after);
}

static void find_addresses(const struct execution *execution, const struct step *step,
			   void **addresses)
{
	for (size_t i = 0; i < step->input_count + step->output_count; i++)
		addresses[i] = address_of(execution, &step->inputs[i]);
}

static int run_step(const struct execution *execution, const struct call *call, size_t index)
{
	struct triga_tracer *tracer = execution->job->tracer;
	int64_t start_ns;
	int err;

	find_addresses(execution, call->step, execution->addresses);
	err = report(execution, index, false);
	if (err)
		return err;
	start_ns = triga_span_begin(tracer);
	err = call->step->op->run(call);
	triga_span_end(tracer, TRIGA_SPAN_STEP, index, start_ns);
	return err ?: report(execution, index, true);
}

/* Its steps take turns, but are told as following one another, each with its share of the time. */
static void run_chain(const struct execution *execution, const struct call *call)
{
	const struct chain *chain = call->step->chain;
	const struct triga_job *job = execution->job;
	struct triga_span span = { sizeof(span), TRIGA_SPAN_STEP };
	struct chain_addresses addresses;
	double shares[MAX_LINKS], all_ns;

	for (int i = 0; i < chain->count; i++)
		find_addresses(execution, &call->step[i], addresses.of[i]);
	if (!job->tracer && !job->observer) {
		chain_run(call, &addresses, NULL);
		return;
	}
	span.end_ns = now_ns();
	chain_run(call, &addresses, shares);
	all_ns = (double)(now_ns() - span.end_ns);
	for (int i = 0; i < chain->count; i++) {
		span.start_ns = span.end_ns;
		span.end_ns += (int64_t)(shares[i] * all_ns);
		span.step = chain->first + i;
		span.last_step = span.step;
		if (job->tracer)
			job->tracer->record(job->tracer, &span);
		if (job->observer)
			job->observer->time(job->observer, span.step, span.end_ns - span.start_ns);
	}
}

static int run_steps(void *user)
{
	const struct execution *execution = user;
	int err = 0;

	for (size_t index = 0; index < execution->step_count && !err; index++) {
		const struct step *step = &execution->running[index];
		struct call call = {
			.step = step,
			.kernels = execution->compiler.kernels,
			.pool = execution->compiler.runtime->pool,
			.inputs = (const void **)execution->addresses,
			.outputs = execution->addresses + step->input_count,
			.shared = execution->scratch + step->workspace,
			.per_thread = execution->scratch + step->thread_space,
		};

		if (!step->chain)
			err = run_step(execution, &call, index);
		else if (step->chain->first == index)
			run_chain(execution, &call);
	}
	return err;
}

int cpu_execution_run(void *created, const struct triga_job *job)
{
	struct execution *execution = created;
	bool unchains = execution->watched_steps && job->observer &&
			job->observer->flags & TRIGA_OBSERVE_TENSORS;
	void *memory = NULL;
	int err;

	if (unchains && sizeof(size_t) < sizeof(uint64_t) && execution->watched_bytes > PTRDIFF_MAX)
		return out_of_memory();
	if (unchains && posix_memalign(&memory, TRIGA_ALIGNMENT, execution->watched_bytes + 1))
		return out_of_memory();
	execution->job = job;
	execution->running = unchains ? execution->watched_steps : execution->steps;
	execution->scratch = memory ?: address_in(job->scratch, 0);
	err = triga_pool_hold(execution->compiler.runtime->pool, run_steps, execution);
	free(memory);
	return err;
}
